//! Following every link of a log's entries, from many threads, and each node's about once.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use benchproof_objects::{AnyLink, Error, Id, Result, Source, outline};
use rayon::prelude::*;

use crate::packs::Packs;

/// A removed blob lies below this node.
pub(crate) const REMOVED: u8 = 1;
/// A blob that was not copied lies below this node.
pub(crate) const LEFT_BEHIND: u8 = 2;
const GAPS: u8 = REMOVED | LEFT_BEHIND;
const WALKED: u8 = 4;
const LINKED: u8 = 8;

pub(crate) struct Links<'a> {
    packs: &'a Packs,
    removed: &'a BTreeSet<Id>,
    records_only: bool,
    /// By place.
    marks: Vec<AtomicU8>,
}

struct Visit {
    place: usize,
    links: Vec<AnyLink>,
    gaps: u8,
}

impl<'a> Links<'a> {
    pub(crate) fn new(packs: &'a Packs, removed: &'a BTreeSet<Id>, records_only: bool) -> Self {
        let marks = (0..packs.marks.places()).map(|_| AtomicU8::new(0)).collect();
        Self { packs, removed, records_only, marks }
    }

    /// Checks that an entry's closure is here and canonical, and returns the gaps that it may have.
    pub(crate) fn walk(&self, attestation: Id, record: Id) -> Result<u8> {
        self.marks[self.place(attestation)?].fetch_or(LINKED, Relaxed);
        // Not recursion: a stranger decides how deep the links go.
        let mut path = vec![self.visit(record)?];
        let mut gaps_below = 0;
        while let Some(visit) = path.last_mut() {
            visit.gaps |= std::mem::take(&mut gaps_below);
            match visit.links.pop() {
                Some(AnyLink::Withheld(_)) => {}
                Some(AnyLink::Blob(id)) => visit.gaps |= self.blob(id)?,
                Some(AnyLink::Node(id)) => match self.marks[self.place(id)?].load(Relaxed) {
                    mark if mark & WALKED != 0 => visit.gaps |= mark & GAPS,
                    _ => path.push(self.visit(id)?),
                },
                None => {
                    self.marks[visit.place].fetch_or(visit.gaps | WALKED, Relaxed);
                    gaps_below = visit.gaps;
                    path.pop();
                }
            }
        }
        Ok(gaps_below)
    }

    /// Of the objects that no walk has reached: those that were removed, and the others' places.
    pub(crate) fn strays(&self) -> (Vec<Id>, BTreeSet<usize>) {
        let unmarked = |place: &usize| self.marks[*place].load(Relaxed) == 0;
        let mut strays: BTreeSet<_> = self.packs.places.all().filter(unmarked).collect();
        let is_kept = |id: &Id| self.packs.places.of(*id).is_some_and(|at| strays.remove(&at));
        (self.removed.iter().copied().filter(is_kept).collect(), strays)
    }

    fn place(&self, id: Id) -> Result<usize> {
        self.packs.places.of(id).ok_or(Error::Missing { id })
    }

    /// The node must be canonical.
    fn visit(&self, id: Id) -> Result<Visit> {
        let bytes = self.packs.get(id)?;
        let links = outline(&bytes).map_err(|source| Error::BadNode { id, source })?.links;
        Ok(Visit { place: self.place(id)?, links, gaps: 0 })
    }

    fn blob(&self, id: Id) -> Result<u8> {
        match self.place(id) {
            // If it is still here it stays unmarked, and so shows among the strays.
            _ if self.removed.contains(&id) => Ok(REMOVED),
            Err(_) if self.records_only => Ok(LEFT_BEHIND),
            place => {
                self.marks[place?].fetch_or(LINKED, Relaxed);
                Ok(0)
            }
        }
    }
}
