//! Takes in tasks, replays evidence, grades it, and raises flags.
//!
//! Internal to benchproof: this API may change in any release.

mod error;
pub mod flags;
pub mod gate;
pub mod grading;
mod images;
mod inputs;
pub mod intake;
mod judge;
mod record;
mod reference;
mod replay;
mod reports;
mod restore;
mod sandboxes;
pub mod score_files;
mod shadows;
mod signing;
mod test_run;
pub mod workspaces;

pub use error::Error;
pub use images::{ImagesError, Pinned, images_of, save_images, share_images, unpinned_images};
pub use inputs::Inputs;
pub use judge::judge;
pub use replay::replay;
pub use sandboxes::Sandboxes;
pub use test_run::Replayed;
