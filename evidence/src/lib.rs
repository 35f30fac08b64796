//! Record types, scrubbing, and readers of outside formats.
//!
//! Internal to benchproof: this API may change in any release.

pub mod atif;
mod attested;
mod fraction;
pub mod gate;
mod label;
pub mod lenient;
mod plural;
pub mod records;
pub mod reported;
pub mod reports;
pub mod scrub;
pub mod settings;
pub mod task;
pub mod trial;

pub use attested::{AttestationError, Attested, Verified};
pub use fraction::{BadNumber, Fraction};
pub use label::{BadLabel, Label};
pub use plural::count;
