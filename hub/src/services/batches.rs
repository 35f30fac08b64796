//! Records that are logged all or not at all, and whose objects come in any number of pieces.
//!
//! Only keys that the operator has given a role send these. What a volunteer signs is refused, so
//! that no limit on volunteers can be got round here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use benchproof_archive::hub::wire::{
    Code, MAX_BATCH_RECORDS, MAX_IDS, MAX_MANIFEST_BYTES, MAX_UPLOAD_BYTES, Pushed, UploadLimit,
    Wants, goes_in_batches,
};
use benchproof_archive::{Archive, ArchiveError, Logged, Rejection, Upload};
use benchproof_objects::{
    AnyLink, Bundle, Error, FilesLimit, Id, Layered, Objects, Source, closure, outline,
};
use benchproof_rules::Verified;
use benchproof_signer::Attestation;
use benchproof_store::{Spool, Store};

use super::commit::receipted;
use super::policy;
use crate::problem::{Refused, Reply};
use crate::state::{SharedArchive, locked};

const MANIFEST_LIMIT: FilesLimit = FilesLimit { bytes: MAX_MANIFEST_BYTES, entries: 50_000 };
const PIECE_LIMIT: FilesLimit =
    FilesLimit { bytes: MAX_UPLOAD_BYTES + 4096, entries: 2 * MAX_IDS as u64 };
/// Past this, public objects wait in the store. Nothing serves them before an entry links to them,
/// and `gc` drops them if none ever does.
const PUBLIC_IN_MEMORY_BYTES: usize = 16 << 20;
/// Past this, the batch that has waited longest is dropped.
const MAX_WAITING: usize = 16;
const KEPT_FOR: Duration = Duration::from_secs(60 * 60);

/// Each batch is known by the hash of its attestations' ids, which only its sender can work out.
#[derive(Default)]
pub(crate) struct Batches(Mutex<HashMap<Id, (Instant, SharedBatch)>>);

type SharedBatch = Arc<Mutex<Batch>>;

pub(crate) enum Opened {
    Whole(Vec<Upload>),
    Lacks(Wants),
    /// The log has them all already.
    Known(Vec<Pushed>),
}

#[derive(Default)]
struct Batch {
    public: Area,
    withheld: Area,
}

#[derive(Default)]
struct Area {
    arrived: Objects,
    spool: Spool,
    bytes: usize,
    /// With whether each is a node.
    wanted: BTreeMap<Id, bool>,
    walked: BTreeSet<Id>,
}

impl Batches {
    pub(crate) fn open(&self, shared: &SharedArchive, body: &[u8]) -> Reply<Opened> {
        let manifest = Bundle::read_within(body, MANIFEST_LIMIT)?;
        let records = records_of(&manifest)?;
        let archive = shared.read();
        let logged =
            |id: &Id| Some(Logged { id: *id, index: archive.ledger().position(*id)?, new: false });
        let Some(first_new) = records.iter().position(|id| logged(id).is_none()) else {
            let known = records.iter().filter_map(logged).map(|it| receipted(&archive, it));
            return Ok(Opened::Known(known.collect::<Reply<_>>()?));
        };
        drop(archive);
        // A logged record proves nothing, since anyone can copy it.
        let first = read(&manifest.objects, manifest.roots[first_new])?;
        check_sender(&shared.read(), &first)?;

        let id = Id::of(&manifest.roots.iter().flat_map(|id| *id.as_bytes()).collect::<Vec<_>>());
        let waiting = self.get(id).unwrap_or_default();
        let mut batch = locked(&waiting);
        batch.public.want(shared.store(), records.into_iter().map(AnyLink::Node))?;
        // The private area is not asked: its answer would confirm a guess at withheld content.
        let openings = manifest.withheld.iter().map(|(id, _)| AnyLink::Node(id));
        batch.withheld.want(&Objects::new(), openings)?;
        let wants = batch.take(shared, id, &manifest)?;
        if !(wants.public.is_empty() && wants.withheld.is_empty()) {
            self.keep(id, &waiting);
            return Ok(Opened::Lacks(wants));
        }
        locked(&self.0).remove(&id);
        std::mem::take(&mut *batch).into_uploads(shared.store(), &manifest).map(Opened::Whole)
    }

