//! Single objects out of a public copy, by ranged reads of its packs.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use benchproof_objects::pack::Pack;
use benchproof_objects::{Id, Source};
use benchproof_store::{
    Store, {self as store},
};
use benchproof_verifier::copy::{PackFile, Snapshot};
use bytes::Bytes;
use rayon::prelude::*;

use super::{Error, Location, Mirror, Result, Transport};

/// How much of the frames already fetched is kept, for the objects beside the one asked for.
const KEPT_BYTES: usize = 256 << 20;
/// For so long, what the copy lacked is not asked for again.
const FRESH_FOR: Duration = Duration::from_secs(60);

/// Reads the table at the pack's end, and nothing else yet.
pub(super) fn open_pack(transport: Arc<dyn Transport>, file: &PackFile) -> store::Result<Pack> {
    let path = file.path();
    Pack::from_ranges(file.path(), file.size, move |range| {
        transport.open(&path, Some(range))?.ok_or_else(|| io::ErrorKind::NotFound.into())
    })
}

/// A public copy as a [`Source`]. It needs no trust, since each object is checked against its id.
pub struct MirroredObjects {
    location: Location,
    /// Remembers the packs' tables between runs.
    cache: Store,
    state: Mutex<Option<State>>,
}

struct State {
    since: Instant,
    mirror: Mirror,
    packs: Vec<PackFile>,
    holders: HashMap<Id, usize>,
    open: BTreeMap<usize, Pack>,
    kept: HashMap<Id, Bytes>,
    kept_bytes: usize,
}

impl MirroredObjects {
    /// Nothing is fetched before the first question.
    pub fn new(location: Location, store: &Store) -> Result<Self> {
        Ok(Self { location, cache: Store::open(store.root())?, state: Mutex::new(None) })
    }

    fn connect(&self) -> Result<State> {
        let mirror = self.location.open()?;
        let (packs, tables) = mirror.at_rest(|| {
            let snapshot = Snapshot::read(&mirror, mirror.checkpoint()?)?;
            let packs = snapshot.manifest().packs.clone();
            let tables = packs.par_iter().map(|pack| self.table(&mirror, pack));
            let tables = tables.collect::<Result<Vec<_>>>()?;
            Ok((packs, tables))
        })?;
        let mut holders = HashMap::new();
        for (index, table) in tables.iter().enumerate() {
            holders.extend(table.as_chunks().0.iter().map(|id| (Id::from_bytes(*id), index)));
        }
        let (open, kept) = Default::default();
        Ok(State { since: Instant::now(), mirror, packs, holders, open, kept, kept_bytes: 0 })
    }

    /// A pack's ids, end to end. A damaged pack has none, and the others are still of use.
    fn table(&self, mirror: &Mirror, file: &PackFile) -> Result<Vec<u8>> {
        let key = format!("table {} {}", self.location, file.name);
        if let Some(table) = self.cache.cached(&key)? {
            return Ok(table);
        }
        let pack = match open_pack(mirror.transport.clone(), file) {
            Err(store::Error::BadPack { .. }) => return Ok(Vec::new()),
            pack => pack.map_err(copy_error)?,
        };
        let table: Vec<u8> = pack.objects().flat_map(|(id, _)| *id.as_bytes()).collect();
        self.cache.cache(&key, &table)?;
        Ok(table)
    }

    fn with_state<T>(
        &self,
        id: Id,
        ask: impl Fn(&mut State) -> store::Result<T>,
    ) -> store::Result<T> {
        let failed = |source: Box<dyn std::error::Error + Send + Sync>| store::Error::Fetch {
            id,
            from: self.location.to_string(),
            source,
        };
        // No lock is held across `connect`, whose threads may come back here for other objects.
        let lock = || self.state.lock().unwrap_or_else(PoisonError::into_inner);
        // A later publication may have replaced the packs, so a failed read connects again.
        let may_know = |state: &&mut State| {
            state.holders.contains_key(&id) || state.since.elapsed() < FRESH_FOR
        };
        match lock().as_mut().filter(may_know).map(&ask) {
            None | Some(Err(store::Error::Io { .. })) => {}
            Some(answer) => return answer,
        }
        let state = self.connect().map_err(|error| failed(error.into()))?;
        match ask(lock().insert(state)) {
            Err(error @ store::Error::Io { .. }) => Err(failed(error.into())),
            answer => answer,
        }
    }
}

fn copy_error(error: store::Error) -> Error {
    Error::Copy(error.into())
}

impl State {
    fn get(&mut self, id: Id) -> store::Result<Bytes> {
        let missing = || store::Error::Missing { id };
        if !self.kept.contains_key(&id) {
            let index = *self.holders.get(&id).ok_or_else(missing)?;
            let pack = match self.open.remove(&index) {
                Some(pack) => pack,
                None => open_pack(self.mirror.transport.clone(), &self.packs[index])?,
            };
            let pack = self.open.entry(index).or_insert(pack);
            let frame = pack.frame_of(id).ok_or_else(missing)?;
            if self.kept_bytes > KEPT_BYTES {
                (self.kept, self.kept_bytes) = Default::default();
            }
            self.kept.extend(pack.read_frame(frame)?);
            self.kept_bytes += frame.span.unpacked as usize;
        }
        self.kept.get(&id).cloned().ok_or_else(missing)
    }
}

impl Source for MirroredObjects {
    fn get(&self, id: Id) -> store::Result<Bytes> {
        self.with_state(id, |state| state.get(id))
    }

    fn contains(&self, id: Id) -> store::Result<bool> {
        self.with_state(id, |state| Ok(state.holders.contains_key(&id)))
    }
}
