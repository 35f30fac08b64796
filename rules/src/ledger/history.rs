use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The positions of entries that a revocation has reached back to.
pub(crate) type Annulled = BTreeSet<u64>;

/// Every value that something has had, each with the position of the entry that set it. Older
/// values are kept because annulling an entry brings back the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct History<T>(Vec<(u64, T)>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> History<T> {
    pub(crate) fn push(&mut self, index: u64, value: T) {
        self.0.push((index, value));
    }

    /// The values that are not annulled, oldest first.
    pub(crate) fn standing<'a>(
        &'a self,
        annulled: &Annulled,
    ) -> impl DoubleEndedIterator<Item = (u64, &'a T)> {
        let standing = self.0.iter().filter(|(index, _)| !annulled.contains(index));
        standing.map(|(index, value)| (*index, value))
    }

    pub(crate) fn current(&self, annulled: &Annulled) -> Option<&T> {
        self.standing(annulled).next_back().map(|(_, value)| value)
    }
}
