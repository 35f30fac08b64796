//! Container images as objects, with their files shared (internal to benchproof).
//!
//! A task's record pins the SHA-256 of an image's configuration, and that pins each layer's tar.
//! So an image needs no signature of its own, and may come from anywhere.

mod archive;
mod config;
mod copying;
mod joining;
mod members;
mod recipe;
mod secrets;
mod shelf;
mod splitting;
mod upkeep;

use std::io;

pub use archive::Named;
pub use config::{Config, Digest};
pub use copying::{FOLDER, MAX_FILE_BYTES, Progress};
pub use members::{MAX_LAYER_BYTES, Member};
pub use recipe::Recipe;
pub use shelf::Shelf;
pub use splitting::ShelfWriter;
pub use upkeep::Stats;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{what} is not valid: {reason}")]
    Invalid { what: String, reason: String },
    #[error("{0} is not there")]
    Missing(String),
    #[error("cannot {action}")]
    Io { action: String, source: io::Error },
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

impl Error {
    fn invalid(what: impl ToString, reason: impl ToString) -> Self {
        Self::Invalid { what: what.to_string(), reason: format!("{:.300}", reason.to_string()) }
    }

    /// For `map_err`. An error of this crate that has passed through a reader comes out again.
    fn during(action: impl ToString) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            error
                .downcast()
                .unwrap_or_else(|source| Self::Io { action: action.to_string(), source })
        }
    }
}
