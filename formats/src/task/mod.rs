//! Task folders in Harbor's format: finding and reading them, and what other tools make of them.

mod digests;
mod dockerfile;
mod drift;
mod folder;
mod replayable;

pub use digests::nar_digest;
pub use drift::{Drift, drift, folder_drift};
pub use folder::{TaskFolder, TestsImage, find_tasks};
pub use replayable::NotReplayable;
