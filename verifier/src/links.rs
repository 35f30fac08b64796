//! Following every link of a log's entries, from many threads, and each node's about once.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use benchproof_objects::{AnyLink, Error, Id, Result};

use crate::packs::{Lead, Packs};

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
    leads: Vec<Lead>,
    gaps: u8,
}

impl<'a> Links<'a> {
    pub(crate) fn new(packs: &'a Packs, removed: &'a BTreeSet<Id>, records_only: bool) -> Self {
        let marks = (0..packs.places()).map(|_| AtomicU8::new(0)).collect();
        Self { packs, removed, records_only, marks }
    }

    /// Checks that an entry's closure is here and canonical, and returns the gaps that it may have.
    pub(crate) fn walk(&self, attestation: Id, record: Id) -> Result<u8> {
        self.marks[self.place(attestation)?].fetch_or(LINKED, Relaxed);
        // Not recursion: a stranger decides how deep the links go.
        let mut path = vec![self.visit(self.place(record)?)?];
        let mut gaps_below = 0;
        while let Some(visit) = path.last_mut() {
            visit.gaps |= std::mem::take(&mut gaps_below);
            match visit.leads.pop() {
                Some(Lead::Absent(link)) => visit.gaps |= self.excuse(link)?,
                Some(Lead::Blob(place)) => visit.gaps |= self.blob(place),
                Some(Lead::Node(place)) => match self.marks[place].load(Relaxed) {
                    mark if mark & WALKED != 0 => visit.gaps |= mark & GAPS,
                    _ => path.push(self.visit(place)?),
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

    /// The objects that no walk has reached.
    pub(crate) fn strays(&self) -> impl Iterator<Item = Id> {
        let unmarked = (0..self.marks.len()).filter(|place| self.marks[*place].load(Relaxed) == 0);
        let objects = unmarked.map(|place| (place, self.packs.object_at(place).0));
        objects.filter(|(place, id)| self.packs.place(*id) == Some(*place)).map(|(_, id)| id)
    }

    fn place(&self, id: Id) -> Result<usize> {
        self.packs.place(id).ok_or(Error::Missing { id })
    }

    fn visit(&self, place: usize) -> Result<Visit> {
        Ok(Visit { place, leads: self.packs.leads(place)?, gaps: 0 })
    }

    /// A removed blob that is still here stays unmarked, and so shows among the strays.
    fn blob(&self, place: usize) -> u8 {
        if !self.removed.is_empty() && self.removed.contains(&self.packs.object_at(place).0) {
            return REMOVED;
        }
        self.marks[place].fetch_or(LINKED, Relaxed);
        0
    }

    fn excuse(&self, absent: AnyLink) -> Result<u8> {
        match absent {
            AnyLink::Blob(id) if self.removed.contains(&id) => Ok(REMOVED),
            AnyLink::Blob(_) if self.records_only => Ok(LEFT_BEHIND),
            link => Err(Error::Missing { id: link.id() }),
        }
    }
}
