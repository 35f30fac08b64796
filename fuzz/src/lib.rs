//! What must hold of each reader, whatever its input. A check panics if it does not, and returns
//! whether the reader accepted the input.
//!
//! The fuzz targets and the property tests in `cli/tests/suite/readers.rs` share these checks.

pub mod containers;
pub mod formats;
#[cfg(feature = "engines")]
pub mod gate;
#[cfg(feature = "engines")]
pub mod proxy;
pub mod signer;
pub mod store;
