//! Where each object lies. All of it comes from the packs' own tables, so it may be lost.
//!
//! A writer indexes its pack before it acknowledges it, and before it deletes the packs that it
//! replaces. Each new connection compares the index with the folder, which mends what a crash left.

mod rows;
mod session;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use benchproof_objects::pack::{Frame, Span};
use benchproof_objects::{Error, Id, Result};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

pub(super) use self::rows::Origins;
use self::rows::{delete, insert};
use self::session::{Access, Fault, Session};
use super::location::{Location, Opened};
use super::remove_if_present;
use crate::pack::{self};

/// The columns that [`location`] reads. `CROSS` makes SQLite start from the objects.
macro_rules! select_locations {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, packs.size, start, packed, unpacked, skip, objects.size FROM objects
             CROSS JOIN frames ON frames.number = frame CROSS JOIN packs ON packs.number = pack ",
            $rest
        )
    };
}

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
        self.with(Access::Read, |db| {
            let mut query =
                db.prepare_cached(select_locations!("WHERE id = ? ORDER BY frame DESC"))?;
            Ok(query.query_map([id.as_bytes()], location)?.collect::<Result<_, _>>()?)
        })
    }

    /// Whether each is listed. One transaction, since its locks cost far more than a lookup.
    pub(super) fn lists_each(&self, ids: &[Id]) -> Result<Vec<bool>> {
        self.with(Access::Read, |db| {
            let transaction = db.transaction()?;
            let mut query = transaction.prepare_cached("SELECT 1 FROM objects WHERE id = ?")?;
            Ok(ids.iter().map(|id| query.exists([id.as_bytes()])).collect::<Result<_, _>>()?)
        })
    }

    /// Folds every row into one value.
    pub(super) fn fold<T: Default>(&self, visit: impl Fn(&mut T, Location)) -> Result<T> {
        self.with(Access::Read, |db| {
            let mut query = db.prepare(select_locations!(""))?;
            let mut folded = T::default();
            for row in query.query_map([], location)? {
                visit(&mut folded, row?);
            }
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
            let mut query = db.prepare_cached(
                "SELECT DISTINCT id FROM objects WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 5",
            )?;
            let rows = query.query_map([low.as_bytes(), high.as_bytes()], first_id)?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    pub(super) fn add(
        &self,
        name: Id,
        size: u64,
        frames: &[Frame],
        origins: &Origins,
    ) -> Result<()> {
        self.with(Access::Write, |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            insert(&transaction, name, size, frames, origins)?;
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
                 DELETE FROM objects WHERE frame NOT IN (SELECT number FROM frames)",
            )?;
        }
        Ok(transaction.commit()?)
    }
}

fn location(row: &Row) -> rusqlite::Result<Location> {
    let number = |column| row.get(column).map(i64::cast_unsigned);
    Ok(Location {
        id: first_id(row)?,
        pack: row.get(1).map(Id::from_bytes)?,
        pack_size: number(2)?,
        frame: Span { start: number(3)?, packed: number(4)?, unpacked: number(5)? },
        skip: number(6)?,
        size: number(7)?,
    })
}

fn first_id(row: &Row) -> rusqlite::Result<Id> {
    row.get(0).map(Id::from_bytes)
}
