//! The HTTP server (internal to benchproof).

pub mod witness;
