//! Replays evidence, grades it, and raises flags.
//!
//! Internal to benchproof: this API may change in any release.

mod error;
pub mod flags;
pub mod gate;
mod gated;
mod inputs;
mod intake;
mod judge;
mod record;
mod replay;

pub use error::Error;
pub use inputs::Inputs;
pub use intake::{Candidate, Roots};
pub use judge::judge;
pub use replay::{Replayed, replay};
