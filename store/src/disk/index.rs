//! Where each object lies. All of it comes from the packs' own tables, so it may be lost.
//!
//! A writer indexes its pack before it acknowledges it, and before it deletes the packs that it
//! replaces. Each new connection compares the index with the folder, which mends what a crash left.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, TransactionBehavior, params};

use super::{Hold, remove_if_present};
use crate::pack::{self, Frame, Pack, Span};
use crate::{Error, Id, Result};

const SCHEMA_VERSION: i64 = 1;
const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE packs (number INTEGER PRIMARY KEY, name BLOB UNIQUE, size INTEGER);
    CREATE TABLE objects (
        id BLOB, pack INTEGER, start INTEGER, packed INTEGER, unpacked INTEGER,
        skip INTEGER, size INTEGER, PRIMARY KEY (id, pack)
    ) WITHOUT ROWID;
    CREATE TABLE cache (key TEXT PRIMARY KEY, hash BLOB, value BLOB);
    PRAGMA user_version = 1;
    COMMIT;";

/// One copy of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Location {
    pub(super) pack: Id,
    pub(super) pack_size: u64,
    pub(super) frame: Span,
    /// The bytes before it in the unpacked frame.
    pub(super) skip: u64,
    pub(super) size: u64,
}

#[derive(Debug)]
pub(super) struct Index {
    path: PathBuf,
    packs: PathBuf,
    session: Mutex<Option<Session>>,
}

