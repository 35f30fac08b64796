//! The offline audit of a benchproof log, and the public copy that it reads.

pub mod copy;
mod error;

pub use error::{Error, Flaw, Result};
