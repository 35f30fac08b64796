//! The hub: one process over one store. It holds the log's key and decides nothing by itself:
//! every entry goes through the ledger's admission, which `verify` repeats.
//!
//! Internal to benchproof: this API may change in any release.

mod cells;
mod commit;
mod error;
mod gateway;
mod github;
mod graders;
mod guard;
mod keeper;
mod memory;
mod metrics;
mod objects;
mod pages;
mod problem;
mod public_copy;
mod push;
mod routes;
mod secrets;
mod server;
mod staging;
mod state;
mod volunteers;
pub mod witness;

pub use error::Error;
pub use memory::remember;
pub use server::{Options, Server, gateway_key_path, log_as_json};
