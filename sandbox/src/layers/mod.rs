//! Taking a layer out of a session, and putting one in.

mod apply;
mod capture;
mod names;
mod scan;

pub use apply::Looks;
pub use scan::{Baseline, Difference, Scan};
#[cfg(target_os = "linux")]
pub(crate) use {apply::send_change, capture::read_change};