    /// Takes those of the piece's objects that were asked for, and says what is wanted next.
    pub(crate) fn accept(&self, shared: &SharedArchive, id: Id, body: &[u8]) -> Reply<Wants> {
        let waiting = self.get(id).ok_or_else(no_such_batch)?;
        let wants = Bundle::read_within(body, PIECE_LIMIT)
            .map_err(Refused::from)
            .and_then(|piece| locked(&waiting).take(shared, id, &piece));
        // After a failure it is not known what has been taken, so the sender starts afresh.
        wants.inspect_err(|_| drop(locked(&self.0).remove(&id)))
    }

    /// Whether a key with a role has opened it. That is known before any piece is read.
    pub(crate) fn is_waiting(&self, id: Id) -> bool {
        self.get(id).is_some()
    }

    fn get(&self, id: Id) -> Option<SharedBatch> {
        let mut all = locked(&self.0);
        all.retain(|_, (touched, _)| touched.elapsed() < KEPT_FOR);
        let (touched, batch) = all.get_mut(&id)?;
        *touched = Instant::now();
        Some(Arc::clone(batch))
    }

    fn keep(&self, id: Id, batch: &SharedBatch) {
        let mut all = locked(&self.0);
        all.insert(id, (Instant::now(), Arc::clone(batch)));
        let oldest = all.iter().min_by_key(|(_, (touched, _))| *touched).map(|(id, _)| *id);
        if let Some(oldest) = oldest.filter(|_| all.len() > MAX_WAITING) {
            all.remove(&oldest);
        }
    }
}

pub(crate) fn no_such_batch() -> Refused {
    Refused::not_found("such batch under way")
}

/// For the thread that commits.
pub(crate) fn append(archive: &mut Archive, uploads: Vec<Upload>, now: u64) -> Reply<Vec<Pushed>> {
    let count = uploads.len();
    for upload in &uploads {
        policy::check_rules(archive.ledger(), upload.entry.record.body.kind())?;
    }
    let logged = archive.append_all(uploads, now).map_err(|error| match error {
        ArchiveError::Rejected { position, kind, source } => {
            let mut refused = Refused::from(source);
            if count > 1 {
                let which =
                    format!("record {} of {count}, the {kind}, so none is logged: ", position + 1);
                refused.problem.detail.insert_str(0, &which);
            }
            refused
        }
        error => Refused::fault(error),
    })?;
    logged.into_iter().map(|logged| receipted(archive, logged)).collect()
}

fn records_of(manifest: &Bundle) -> Reply<Vec<Id>> {
    if manifest.roots.len() > MAX_BATCH_RECORDS {
        let detail = format_args!("at most {MAX_BATCH_RECORDS} records can be logged at once");
        return Err(Refused::new(Code::TooLarge, detail));
    }
    // Or a few bytes would have one large object parsed for each time that it is named.
    if manifest.roots.iter().collect::<BTreeSet<_>>().len() < manifest.roots.len() {
        return Err(Refused::bad_request("it names a record twice"));
    }
    let subject = |id: &Id| {
        let envelope = manifest.objects.get(*id)?;
        Ok(Attestation::parse(&envelope).map_err(Refused::bad_request)?.subject())
    };
    manifest.roots.iter().map(subject).collect()
}

fn read(source: &impl Source, attestation: Id) -> Reply<Verified> {
    let entry = Verified::read(source, attestation).map_err(Rejection::from)?;
    let kind = entry.record.body.kind();
    match goes_in_batches(kind) {
        true => Ok(entry),
        false => Err(Refused::bad_request(format_args!("a {kind} must be pushed by itself"))),
    }
}

/// No room is spent on a key that could not sign the record, or on a record from another log.
fn check_sender(archive: &Archive, entry: &Verified) -> Reply<()> {
    let (ledger, record) = (archive.ledger(), &entry.record);
    policy::check_rules(ledger, record.body.kind())?;
    ledger.check_signer(record.body.kind(), record.signer)?;
    match record.origin.as_deref() == Some(ledger.origin()) {
        true => Ok(()),
        false => Err(Refused::new(Code::Inadmissible, "it is not signed for this log")),
    }
}

