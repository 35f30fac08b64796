//! Copies over HTTP and S3, and the hub's client (internal to benchproof).

pub mod hub;
pub mod mirror;
mod tls;
pub mod witness;

pub use tls::install_tls;
