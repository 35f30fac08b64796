//! What the hub remembers of graders. None of it outlives the process.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use benchproof_archive::Queue;
use benchproof_objects::Id;

#[derive(Default)]
pub(crate) struct Graders {
    /// The nonces of the signatures that are still young enough to be tried again.
    pub(crate) seen: Mutex<BTreeMap<u64, HashSet<Id>>>,
    pub(crate) queue: Queue,
}
