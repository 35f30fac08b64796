//! The hub: one process over one store. It holds the log's key and decides nothing by itself:
//! every entry goes through the ledger's admission, which `verify` repeats.
//!
//! Each layer uses only those before it: `state`, `services`, `hub`, the handlers (`handlers`
//! and `gateway`), `routes`, `connections`, `server`.
//!
//! Internal to benchproof: this API may change in any release.

pub mod backup;
mod chores;
mod clock;
mod connections;
mod error;
mod gateway;
mod handlers;
mod hub;
mod layout;
mod problem;
mod routes;
mod server;
mod services;
mod state;
mod viewer;
pub mod witness;

pub use error::Error;
pub use layout::gateway_key_path;
pub use server::{Options, Server, log_as_json};
pub use services::last_checkpoint::remember;
pub use viewer::Viewer;
