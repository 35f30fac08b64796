//! The leaderboard's web pages, rendered from a store. They load nothing from elsewhere, and never
//! read withheld content.
//!
//! Internal to benchproof: this API may change in any release.

mod board;
mod cache;
mod cells;
mod chart;
mod diff;
mod edition;
mod evidence;
mod folder;
mod listing;
mod log;
mod page;
mod paths;
mod rewrite;
mod row;
mod site;
mod submission;
mod trajectory;
mod trial;
mod volunteers;
mod words;

pub use edition::Edition;
pub use folder::{FolderError, Written, write_folder};
pub use rewrite::rewrite_sites;
pub use site::{File, Site};

/// Nothing inline, and nothing from another origin.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; \
    img-src 'self'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the log")]
    Log(#[from] benchproof_archive::ArchiveError),
    #[error("cannot read the store")]
    Store(#[from] benchproof_objects::Error),
    #[error("cannot render a page")]
    Render(#[from] askama::Error),
}

type Result<T> = std::result::Result<T, Error>;
