//! Both sides of c2sp.org/tlog-witness: asking for cosignatures, and giving them.

mod asking;
mod cosigning;
mod request;

pub use asking::{NotCosigned, Reason, collect};
pub use cosigning::{Refusal, Witness, origin_hash};
pub use request::Request;
