//! Record types, scrubbing, and readers of outside formats.
//!
//! Internal to benchproof: this API may change in any release.

mod attested;
mod fraction;
mod label;
pub mod records;
pub mod reports;
pub mod task;

pub use attested::{AttestationError, Attested, Verified};
pub use fraction::{BadNumber, Fraction};
pub use label::{BadLabel, Label};
