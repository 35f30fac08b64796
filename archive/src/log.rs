//! The log on disk.
//!
//! `leaves` only grows, and `checkpoint` says how much of it counts. An append writes and syncs
//! the leaves, then replaces the checkpoint, which is the moment that it takes effect. So readers
//! need no lock, and what a crash leaves past the checkpoint is overwritten by the next append.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use benchproof_signer::log_layout::{CHECKPOINT, KEY, LEAVES, LOCK, VERIFIER_KEY};
use benchproof_signer::merkle::Tree;
use benchproof_signer::{
    Checkpoint, Conflict, Error, KeyUse, Leaf, Leaves, Result, SecretKey, SignedCheckpoint,
    SignedLog, VerifierKey,
};
use benchproof_store::durable;

use crate::write_new_key;

/// The sole right to change a log, across processes, until it is dropped.
#[derive(Debug)]
pub struct LogLock {
    _file: File,
}

/// The log in a folder, as it was when it was last read.
#[derive(Clone, Debug)]
pub struct Log {
    dir: PathBuf,
    signed: SignedLog,
}

impl Deref for Log {
    type Target = SignedLog;

    fn deref(&self) -> &SignedLog {
        &self.signed
    }
}

impl Log {
    /// Starts an empty log, with a new key.
    pub fn create(dir: impl AsRef<Path>, origin: &str) -> Result<Self> {
        let (dir, key) = (dir.as_ref(), SecretKey::generate()?);
        let verifier_key = VerifierKey::new(origin, KeyUse::Log, key.public())?;
        let root = Tree::default().root();
        let checkpoint = Checkpoint { origin: origin.to_owned(), size: 0, root }.sign(&key)?;
        let _lock = prepare(dir, &verifier_key)?;
        write_new_key(&key, dir.join(KEY))?;
        commit(dir, 0, &[], &checkpoint)?;
        Ok(Self { dir: dir.to_owned(), signed: SignedLog::new(verifier_key, &[], &checkpoint)? })
    }

    /// Starts a copy of the log that `verifier_key` names, to be extended by [`Self::adopt`].
    pub fn create_copy(
        dir: impl AsRef<Path>,
        verifier_key: &VerifierKey,
        leaves: &[Leaf],
        checkpoint: &SignedCheckpoint,
    ) -> Result<Self> {
        let signed = SignedLog::new(verifier_key.clone(), leaves, checkpoint)?;
        let log = Self { dir: dir.as_ref().to_owned(), signed };
        let _lock = prepare(&log.dir, verifier_key)?;
        commit(&log.dir, 0, leaves, checkpoint)?;
        Ok(log)
    }

    /// Reads the log, and checks it against its checkpoint. The log key need not be there.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::open_after(Leaves::default(), dir.as_ref())
    }

    /// Reads only the leaves that follow the `known` ones. Together they must give the checkpoint.
    pub(crate) fn open_after(known: Leaves, dir: &Path) -> Result<Self> {
        let (verifier_key, checkpoint) = (read_verifier_key(dir)?, read_checkpoint(dir)?);
        let leaves = read_leaves(dir, &verifier_key, known.size(), &checkpoint)?;
        let signed = SignedLog::after(known, verifier_key, &leaves, &checkpoint);
        Ok(Self { dir: dir.to_owned(), signed: signed.map_err(Error::file(&dir.join(LEAVES)))? })
    }

    /// Whether a log was ever started here, even if it is damaged now.
    pub fn exists(dir: impl AsRef<Path>) -> bool {
        [CHECKPOINT, KEY].iter().any(|name| dir.as_ref().join(name).exists())
    }

    /// Mends a damaged file of leaves. `leaves` must begin with all that the log's own checkpoint
    /// stands for, so a mirror can neither shorten nor change the log.
    pub fn restore(dir: impl AsRef<Path>, leaves: &[Leaf]) -> Result<Self> {
        let dir = dir.as_ref();
        let _lock = lock(dir)?;
        let (verifier_key, checkpoint) = (read_verifier_key(dir)?, read_checkpoint(dir)?);
        let leaves = leaves.get(..checkpoint.unverified().size as usize).unwrap_or(leaves);
        let signed = SignedLog::new(verifier_key, leaves, &checkpoint)?;
        durable::write(&dir.join(LEAVES), &Leaf::encode_all(leaves))?;
        Ok(Self { dir: dir.to_owned(), signed })
    }

    /// False for a copy, which cannot append.
    pub fn has_key(&self) -> bool {
        self.dir.join(KEY).exists()
    }

    /// Waits for other writers, then reads what they appended.
    pub fn lock(&mut self) -> Result<LogLock> {
        let lock = lock(&self.dir)?;
        self.refresh()?;
        Ok(lock)
    }

    /// Reads what others have appended.
    pub fn refresh(&mut self) -> Result<()> {
        let checkpoint = read_checkpoint(&self.dir)?;
        if checkpoint == *self.checkpoint() {
            return Ok(());
        }
        let leaves = read_leaves(&self.dir, self.verifier_key(), self.size(), &checkpoint)?;
        self.signed.extend(&leaves, &checkpoint).map_err(Error::file(&self.dir.join(LEAVES)))
    }

    /// Adds `leaves`, all or none, and returns when they are durable.
    ///
    /// A failed append may still have taken effect. The next [`Self::lock`] or [`Self::refresh`]
    /// then shows it, like any other writer's.
    pub fn append(&mut self, lock: &LogLock, leaves: &[Leaf]) -> Result<()> {
        if leaves.is_empty() {
            return Ok(());
        }
        if !self.has_key() {
            return Err(Error::NoLogKey { dir: self.dir.clone() });
        }
        let path = self.dir.join(KEY);
        let key = SecretKey::read(&path)?;
        self.write(lock, leaves, |log| {
            let (origin, root) = (log.origin().to_owned(), log.history().tree().root());
            let checkpoint = Checkpoint { origin, size: log.size(), root }.sign(&key)?;
            checkpoint.verify(log.verifier_key()).map_err(Error::file(&path))?;
            Ok(checkpoint)
        })
    }

    /// Adds `leaves` under a checkpoint that the log key has signed elsewhere. With no leaves,
    /// this stores the same checkpoint with other cosignatures.
    pub fn adopt(
        &mut self,
        lock: &LogLock,
        leaves: &[Leaf],
        checkpoint: &SignedCheckpoint,
    ) -> Result<()> {
        self.write(lock, leaves, |log| log.accept(checkpoint))
    }

    /// Adds the cosignature by `witness` among `lines` to this snapshot's checkpoint, and to the
    /// stored one unless the log has grown meanwhile. It takes the lock, so hold none.
    pub fn add_cosignature(&mut self, witness: &VerifierKey, lines: &str) -> Result<()> {
        self.signed.add_cosignature(witness, lines)?;
        let _lock = lock(&self.dir)?;
        let mut stored = read_checkpoint(&self.dir)?;
        if stored.unverified() == self.checkpoint().unverified() {
            stored.add_cosignature(witness, lines)?;
            durable::write(&self.dir.join(CHECKPOINT), stored.to_string().as_bytes())?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        _lock: &LogLock,
        leaves: &[Leaf],
        checkpoint: impl FnOnce(&SignedLog) -> Result<SignedCheckpoint>,
    ) -> Result<()> {
        // To write over entries that have taken effect would fork the log.
        if read_checkpoint(&self.dir)?.unverified() != self.checkpoint().unverified() {
            return Err(Error::Stale { dir: self.dir.clone() });
        }
        let size = self.size();
        self.signed.advance(leaves, |log| {
            let checkpoint = checkpoint(log)?;
            commit(&self.dir, size, leaves, &checkpoint)?;
            Ok(checkpoint)
        })
    }
}

