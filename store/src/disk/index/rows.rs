//! Entering a pack into the index, and taking it out.
//!
//! An object's row names only a frame, and so stays as it is when the frame is copied into another pack.

use std::collections::HashMap;

use benchproof_objects::Id;
use benchproof_objects::pack::Frame;
use rusqlite::{Connection, OptionalExtension, Result, params};

use super::unsorted;

/// For the frames of a new pack that were copied whole, by their start: the pack that each came
/// from, which is about to be deleted, and its start there.
pub(in crate::disk) type Origins = HashMap<u64, (Id, u64)>;

/// A pack may be known already and yet lack frames, if a merge took them and was then cut short.
pub(super) fn insert(
    db: &Connection,
    name: Id,
    size: u64,
    frames: &[Frame],
    origins: &Origins,
) -> Result<()> {
    db.prepare_cached("INSERT OR IGNORE INTO packs (name, size) VALUES (?, ?)")?
        .execute(params![name.as_bytes(), size.cast_signed()])?;
    let pack: i64 = db
        .prepare_cached("SELECT number FROM packs WHERE name = ?")?
        .query_row([name.as_bytes()], |row| row.get(0))?;
    let mut move_frame = db.prepare_cached(
        "UPDATE OR IGNORE frames SET pack = ?, start = ?
         WHERE pack = (SELECT number FROM packs WHERE name = ?) AND start = ?",
    )?;
    let mut add_frame =
        db.prepare_cached("INSERT OR IGNORE INTO frames VALUES (NULL, ?, ?, ?, ?)")?;

    for Frame { span, objects, .. } in frames {
        let [start, packed, unpacked] =
            [span.start, span.packed, span.unpacked].map(u64::cast_signed);
        if let Some((old, at)) = origins.get(&span.start) {
            move_frame.execute(params![pack, start, old.as_bytes(), at.cast_signed()])?;
        }
        if add_frame.execute([pack, start, packed, unpacked])? > 0 {
            unsorted::add(db, db.last_insert_rowid(), objects)?;
        }
    }
    Ok(())
}

pub(super) fn delete(db: &Connection, name: Id, frames: &[Frame]) -> Result<()> {
    let mut delete_pack = db.prepare_cached("DELETE FROM packs WHERE name = ? RETURNING number")?;
    let pack = delete_pack.query_row([name.as_bytes()], |row| row.get::<_, i64>(0));
    let Some(pack) = pack.optional()? else { return Ok(()) };
    let mut delete_frame =
        db.prepare_cached("DELETE FROM frames WHERE pack = ? AND start = ? RETURNING number")?;
    let mut delete_object = db.prepare_cached("DELETE FROM objects WHERE id = ? AND frame = ?")?;

    for Frame { span, objects, .. } in frames {
        let place = [pack, span.start.cast_signed()];
        let frame = delete_frame.query_row(place, |row| row.get::<_, i64>(0));
        let Some(frame) = frame.optional()? else { continue };
        if unsorted::remove(db, frame)? {
            continue;
        }
        for (id, _) in objects {
            delete_object.execute(params![id.as_bytes(), frame])?;
        }
    }
    Ok(())
}
