//! The hub's wire types, and a blocking client that trusts nothing but the pinned log key.

mod address;
mod batch;
mod client;
mod error;
mod objects;
mod outbox;
mod push;
mod receipts;
mod replica;
mod signed;
pub mod wire;

pub use client::Client;
pub use error::{HubError, Result};
pub use outbox::{Outbox, Outgoing, Sent};
pub use receipts::OutboxWarning;
pub use signed::{RequestSignature, SignedRequest};
