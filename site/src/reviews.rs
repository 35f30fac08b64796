//! Every review of a record. The ledger keeps only the one that stands.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use benchproof_archive::Archive;
use benchproof_objects::{Id, Source};
use benchproof_rules::records::{Body, Kind};

use crate::Result;

/// An index of one log's reviews. It catches up as the log grows, so a hub keeps it between pages.
#[derive(Default)]
pub struct Reviews(Mutex<Index>);

#[derive(Default)]
struct Index {
    entries_read: u64,
    /// The reviews' positions, under their target. Those of a grade are under the artifacts that
    /// it graded, since a run loses a grade that has been voided.
    by_subject: HashMap<Id, Vec<u64>>,
}

impl Reviews {
    /// The positions of the reviews of these records and artifacts, in log order.
    pub(crate) fn of(&self, archive: &Archive, subjects: &[Id]) -> Result<Vec<u64>> {
        let mut index = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(entry) = archive.ledger().entry(index.entries_read) {
            let position = index.entries_read;
            if entry.kind == Kind::Review
                && let Body::Review(review) = archive.entry(position)?.record.body
            {
                let subject = subject(archive, review.target.id())?;
                index.by_subject.entry(subject).or_default().push(position);
            }
            index.entries_read += 1;
        }
        let found = subjects.iter().filter_map(|subject| index.by_subject.get(subject));
        let mut positions: Vec<u64> = found.flatten().copied().collect();
        positions.sort_unstable();
        Ok(positions)
    }
}

fn subject(archive: &Archive, target: Id) -> Result<Id> {
    let ledger = archive.ledger();
    let is_grade = |index: &u64| ledger.entry(*index).is_some_and(|it| it.kind == Kind::Grade);
    if let Some(index) = ledger.position(target).filter(is_grade)
        && let Body::Grade(grade) = archive.entry(index)?.record.body
    {
        return Ok(archive.store().node(grade.derivation)?.artifacts.id());
    }
    Ok(target)
}
