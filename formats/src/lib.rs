//! Other tools' files: task folders, trials, trajectories, tables and settings. Also scrubbing.
//!
//! Internal to benchproof: this API may change in any release.

pub mod atif;
mod bulk;
pub mod calls;
pub mod layer;
pub mod lenient;
pub mod names;
mod plural;
pub mod reported;
mod run_files;
pub mod scrub;
pub mod settings;
pub mod task;
mod text;
mod time;
pub mod trial;

pub use bulk::{Bulk, Contents, StreamWriter};
pub use plural::count;
pub use run_files::{RunFiles, ScrubError, is_patch};
pub use text::NotText;
pub use time::timestamp;
