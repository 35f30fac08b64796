//! Opening a store or a public copy, and checking the files of its log.

use std::path::Path;

use benchproof_ledger::LOG_FOLDER;
use benchproof_signer::{Leaves, Log, SignedCheckpoint, Trust, VerifierKey};
use benchproof_store::pack::Pack;
use benchproof_store::{Hold, Store};
use rayon::prelude::*;

use crate::copy::{self, CHECKPOINT, FOLDERS, Folder, Snapshot};
use crate::packs::NamedPack;
use crate::{Error, Flaw, Report, Result};

/// A log whose entries match a checkpoint that a trusted key has signed, and its packs.
pub(crate) struct Target {
    pub(crate) key: VerifierKey,
    pub(crate) checkpoint: SignedCheckpoint,
    pub(crate) leaves: Leaves,
    pub(crate) packs: Vec<NamedPack>,
    pub(crate) form: Form,
}

pub(crate) enum Form {
    Copy,
    Store { records_only: bool, _hold: Hold },
}

impl Form {
    pub(crate) fn checkpoint_file(&self) -> String {
        match self {
            Self::Copy => CHECKPOINT.to_owned(),
            Self::Store { .. } => format!("{LOG_FOLDER}/{CHECKPOINT}"),
        }
    }

    pub(crate) fn is_records_only(&self) -> bool {
        matches!(self, Self::Store { records_only: true, .. })
    }
}

impl Target {
    /// Damage that leaves the log readable goes into `report`, so that every such file is named.
    pub(crate) fn open(dir: &Path, trust: &Trust, report: &mut Report) -> Result<Self> {
        let is_copy = FOLDERS.iter().chain([&CHECKPOINT]).any(|name| dir.join(name).exists());
        match Store::open(dir) {
            Err(benchproof_store::Error::NotAStore { .. }) if is_copy => {
                Self::copy(dir, trust, report)
            }
            Err(benchproof_store::Error::NotAStore { path }) => Err(Error::NotATarget { path }),
            store => Self::store(&store?, trust, report),
        }
    }

    fn store(store: &Store, trust: &Trust, report: &mut Report) -> Result<Self> {
        // Held before the log is read, so that no pack goes; listed after, so that none is missed.
        let (_hold, _) = store.pack_files()?;
        let form = Form::Store { records_only: store.promisor()?.is_some(), _hold };
        let log = Log::open(store.root().join(LOG_FOLDER)).map_err(Error::bad(LOG_FOLDER))?;
        let key = trust.signer_of(log.checkpoint()).map_err(Error::bad(form.checkpoint_file()))?;
        let open = |(name, path): (_, std::path::PathBuf)| {
            let file = path.strip_prefix(store.root()).unwrap_or(&path).display().to_string();
            let pack = Pack::open(path).map_err(Error::bad(&file))?;
            Ok(NamedPack { name, file, pack })
        };
        let packs = sound(store.pack_files()?.1.into_par_iter().map(open).collect(), report)?;
        let (key, checkpoint) = (key.clone(), log.checkpoint().clone());
        Ok(Self { key, checkpoint, leaves: log.history().clone(), packs, form })
    }

    fn copy(dir: &Path, trust: &Trust, report: &mut Report) -> Result<Self> {
        let folder = Folder::open(dir);
        let checkpoint = copy::read_checkpoint(&folder)?;
        let key = trust.signer_of(&checkpoint).map_err(Error::bad(CHECKPOINT))?.clone();
        let snapshot = Snapshot::read(&folder, checkpoint.clone())?;
        let manifest = snapshot.manifest();

        let open = |file: &copy::PackFile| {
            Ok(NamedPack { name: file.name, file: file.path(), pack: folder.open_pack(file)? })
        };
        let packs = sound(manifest.packs.par_iter().map(open).collect(), report)?;

        let mut leaves = Leaves::default();
        let entries = "tile/entries";
        let read = snapshot.leaves(&folder, 0)?.into_iter().try_for_each(|leaf| leaves.push(leaf));
        read.and_then(|()| leaves.check(checkpoint.unverified())).map_err(Error::bad(entries))?;
        let check_tile = |file: &copy::TileFile| match file.path.bytes(&leaves) {
            Ok(expected) if expected == snapshot.tile(&folder, file.path)? => Ok(()),
            _ => Err(Error::bad(file.path)(Flaw::NotOfCheckpoint)),
        };
        sound(manifest.tiles.par_iter().map(check_tile).collect(), report)?;
        Ok(Self { key, checkpoint, leaves, packs, form: Form::Copy })
    }
}

fn sound<T>(results: Vec<Result<T>>, report: &mut Report) -> Result<Vec<T>> {
    results.into_iter().filter_map(|result| report.note(result).transpose()).collect()
}