fn read_verifier_key(dir: &Path) -> Result<VerifierKey> {
    let path = dir.join(VERIFIER_KEY);
    let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
    text.trim_end().parse().map_err(Error::file(&path))
}

/// The leaves from `first` up to `checkpoint`. They are not held to its root hash yet.
fn read_leaves(
    dir: &Path,
    key: &VerifierKey,
    first: u64,
    checkpoint: &SignedCheckpoint,
) -> Result<Vec<Leaf>> {
    let size = checkpoint.verify(key).map_err(Error::file(&dir.join(CHECKPOINT)))?.size;
    let (path, mut bytes) = (dir.join(LEAVES), Vec::new());
    let mut read = || -> io::Result<usize> {
        let mut file = File::open(&path)?;
        if file.metadata()?.len() < offset(first) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        file.seek(SeekFrom::Start(offset(first)))?;
        file.take(offset(size.saturating_sub(first))).read_to_end(&mut bytes)
    };
    read().map_err(Error::io("read", &path))?;
    benchproof_verifier::settle_log(dir).map_err(Error::io("sync", dir))?;
    Leaf::decode_all(&bytes).map_err(Error::file(&path))
}

fn offset(index: u64) -> u64 {
    index.saturating_mul(Leaf::BYTES as u64)
}

fn open_for_writing(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).open(path)
}

pub(crate) fn lock(dir: &Path) -> Result<LogLock> {
    let path = dir.join(LOCK);
    let file = open_for_writing(&path).map_err(Error::io("open", &path))?;
    file.lock().map_err(Error::io("lock", &path))?;
    Ok(LogLock { _file: file })
}

/// Readies a folder for its first checkpoint. Without one, it holds nothing that counts.
fn prepare(dir: &Path, verifier_key: &VerifierKey) -> Result<LogLock> {
    durable::create_folder(dir)?;
    let lock = lock(dir)?;
    if let Some(path) =
        [CHECKPOINT, KEY].map(|name| dir.join(name)).into_iter().find(|p| p.exists())
    {
        return Err(Error::Exists { path });
    }
    let path = dir.join(LEAVES);
    open_for_writing(&path).map_err(Error::io("create", &path))?;
    durable::write(&dir.join(VERIFIER_KEY), format!("{verifier_key}\n").as_bytes())?;
    Ok(lock)
}

fn read_checkpoint(dir: &Path) -> Result<SignedCheckpoint> {
    let path = dir.join(CHECKPOINT);
    let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
    SignedCheckpoint::parse(&bytes).map_err(Error::file(&path))
}

fn commit(dir: &Path, first: u64, leaves: &[Leaf], checkpoint: &SignedCheckpoint) -> Result<()> {
    let path = dir.join(LEAVES);
    let write = || -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).open(&path)?;
        file.seek(SeekFrom::Start(offset(first)))?;
        file.write_all(&Leaf::encode_all(leaves))?;
        file.sync_data()
    };
    write().map_err(Error::io("append to", &path))?;
    Ok(durable::write(&dir.join(CHECKPOINT), checkpoint.to_string().as_bytes())?)
}

/// Writes a proof that a log has two histories into `dir`, and returns its path.
pub(crate) fn save_conflict(conflict: &Conflict, dir: &Path) -> Result<PathBuf> {
    let path = dir.join(conflict.file_name());
    durable::write(&path, &conflict.to_json()?)?;
    Ok(path)
}
