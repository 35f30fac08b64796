//! Where each object lies. All of it comes from the packs' own tables, so it may be lost.
//!
//! A writer indexes its pack before it acknowledges it, and before it deletes the packs that it
//! replaces. Each new connection compares the index with the folder, which mends what a crash left.

mod rows;
mod session;
mod unsorted;

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use benchproof_objects::pack::{Frame, Span};
use benchproof_objects::{Error, Id, Result};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

pub(super) use self::rows::Origins;
use self::rows::{delete, insert};
use self::session::{Access, Fault, Session};
use self::unsorted::{Spot, Unsorted};
use super::location::{Location, Opened};
use super::remove_if_present;
use crate::pack::{self};

/// A command reads the unsorted rows when it starts, so a writer leaves at most this many.
const UNSORTED_AT_REST: u64 = 32 << 10;
/// A writer that goes on holds this many in memory.
const UNSORTED_AT_MOST: u64 = 1 << 20;

#[derive(Debug)]
pub(super) struct Index {
    path: PathBuf,
    packs: PathBuf,
    session: Mutex<Option<Session>>,
    is_busy: bool,
}

impl Index {
    /// Nothing is opened before the first question.
    pub(super) fn new(path: PathBuf, packs: PathBuf) -> Self {
        Self { path, packs, session: Mutex::new(None), is_busy: false }
    }

    pub(super) fn expect_many_writes(&mut self) {
        (self.is_busy, self.session) = (true, Mutex::new(None));
    }

    /// The newest copy comes first.
    pub(super) fn locate(&self, id: Id) -> Result<Vec<Location>> {
        self.with_unsorted(|db, unsorted| {
            let mut spots = spots_of(db, unsorted, id)?;
            spots.sort_by_key(|spot| Reverse(spot.frame));
            spots.dedup_by_key(|spot| spot.frame);
            spots.into_iter().filter_map(|spot| location(db, id, spot).transpose()).collect()
        })
    }

    /// False for each that is surely not here.
    pub(super) fn lists_each(&self, ids: &[Id]) -> Result<Vec<bool>> {
        self.with_unsorted(|db, unsorted| {
            ids.iter().map(|id| Ok(!spots_of(db, unsorted, *id)?.is_empty())).collect()
        })
    }

