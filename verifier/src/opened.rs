//! Opening a store or a public copy, and checking the files of its log.

use std::io;
use std::path::Path;

use benchproof_objects::store_layout::{LOG_FOLDER, PACKS_FOLDER, PROMISOR_FILE};
use benchproof_objects::{Id, pack};
use benchproof_signer::{
    Leaf, Leaves, SignedCheckpoint, SignedLog, Trust, VerifierKey, log_layout,
};
use rayon::prelude::*;

use crate::copy::{self, CHECKPOINT, MAX_CHECKPOINT_BYTES, Snapshot};
use crate::packs::NamedPack;
use crate::spill::Spill;
use crate::{Error, Flaw, ReadFiles, Report, Result, Target};

/// A log whose entries match a checkpoint that a trusted key has signed, and its packs.
pub(crate) struct Opened {
    pub(crate) key: VerifierKey,
    pub(crate) checkpoint: SignedCheckpoint,
    pub(crate) leaves: Leaves,
    pub(crate) packs: Vec<NamedPack>,
    pub(crate) spill: Spill,
    pub(crate) form: Form,
}

pub(crate) enum Form {
    Copy,
    Store { records_only: bool },
}

impl Form {
    pub(crate) fn checkpoint_file(&self) -> String {
        match self {
            Self::Copy => CHECKPOINT.to_owned(),
            Self::Store { .. } => format!("{LOG_FOLDER}/{CHECKPOINT}"),
        }
    }

    pub(crate) fn is_records_only(&self) -> bool {
        matches!(self, Self::Store { records_only: true })
    }
}

/// Damage that leaves the log readable goes into `report`, so that every such file is named.
impl Opened {
    pub(crate) fn store(store: &impl Target, trust: &Trust, report: &mut Report) -> Result<Self> {
        let promisor = store.size_of(PROMISOR_FILE).map_err(Error::io("read", PROMISOR_FILE))?;
        let form = Form::Store { records_only: promisor.is_some() };
        let log = read_log(store).map_err(Error::bad(LOG_FOLDER))?;
        let key = trust.signer_of(log.checkpoint()).map_err(Error::bad(form.checkpoint_file()))?;

        // Listed after the log is read, so that no pack of its entries is missed.
        let files = store.names_in(PACKS_FOLDER).map_err(Error::io("list", PACKS_FOLDER))?;
        let name_of = |file: &String| file.strip_suffix(pack::SUFFIX)?.parse().ok();
        let mut names: Vec<Id> = files.iter().filter_map(name_of).collect();
        names.sort_unstable();
        let spill = Spill::default();
        let open = |name: Id| {
            let file = format!("{PACKS_FOLDER}/{}", pack::file_name(name));
            let size = store.size_of(&file).map_err(Error::io("read", &file))?;
            let size = size.ok_or(Flaw::Missing).map_err(Error::bad(&file))?;
            let pack = store.open_pack(&file, size).map_err(Error::bad(&file))?;
            Ok(NamedPack::new(name, file, pack, &spill)?)
        };
        let packs = sound(names.into_par_iter().map(open).collect(), report)?;
        let (key, checkpoint) = (key.clone(), log.checkpoint().clone());
        Ok(Self { key, checkpoint, leaves: log.into_history(), packs, spill, form })
    }

    pub(crate) fn copy(files: &impl Target, trust: &Trust, report: &mut Report) -> Result<Self> {
        let checkpoint = copy::read_checkpoint(files)?;
        let key = trust.signer_of(&checkpoint).map_err(Error::bad(CHECKPOINT))?.clone();
        let snapshot = Snapshot::read(files, checkpoint.clone())?;
        let manifest = snapshot.manifest();

        let spill = Spill::default();
        let open = |file: &copy::PackFile| {
            Ok(NamedPack::new(file.name, file.path(), file.open(files)?, &spill)?)
        };
        let packs = sound(manifest.packs.par_iter().map(open).collect(), report)?;

        let mut leaves = Leaves::default();
        let entries = "tile/entries";
        let read = snapshot.leaves(files, 0)?.into_iter().try_for_each(|leaf| leaves.push(leaf));
        read.and_then(|()| leaves.check(checkpoint.unverified())).map_err(Error::bad(entries))?;
        let check_tile = |file: &copy::TileFile| match file.path.bytes(&leaves) {
            Ok(expected) if expected == snapshot.tile(files, file.path)? => Ok(()),
            _ => Err(Error::bad(file.path)(Flaw::NotOfCheckpoint)),
        };
        sound(manifest.tiles.par_iter().map(check_tile).collect(), report)?;
        Ok(Self { key, checkpoint, leaves, packs, spill, form: Form::Copy })
    }
}

fn sound<T>(results: Vec<Result<T>>, report: &mut Report) -> Result<Vec<T>> {
    results.into_iter().filter_map(|result| report.note(result).transpose()).collect()
}

/// The log in the [`LOG_FOLDER`] of a store, or of an auditor's memory.
pub(crate) fn read_log(files: &impl ReadFiles) -> benchproof_signer::Result<SignedLog> {
    use benchproof_signer::Error;

    let path = |name: &str| format!("{LOG_FOLDER}/{name}");
    let in_file = |name: &str| {
        let path = path(name);
        move |error| Error::file(Path::new(&path))(error)
    };
    let read = |name: &str, limit: u64| {
        let found = files.read(&path(name), limit);
        let found = found.and_then(|bytes| bytes.ok_or(io::ErrorKind::NotFound.into()));
        found.map_err(Error::io("read", Path::new(&path(name))))
    };
    let key = read(log_layout::VERIFIER_KEY, MAX_CHECKPOINT_BYTES)?;
    let key = String::from_utf8_lossy(&key).trim_end().parse();
    let key: VerifierKey = key.map_err(in_file(log_layout::VERIFIER_KEY))?;
    let checkpoint = SignedCheckpoint::parse(&read(log_layout::CHECKPOINT, MAX_CHECKPOINT_BYTES)?);
    let checkpoint = checkpoint.map_err(in_file(log_layout::CHECKPOINT))?;
    let size = checkpoint.verify(&key).map_err(in_file(log_layout::CHECKPOINT))?.size;

    let length = size.saturating_mul(Leaf::BYTES as u64);
    let mut bytes = read(log_layout::LEAVES, length)?;
    bytes.truncate(usize::try_from(length).unwrap_or(usize::MAX));
    let log = Leaf::decode_all(&bytes).and_then(|leaves| SignedLog::new(key, &leaves, &checkpoint));
    log.map_err(in_file(log_layout::LEAVES))
}
