//! The connection to the index, which outlives the file's deletion or corruption.

use std::fs;
use std::path::Path;
use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

use benchproof_objects::{Error, Result};
use rusqlite::{Connection, ErrorCode};

use super::Index;
use super::unsorted::Unsorted;
use crate::disk::{Hold, remove_if_present};

const SCHEMA_VERSION: i64 = 3;
const SCHEMA: &str = "
    BEGIN;
    CREATE TABLE packs (number INTEGER PRIMARY KEY, name BLOB UNIQUE, size INTEGER);
    CREATE TABLE frames (
        number INTEGER PRIMARY KEY AUTOINCREMENT, pack INTEGER, start INTEGER, packed INTEGER,
        unpacked INTEGER, UNIQUE (pack, start)
    );
    CREATE TABLE objects (
        id BLOB, frame INTEGER, skip INTEGER, size INTEGER, PRIMARY KEY (id, frame)
    ) WITHOUT ROWID;
    CREATE TABLE unsorted (frame INTEGER PRIMARY KEY, objects BLOB);
    CREATE TABLE cache (key TEXT PRIMARY KEY, hash BLOB, value BLOB);
    PRAGMA user_version = 3;
    COMMIT;";

#[derive(Debug)]
pub(super) struct Session {
    db: Connection,
    unsorted: Unsorted,
    /// Which file is open. `None` in memory, where a store that cannot be written is indexed.
    file: Option<u64>,
    /// In memory: the folder's time of change, when it was last listed and had come to rest.
    listed: Option<SystemTime>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(super) enum Fault {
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
    pub(super) fn with<T>(
        &self,
        access: Access,
        work: impl Fn(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T> {
        self.with_session(access, |session| work(&mut session.db))
    }

    /// For questions about ids. One transaction, since its locks cost far more than a lookup.
    pub(super) fn with_unsorted<T>(
        &self,
        work: impl Fn(&Connection, &Unsorted) -> rusqlite::Result<T>,
    ) -> Result<T> {
        self.with_session(Access::Read, |Session { db, unsorted, .. }| {
            db.prepare_cached("BEGIN")?.execute([])?;
            unsorted.catch_up(db)?;
            let value = work(db, unsorted)?;
            db.prepare_cached("COMMIT")?.execute([])?;
            Ok(value)
        })
    }

    /// Runs `work` on a current connection. A corrupt index is rebuilt. Readers who cannot use the
    /// file make do with memory, but a writer must fail: others would not see its pack.
    fn with_session<T>(
        &self,
        access: Access,
        work: impl Fn(&mut Session) -> Result<T, Fault>,
    ) -> Result<T> {
        let mut slot = self.session.lock().unwrap_or_else(PoisonError::into_inner);
        let mut attempt = |connect: &dyn Fn() -> Result<Session, Fault>| {
            let mut session = match slot.take() {
                Some(mut session) if session.file.is_none() && access == Access::Read => {
                    let changed = self.settled_change();
                    if changed.is_none() || changed != session.listed {
                        self.reconcile(&mut session.db)?;
                        session.listed = changed;
                    }
                    session
                }
                Some(session) if session.file.is_some() && session.file == identity(&self.path) => {
                    session
                }
                _ => connect()?,
            };
            let value = work(&mut session)?;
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

    /// `None` if it is so recent that another change could still get the same time.
    fn settled_change(&self) -> Option<SystemTime> {
        let changed = fs::metadata(&self.packs).and_then(|folder| folder.modified()).ok()?;
        (changed.elapsed().ok()? > Duration::from_secs(2)).then_some(changed)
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
        if self.is_busy {
            // Ids are random, so lookups read pages from all over the file.
            db.execute_batch("PRAGMA cache_size = -131072")?;
        }
        db.set_prepared_statement_cache_capacity(32);
        match db.pragma_query_value(None, "user_version", |row| row.get(0))? {
            SCHEMA_VERSION => {}
            0 => db.execute_batch(&format!("PRAGMA journal_mode = WAL; {SCHEMA}"))?,
            _ => return Err(rusqlite::Error::InvalidQuery.into()),
        }
        self.reconcile(&mut db)?;
        Ok(Session { db, unsorted: Unsorted::default(), file: identity(&self.path), listed: None })
    }

    fn connect_in_memory(&self) -> Result<Session, Fault> {
        let mut db = Connection::open_in_memory()?;
        db.execute_batch(SCHEMA)?;
        self.reconcile(&mut db)?;
        Ok(Session { db, unsorted: Unsorted::default(), file: None, listed: None })
    }
}

/// Tells a file from one that was deleted and made again. Windows deletes no open file.
fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    let number = |file| std::os::unix::fs::MetadataExt::ino(&file);
    #[cfg(not(unix))]
    let number = |_| 0;
    fs::metadata(path).ok().map(number)
}