    /// Folds every row into one value.
    pub(super) fn fold<T: Default>(&self, visit: impl Fn(&mut T, Location)) -> Result<T> {
        self.with(Access::Read, |db| {
            let (db, mut folded, mut frames) = (db.transaction()?, T::default(), HashMap::new());
            let mut take = |id: Id, spot: Spot| {
                let frame = match frames.entry(spot.frame) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(new) => *new.insert(location(&db, id, spot)?),
                };
                let (skip, size) = (spot.skip, spot.size);
                frame
                    .into_iter()
                    .for_each(|at| visit(&mut folded, Location { id, skip, size, ..at }));
                Ok(())
            };
            let mut query = db.prepare("SELECT frame, skip, size, id FROM objects")?;
            for row in query.query_map([], |row| Ok((row.get(3)?, Spot::of(row)?)))? {
                row.and_then(|(id, spot)| take(Id::from_bytes(id), spot))?;
            }
            unsorted::each(&db, 0, take)?;
            Ok(folded)
        })
    }

    /// The packs under `size` bytes, oldest first.
    pub(super) fn smaller_than(&self, size: u64) -> Result<Vec<Id>> {
        self.with(Access::Read, |db| {
            let mut query =
                db.prepare_cached("SELECT name FROM packs WHERE size < ? ORDER BY number")?;
            Ok(query.query_map([size.cast_signed()], first_id)?.collect::<Result<_, _>>()?)
        })
    }

    /// The first few ids from `low` to `high`.
    pub(super) fn between(&self, low: Id, high: Id) -> Result<Vec<Id>> {
        self.with(Access::Read, |db| {
            let db = db.transaction()?;
            let mut query = db.prepare_cached(
                "SELECT DISTINCT id FROM objects WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 5",
            )?;
            let rows = query.query_map([low.as_bytes(), high.as_bytes()], first_id)?;
            let mut found: BTreeSet<Id> = rows.collect::<Result<_, _>>()?;
            unsorted::each(&db, 0, |id, _| {
                found.extend((low..=high).contains(&id).then_some(id));
                Ok(())
            })?;
            Ok(found.into_iter().take(5).collect())
        })
    }

    /// `is_last` if its writer has no more packs to add.
    pub(super) fn add(
        &self,
        name: Id,
        size: u64,
        frames: &[Frame],
        origins: &Origins,
        is_last: bool,
    ) -> Result<()> {
        self.with(Access::Write, |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            insert(&transaction, name, size, frames, origins)?;
            let most = if is_last { UNSORTED_AT_REST } else { UNSORTED_AT_MOST };
            unsorted::sort_if_over(&transaction, most)?;
            Ok(transaction.commit()?)
        })
    }

    /// Drops deleted packs by key, where [`refresh`](Self::refresh) would read every row.
    pub(super) fn forget(&self, packs: &[&Opened]) -> Result<()> {
        self.with(Access::Write, |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // A writer may have made the very same pack again.
            for Opened { name, pack } in packs.iter().filter(|old| !old.pack.path().exists()) {
                delete(&transaction, *name, pack.frames())?;
            }
            Ok(transaction.commit()?)
        })
    }

    /// Gives the space of deleted rows back.
    pub(super) fn shrink(&self) -> Result<()> {
        let vacuum = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)";
        self.with(Access::Write, |db| Ok(db.execute_batch(vacuum)?))
    }

    pub(super) fn rebuild(&self) -> Result<()> {
        remove_if_present(&self.path)?;
        self.refresh()
    }

    /// With its journal.
    pub(super) fn size(&self) -> u64 {
        let files = ["sqlite", "sqlite-wal"].map(|extension| self.path.with_extension(extension));
        files.iter().flat_map(fs::metadata).map(|file| file.len()).sum()
    }

    /// Compares the index with the folder again.
    pub(super) fn refresh(&self) -> Result<()> {
        self.with(Access::Read, |db| self.reconcile(db))
    }

    pub(super) fn cached(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let found = self.with(Access::Read, |db| {
            let read = |row: &Row| Ok((first_id(row)?, row.get::<_, Vec<u8>>(1)?));
            let query = "SELECT hash, value FROM cache WHERE key = ?";
            Ok(db.query_row(query, [key], read).optional()?)
        })?;
        Ok(found.filter(|(hash, value)| *hash == Id::of(value)).map(|(_, value)| value))
    }

    pub(super) fn cache(&self, key: &str, value: &[u8]) -> Result<()> {
        let hash = Id::of(value);
        self.with(Access::Read, |db| {
            let row = params![key, hash.as_bytes(), value];
            db.execute("INSERT OR REPLACE INTO cache VALUES (?, ?, ?)", row)?;
            Ok(())
        })
    }

    fn reconcile(&self, db: &mut Connection) -> Result<(), Fault> {
        let indexed: BTreeSet<Id> = db
            .prepare_cached("SELECT name FROM packs")?
            .query_map([], first_id)?
            .collect::<Result<_, _>>()?;
        let present: BTreeSet<Id> = pack::list(&self.packs)?.into_iter().collect();
        if indexed == present {
            return Ok(());
        }
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut forgotten = 0;
        for name in indexed.symmetric_difference(&present) {
            // Each file is looked at anew, now that no other process can change the index.
            match pack::open(self.packs.join(benchproof_objects::pack::file_name(*name))) {
                Ok(pack) => {
                    insert(&transaction, *name, pack.size(), pack.frames(), &Origins::new())?
                }
                Err(error) if error.is_not_found() => {
                    let delete = "DELETE FROM packs WHERE name = ?";
                    forgotten += transaction.execute(delete, [name.as_bytes()])?;
                }
                // `check` reports it. It must not make the other packs unreadable.
                Err(Error::BadPack { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        if forgotten > 0 {
            transaction.execute_batch(
                "DELETE FROM frames WHERE pack NOT IN (SELECT number FROM packs);
                 DELETE FROM unsorted WHERE frame NOT IN (SELECT number FROM frames);
                 DELETE FROM objects WHERE frame NOT IN (SELECT number FROM frames)",
            )?;
        }
        unsorted::sort_if_over(&transaction, UNSORTED_AT_REST)?;
        Ok(transaction.commit()?)
    }
}

/// A frame may be named twice, or be gone.
fn spots_of(db: &Connection, unsorted: &Unsorted, id: Id) -> rusqlite::Result<Vec<Spot>> {
    let mut query = db.prepare_cached("SELECT frame, skip, size FROM objects WHERE id = ?")?;
    let sorted = query.query_map([id.as_bytes()], Spot::of)?;
    sorted.chain(unsorted.spots_of(id).map(Ok)).collect()
}

/// `None` if its frame is gone.
fn location(db: &Connection, id: Id, spot: Spot) -> rusqlite::Result<Option<Location>> {
    let mut query = db.prepare_cached(
        "SELECT name, size, start, packed, unpacked FROM frames
         JOIN packs ON packs.number = pack WHERE frames.number = ?",
    )?;
    let read = |row: &Row| {
        let number = |column| row.get(column).map(i64::cast_unsigned);
        let frame = Span { start: number(2)?, packed: number(3)?, unpacked: number(4)? };
        let (pack, pack_size) = (first_id(row)?, number(1)?);
        Ok(Location { id, pack, pack_size, frame, skip: spot.skip, size: spot.size })
    };
    query.query_row([spot.frame], read).optional()
}

fn first_id(row: &Row) -> rusqlite::Result<Id> {
    row.get(0).map(Id::from_bytes)
}
