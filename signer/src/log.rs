//! The log on disk.
//!
//! `leaves` only grows, and `checkpoint` says how much of it counts. An append writes and syncs
//! the leaves, then replaces the checkpoint, which is the moment that it takes effect. So readers
//! need no lock, and what a crash leaves past the checkpoint is overwritten by the next append.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use benchproof_store::durable;

use crate::merkle::{Hash, Tree};
use crate::{
    Checkpoint, Error, KeyUse, Leaf, Leaves, Receipt, Result, SecretKey, SignedCheckpoint,
    VerifierKey,
};

const KEY: &str = "key";
const VERIFIER_KEY: &str = "vkey";
const LEAVES: &str = "leaves";
const CHECKPOINT: &str = "checkpoint";
const LOCK: &str = "lock";

/// The sole right to change a log, across processes, until it is dropped.
#[derive(Debug)]
pub struct LogLock {
    _file: File,
}

/// A snapshot of the log in a folder. Its leaves always match its checkpoint.
#[derive(Clone, Debug)]
pub struct Log {
    dir: PathBuf,
    verifier_key: VerifierKey,
    checkpoint: SignedCheckpoint,
    leaves: Leaves,
}

impl Log {
    /// Starts an empty log, with a new key.
    pub fn create(dir: impl AsRef<Path>, origin: &str) -> Result<Self> {
        let (dir, key) = (dir.as_ref(), SecretKey::generate()?);
        let verifier_key = VerifierKey::new(origin, KeyUse::Log, key.public())?;
        let root = Tree::default().root();
        let checkpoint = Checkpoint { origin: origin.to_owned(), size: 0, root }.sign(&key)?;
        let _lock = prepare(dir, &verifier_key)?;
        key.write_new(dir.join(KEY))?;
        commit(dir, 0, &[], &checkpoint)?;
        Ok(Self { dir: dir.to_owned(), verifier_key, checkpoint, leaves: Leaves::default() })
    }

    /// Starts a copy of the log that `verifier_key` names, to be extended by [`Self::adopt`].
    pub fn create_copy(
        dir: impl AsRef<Path>,
        verifier_key: &VerifierKey,
        leaves: &[Leaf],
        checkpoint: &SignedCheckpoint,
    ) -> Result<Self> {
        let mut log = Self::unread(dir.as_ref(), verifier_key.clone(), checkpoint.clone());
        log.extend(leaves, checkpoint)?;
        let _lock = prepare(&log.dir, verifier_key)?;
        commit(&log.dir, 0, leaves, checkpoint)?;
        Ok(log)
    }