#[derive(Debug)]
struct Session {
    db: Connection,
    /// Which file is open. `None` in memory, where a store that cannot be written is indexed.
    file: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

enum Fault {
    Sql(rusqlite::Error),
    Store(Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl Fault {
    /// Whether the file's content is to blame, rather than the disk or another process.
    fn is_corruption(&self) -> bool {
        use ErrorCode::{ConstraintViolation, DatabaseCorrupt, NotADatabase, Unknown};
        let Self::Sql(error) = self else { return false };
        matches!(
            error.sqlite_error_code(),
            None | Some(ConstraintViolation | DatabaseCorrupt | NotADatabase | Unknown)
        )
    }
}

impl Index {
    /// Nothing is opened before the first question.
    pub(super) fn new(path: PathBuf, packs: PathBuf) -> Self {
        Self { path, packs, session: Mutex::new(None) }
    }

    pub(super) fn locate(&self, id: Id) -> Result<Vec<Location>> {
        self.with(Access::Read, |db| {
            let mut query = db.prepare_cached(
                "SELECT name, packs.size, start, packed, unpacked, skip, objects.size
                 FROM objects JOIN packs ON number = pack WHERE id = ? ORDER BY pack DESC",
            )?;
            let rows = query.query_map([id.as_bytes()], |row| {
                let number = |column| row.get::<_, i64>(column).map(i64::cast_unsigned);
                Ok(Location {
                    pack: first_id(row)?,
                    pack_size: number(1)?,
                    frame: Span { start: number(2)?, packed: number(3)?, unpacked: number(4)? },
                    skip: number(5)?,
                    size: number(6)?,
                })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// The first few ids from `low` to `high`.
    pub(super) fn between(&self, low: Id, high: Id) -> Result<Vec<Id>> {
        self.with(Access::Read, |db| {
            let mut query = db.prepare_cached(
                "SELECT DISTINCT id FROM objects JOIN packs ON number = pack
                 WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 5",
            )?;
            let rows = query.query_map([low.as_bytes(), high.as_bytes()], first_id)?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    pub(super) fn add(&self, name: Id, size: u64, frames: &[Frame]) -> Result<()> {
        self.with(Access::Write, |db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            insert(&transaction, name, size, frames)?;
            Ok(transaction.commit()?)
        })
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

    /// Runs `work` on a current connection. A corrupt index is rebuilt. Readers who cannot use the
    /// file make do with memory, but a writer must fail: others would not see its pack.
    fn with<T>(
        &self,
        access: Access,
        work: impl Fn(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T> {
        let mut slot = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempt = |connect: &dyn Fn() -> Result<Session, Fault>| {
            let mut session = match slot.take() {
                Some(mut session) if session.file.is_none() && access == Access::Read => {
                    self.reconcile(&mut session.db)?;
                    session
                }
                Some(session) if session.file.is_some() && session.file == identity(&self.path) => {
                    session
                }
                _ => connect()?,
            };
            let value = work(&mut session.db)?;
            *slot = Some(session);
            Ok::<T, Fault>(value)
        };
        let mut outcome = attempt(&|| self.connect(false));
        if outcome.as_ref().is_err_and(Fault::is_corruption) {
            outcome = attempt(&|| self.connect(true));
        }
        if outcome.is_err() && access == Access::Read {
            outcome = attempt(&|| self.connect_in_memory());
        }
        outcome.map_err(|fault| match fault {
            Fault::Sql(source) => Error::Index { path: self.path.clone(), source: source.into() },
            Fault::Store(error) => error,
        })
    }

    fn connect(&self, afresh: bool) -> Result<Session, Fault> {
        let _alone = Hold::exclusive(&self.path.with_extension("lock"))?;
        if afresh || !self.path.exists() {
            // Another process may still have the old file's journal open.
            for extension in ["sqlite", "sqlite-wal", "sqlite-shm"] {
                remove_if_present(&self.path.with_extension(extension))?;
            }
        }
        let mut db = Connection::open(&self.path)?;
        db.busy_timeout(Duration::from_secs(600))?;
        // A commit needs no sync in this mode: a power cut may undo it, but breaks nothing.
        db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4194304")?;
        match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            SCHEMA_VERSION => {}
            0 => db.execute_batch(&format!("PRAGMA journal_mode = WAL; {SCHEMA}"))?,
            _ => return Err(rusqlite::Error::InvalidQuery.into()),
        }
        self.reconcile(&mut db)?;
        Ok(Session { db, file: identity(&self.path) })
    }

    fn connect_in_memory(&self) -> Result<Session, Fault> {
        let mut db = Connection::open_in_memory()?;
        db.execute_batch(SCHEMA)?;
        self.reconcile(&mut db)?;
        Ok(Session { db, file: None })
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
            match Pack::open(self.packs.join(pack::file_name(*name))) {
                Ok(pack) => insert(&transaction, *name, pack.size(), pack.frames())?,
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
            transaction
                .execute("DELETE FROM objects WHERE pack NOT IN (SELECT number FROM packs)", [])?;
        }
        Ok(transaction.commit()?)
    }
}

fn insert(db: &Connection, name: Id, size: u64, frames: &[Frame]) -> rusqlite::Result<()> {
    let mut add_pack =
        db.prepare_cached("INSERT OR IGNORE INTO packs (name, size) VALUES (?, ?)")?;
    if add_pack.execute(params![name.as_bytes(), size.cast_signed()])? == 0 {
        return Ok(());
    }
    let pack = db.last_insert_rowid();
    let mut add =
        db.prepare_cached("INSERT OR REPLACE INTO objects VALUES (?, ?, ?, ?, ?, ?, ?)")?;
    for Frame { span, objects } in frames {
        let [start, packed, unpacked] =
            [span.start, span.packed, span.unpacked].map(u64::cast_signed);
        let mut skip = 0;
        for (id, size) in objects {
            let size = size.cast_signed();
            add.execute(params![id.as_bytes(), pack, start, packed, unpacked, skip, size])?;
            skip += size;
        }
    }
    Ok(())
}

fn first_id(row: &Row) -> rusqlite::Result<Id> {
    row.get(0).map(Id::from_bytes)
}

/// Tells a file from one that was deleted and made again. Windows deletes no open file.
fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    let number = |file| std::os::unix::fs::MetadataExt::ino(&file);
    #[cfg(not(unix))]
    let number = |_| 0;
    fs::metadata(path).ok().map(number)
}