impl Batch {
    fn take(&mut self, shared: &SharedArchive, batch: Id, piece: &Bundle) -> Reply<Wants> {
        let (store, Self { public, withheld }) = (shared.store(), self);
        let removed = shared.read().ledger().removed().clone();
        public.take(store, &piece.objects, &removed)?;
        withheld.take(&Objects::new(), &piece.withheld, &BTreeSet::new())?;
        let most = UploadLimit::OF_ANY_LOG.in_all;
        if withheld.bytes as u64 > most {
            return Err(Refused::past_limit("what it withholds", most));
        }
        if public.bytes > PUBLIC_IN_MEMORY_BYTES {
            let _hold = store.hold()?;
            store.put(&public.arrived)?;
            (public.arrived, public.spool, public.bytes) = Default::default();
        }
        let public: Vec<_> = public.wanted.keys().copied().take(MAX_IDS).collect();
        let withheld = withheld.wanted.keys().copied().take(MAX_IDS - public.len()).collect();
        Ok(Wants { batch, public, withheld })
    }

    /// Each upload gets what it is the first to link to, as appending keeps nothing else of it.
    fn into_uploads(self, store: &Store, manifest: &Bundle) -> Reply<Vec<Upload>> {
        let (public, withheld) = (&self.public.arrived, &self.withheld.arrived);
        let (source, mut seen) =
            (Layered(&manifest.objects, Layered(public, store)), BTreeSet::new());
        let mut uploads = Vec::new();
        for attestation in &manifest.roots {
            let entry = read(&source, *attestation)?;
            let linked = closure(&source, [AnyLink::Node(entry.id)])?;
            let (mut objects, mut hidden) = (Objects::new(), Objects::new());
            objects.copy(&source, [*attestation])?;
            objects.copy(
                public,
                linked.ids().filter(|id| public.get(*id).is_ok() && seen.insert(*id)),
            )?;
            let openings = linked.withheld.into_iter().filter(|id| withheld.get(*id).is_ok());
            hidden.share(withheld, closure(withheld, openings.map(AnyLink::Node))?.ids())?;
            uploads.push(Upload { entry, objects, withheld: hidden });
        }
        Ok(uploads)
    }
}

impl Area {
    /// Walks below `links` as far as the objects are here, and wants those that are not.
    fn want(&mut self, stored: &impl Source, links: impl Iterator<Item = AnyLink>) -> Reply<()> {
        let mut waiting: Vec<_> = links.collect();
        while let Some(link) = waiting.pop() {
            let here = Layered(&self.arrived, stored);
            match link {
                AnyLink::Blob(id) if !here.contains(id)? => {
                    self.wanted.entry(id).or_default();
                }
                AnyLink::Node(id) if !here.contains(id)? => drop(self.wanted.insert(id, true)),
                AnyLink::Node(id) if self.walked.insert(id) => {
                    let bytes = here.get(id)?;
                    let node = outline(&bytes).map_err(|source| Error::BadNode { id, source })?;
                    waiting.extend(node.links);
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A piece may hold a node together with what is below it.
    fn take(&mut self, stored: &impl Source, piece: &Objects, removed: &BTreeSet<Id>) -> Reply<()> {
        loop {
            let mut nodes = Vec::new();
            for (id, bytes) in piece.iter() {
                if let Some(is_node) = self.wanted.remove(&id) {
                    if removed.contains(&id) {
                        return Err(Rejection::Removed(id).into());
                    }
                    self.spool.keep(&mut self.arrived, bytes.clone())?;
                    self.bytes += bytes.len();
                    nodes.extend(is_node.then_some(AnyLink::Node(id)));
                }
            }
            if nodes.is_empty() {
                self.wanted.retain(|id, is_node| *is_node || !removed.contains(id));
                return Ok(());
            }
            self.want(stored, nodes.into_iter())?;
        }
    }
}