    /// Reads the log, and checks it against its checkpoint. The log key need not be there.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let mut log = Self::head(dir.as_ref())?;
        log.read_up_to(&log.checkpoint.clone())?;
        Ok(log)
    }

    /// Whether a log was ever started here, even if it is damaged now.
    pub fn exists(dir: impl AsRef<Path>) -> bool {
        [CHECKPOINT, KEY].iter().any(|name| dir.as_ref().join(name).exists())
    }

    /// Mends a damaged file of leaves. `leaves` must begin with all that the log's own checkpoint
    /// stands for, so a mirror can neither shorten nor change the log.
    pub fn restore(dir: impl AsRef<Path>, leaves: &[Leaf]) -> Result<Self> {
        let _lock = lock(dir.as_ref())?;
        let mut log = Self::head(dir.as_ref())?;
        let checkpoint = log.checkpoint.clone();
        let leaves = leaves.get(..checkpoint.unverified().size as usize).unwrap_or(leaves);
        log.extend(leaves, &checkpoint)?;
        let bytes: Vec<u8> = leaves.iter().flat_map(Leaf::encode).collect();
        durable::write(&log.dir.join(LEAVES), &bytes)?;
        Ok(log)
    }

    fn head(dir: &Path) -> Result<Self> {
        let path = dir.join(VERIFIER_KEY);
        let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        let verifier_key = text.trim_end().parse().map_err(Error::file(&path))?;
        Ok(Self::unread(dir, verifier_key, read_checkpoint(dir)?))
    }

    fn unread(dir: &Path, verifier_key: VerifierKey, checkpoint: SignedCheckpoint) -> Self {
        Self { dir: dir.to_owned(), verifier_key, checkpoint, leaves: Leaves::default() }
    }

    pub fn origin(&self) -> &str {
        self.verifier_key.name()
    }

    pub fn verifier_key(&self) -> &VerifierKey {
        &self.verifier_key
    }

    /// False for a copy, which cannot append.
    pub fn has_key(&self) -> bool {
        self.dir.join(KEY).exists()
    }

    pub fn size(&self) -> u64 {
        self.leaves.size()
    }

    pub fn leaves(&self) -> &[Leaf] {
        self.leaves.as_slice()
    }

    /// The leaves with their tree, for tiles and for proofs against earlier checkpoints.
    pub fn history(&self) -> &Leaves {
        &self.leaves
    }

    /// The root hash over the first `size` entries, or over all if there are fewer.
    pub fn root_at(&self, size: u64) -> Hash {
        let tree = self.leaves.tree();
        tree.root_at(size).unwrap_or_else(|_| tree.root())
    }

    pub fn checkpoint(&self) -> &SignedCheckpoint {
        &self.checkpoint
    }

    pub fn receipt(&self, index: u64) -> Result<Receipt> {
        self.leaves.receipt(index, &self.checkpoint)
    }

    /// The proof that the log begins with its first `old` entries.
    pub fn consistency(&self, old: u64) -> Result<Vec<Hash>> {
        self.leaves.tree().consistency(old, self.size())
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
        if checkpoint == self.checkpoint { Ok(()) } else { self.read_up_to(&checkpoint) }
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
            let (origin, root) = (log.origin().to_owned(), log.leaves.tree().root());
            let checkpoint = Checkpoint { origin, size: log.size(), root }.sign(&key)?;
            checkpoint.verify(&log.verifier_key).map_err(Error::file(&path))?;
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
        self.checkpoint.add_cosignature(witness, lines)?;
        let _lock = lock(&self.dir)?;
        let mut stored = read_checkpoint(&self.dir)?;
        if stored.unverified() == self.checkpoint.unverified() {
            stored.add_cosignature(witness, lines)?;
            durable::write(&self.dir.join(CHECKPOINT), stored.to_string().as_bytes())?;
        }
        Ok(())
    }

    fn write(
        &mut self,
        _lock: &LogLock,
        leaves: &[Leaf],
        checkpoint: impl FnOnce(&Self) -> Result<SignedCheckpoint>,
    ) -> Result<()> {
        // To write over entries that have taken effect would fork the log.
        if read_checkpoint(&self.dir)?.unverified() != self.checkpoint.unverified() {
            return Err(Error::Stale { dir: self.dir.clone() });
        }
        let size = self.size();
        self.advance(leaves, |log| {
            let checkpoint = checkpoint(log)?;
            commit(&log.dir, size, leaves, &checkpoint)?;
            Ok(checkpoint)
        })
    }

    /// Takes in `leaves` and the checkpoint that `finish` gives for them, or stays as it was.
    fn advance(
        &mut self,
        leaves: &[Leaf],
        finish: impl FnOnce(&Self) -> Result<SignedCheckpoint>,
    ) -> Result<()> {
        let size = self.leaves().len();
        let pushed = leaves.iter().try_for_each(|leaf| self.leaves.push(*leaf));
        let finished = pushed.and_then(|()| finish(self));
        self.checkpoint = finished.inspect_err(|_| self.leaves.truncate(size))?;
        Ok(())
    }

    fn extend(&mut self, leaves: &[Leaf], checkpoint: &SignedCheckpoint) -> Result<()> {
        self.advance(leaves, |log| log.accept(checkpoint))
    }

    /// Checks that the log key signed `signed`, for exactly these leaves.
    fn accept(&self, signed: &SignedCheckpoint) -> Result<SignedCheckpoint> {
        let checkpoint = signed.verify(&self.verifier_key)?;
        if checkpoint.size < self.size() {
            return Err(Error::TooShort { size: checkpoint.size, wanted: self.size() });
        }
        self.leaves.check(checkpoint).map(|()| signed.clone())
    }

    fn read_up_to(&mut self, checkpoint: &SignedCheckpoint) -> Result<()> {
        let verified = checkpoint.verify(&self.verifier_key);
        let size = verified.map_err(Error::file(&self.dir.join(CHECKPOINT)))?.size;
        let (path, mut bytes) = (self.dir.join(LEAVES), Vec::new());
        let mut read = || -> io::Result<usize> {
            let mut file = File::open(&path)?;
            file.seek(SeekFrom::Start(offset(self.size())))?;
            file.take(offset(size.saturating_sub(self.size()))).read_to_end(&mut bytes)
        };
        read().map_err(Error::io("read", &path))?;
        self.settle()?;
        let leaves: Result<Vec<_>> = bytes.chunks_exact(Leaf::BYTES).map(Leaf::decode).collect();
        leaves.and_then(|leaves| self.extend(&leaves, checkpoint)).map_err(Error::file(&path))
    }

    /// The writer may have stopped between renaming the checkpoint and syncing its folder. Were
    /// we to hand that checkpoint out and a power cut to undo it, the log would have forked.
    fn settle(&self) -> Result<()> {
        use io::ErrorKind::{InvalidInput, ReadOnlyFilesystem};
        if !cfg!(unix) || !self.has_key() {
            return Ok(());
        }
        match File::open(&self.dir).and_then(|dir| dir.sync_all()) {
            Err(error) if matches!(error.kind(), ReadOnlyFilesystem | InvalidInput) => Ok(()),
            synced => synced.map_err(Error::io("sync", &self.dir)),
        }
    }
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
        file.write_all(&leaves.iter().flat_map(Leaf::encode).collect::<Vec<u8>>())?;
        file.sync_data()
    };
    write().map_err(Error::io("append to", &path))?;
    Ok(durable::write(&dir.join(CHECKPOINT), checkpoint.to_string().as_bytes())?)
}
