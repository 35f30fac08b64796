//! The leaderboard's web pages, rendered from a store. They load nothing from elsewhere, and never
//! read withheld content.
//!
//! Internal to benchproof: this API may change in any release.

mod board;
mod cache;
mod chart;
mod edition;
mod folder;
mod ledger;
mod listing;
mod numbers;
mod page;
mod paths;
mod picture;
mod plan;
mod reviews;
mod rewrite;
mod run;
mod runs;
mod settings;
mod site;
mod stamps;
mod terms;
mod words;

pub use edition::Edition;
pub use folder::{FolderError, Written, write_folder};
pub use ledger::agents::BUILT_IN_AGENTS;
pub use reviews::Reviews;
pub use rewrite::rewrite_sites;
pub use settings::Addresses;
pub use site::{File, Site};

/// No inline script or style, and nothing from another origin.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; \
    img-src 'self' data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'";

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
