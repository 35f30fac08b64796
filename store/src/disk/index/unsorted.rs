//! The newest objects' rows, which wait in their order of arrival.
//!
//! Ids are random, so putting one row in its place rewrites a whole page. Thousands at once share
//! their pages. Until then each connection finds them through a map in memory.

use std::collections::HashMap;

use benchproof_objects::Id;
use benchproof_objects::pack::table::{OBJECT_ROW_BYTES, decode_objects, encode_objects};
use rusqlite::{Connection, Result, Row, params};

/// This bounds the memory.
const SORTED_AT_ONCE: u64 = 2 << 20;

/// Where an object lies, by its frame's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub(super) frame: i64,
    pub(super) skip: u64,
    pub(super) size: u64,
}

impl Spot {
    /// From a row's first three columns.
    pub(super) fn of(row: &Row) -> Result<Self> {
        let number = |column| row.get(column).map(i64::cast_unsigned);
        Ok(Self { frame: row.get(0)?, skip: number(1)?, size: number(2)? })
    }
}

/// What one connection has read of them. Some may have been sorted or deleted since.
#[derive(Debug, Default)]
pub(super) struct Unsorted {
    /// The numbers of the first and the last frame. A number is never used twice.
    frames: Option<(i64, i64)>,
    newest: HashMap<Id, Spot>,
    /// The other copies, which are rare.
    older: HashMap<Id, Vec<Spot>>,
}

impl Unsorted {
    pub(super) fn catch_up(&mut self, db: &Connection) -> Result<()> {
        let ends = "SELECT (SELECT min(frame) FROM unsorted), (SELECT max(frame) FROM unsorted)";
        let read = |row: &Row| Ok(Option::zip(row.get(0)?, row.get(1)?));
        let now = db.prepare_cached(ends)?.query_row([], read)?;
        let known = self.frames.filter(|(first, _)| now.is_some_and(|now| now.0 == *first));
        if known.is_none() {
            *self = Self::default();
        }
        if now > known {
            each(db, known.map_or(0, |(_, last)| last), |id, spot| {
                let older = self.newest.insert(id, spot);
                older.into_iter().for_each(|it| self.older.entry(id).or_default().push(it));
                Ok(())
            })?;
            self.frames = now;
        }
        Ok(())
    }

    pub(super) fn spots_of(&self, id: Id) -> impl Iterator<Item = Spot> {
        self.newest.get(&id).into_iter().chain(self.older.get(&id).into_iter().flatten()).copied()
    }
}

pub(super) fn add(db: &Connection, frame: i64, objects: &[(Id, u64)]) -> Result<()> {
    let rows = encode_objects(objects);
    db.prepare_cached("INSERT INTO unsorted VALUES (?, ?)")?.execute(params![frame, rows]).map(drop)
}

/// False if the frame's rows have been sorted.
pub(super) fn remove(db: &Connection, frame: i64) -> Result<bool> {
    Ok(db.prepare_cached("DELETE FROM unsorted WHERE frame = ?")?.execute([frame])? > 0)
}

/// Those of the frames that are numbered above `after`.
pub(super) fn each(
    db: &Connection,
    after: i64,
    mut visit: impl FnMut(Id, Spot) -> Result<()>,
) -> Result<()> {
    let mut query = db.prepare_cached("SELECT frame, objects FROM unsorted WHERE frame > ?")?;
    let mut frames = query.query([after])?;
    while let Some(found) = frames.next()? {
        let (frame, mut skip) = (found.get(0)?, 0_u64);
        for (id, size) in decode_objects(found.get_ref(1)?.as_blob()?) {
            visit(id, Spot { frame, skip, size })?;
            skip = skip.saturating_add(size);
        }
    }
    Ok(())
}

/// Moves them all to their places, if there are more than `most`.
pub(super) fn sort_if_over(db: &Connection, most: u64) -> Result<()> {
    let mut query = db.prepare_cached("SELECT total(length(objects)) FROM unsorted")?;
    let count = query.query_row([], |row| row.get::<_, f64>(0))? as u64 / OBJECT_ROW_BYTES;
    if count <= most {
        return Ok(());
    }
    let mut insert = db.prepare_cached("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?)")?;
    let passes = count.div_ceil(SORTED_AT_ONCE);
    for pass in 0..passes {
        let mut rows = Vec::new();
        each(db, 0, |id, spot| {
            let is_due = u64::from(id.as_bytes()[0]) * passes / 256 == pass;
            rows.extend(is_due.then_some((id, spot)));
            Ok(())
        })?;
        rows.sort_unstable();
        for (id, Spot { frame, skip, size }) in rows {
            insert.execute(params![
                id.as_bytes(),
                frame,
                skip.cast_signed(),
                size.cast_signed()
            ])?;
        }
    }
    db.execute("DELETE FROM unsorted", []).map(drop)
}
