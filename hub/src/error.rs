use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use benchproof_archive::ArchiveError;
use benchproof_archive::publish::PublishError;

/// Why a hub does not start, or has stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("another hub is serving the store {}", store.display())]
    AlreadyServed { store: PathBuf },
    #[error(
        "this log does not extend the checkpoint in {place}, so it may be an old backup; \
         signing anything would fork the log"
    )]
    Behind { place: String, source: Box<dyn std::error::Error + Send + Sync> },
    #[error(
        "the clock seems to have leapt ahead by {}, and a log's time can never go back; \
         if the clock is right, start the hub with --accept-clock",
        roughly(*seconds)
    )]
    ClockLeapt { seconds: u64 },
    #[error(
        "{} is damaged; if the clock is right, start the hub with --accept-clock",
        path.display()
    )]
    ClockNote { path: PathBuf, source: serde_json::Error },
    #[error("the key {} does not hold the roles gateway and volunteer", path.display())]
    GatewayUngranted { path: PathBuf },
    #[error("{text:?} is not an http or https address")]
    BadUrl { text: String },
    #[error("cannot use the public copy at {place}")]
    Target { place: String, source: PublishError },
    #[error("cannot listen on {address}")]
    Listen { address: SocketAddr, source: io::Error },
    #[error("cannot run the server")]
    Runtime(#[source] io::Error),
    #[error("cannot {action} {}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Mirror(#[from] benchproof_archive::mirror::Error),
    #[error(transparent)]
    Site(#[from] benchproof_site::FolderError),
    #[error(transparent)]
    Signer(#[from] benchproof_signer::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

fn roughly(seconds: u64) -> String {
    match (seconds + 30) / 60 {
        minutes @ ..120 => format!("{minutes} minutes"),
        minutes @ ..2880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    }
}

pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
