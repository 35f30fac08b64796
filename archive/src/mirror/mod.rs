//! Public copies in a folder, on a web server or in an S3 bucket. None of them is trusted.

mod as_store;
mod clone;
mod download;
mod error;
mod http;
mod objects;
mod pull;
mod s3;
mod upstream;

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use benchproof_store::Store;
use benchproof_verifier::{ReadFiles, copy};
pub use clone::{CloneError, NewClone};
pub use download::{Progress, download_copy};
pub use error::{Error, Result};
pub use objects::MirroredObjects;
pub use pull::{Pull, Pulled};
pub use upstream::Upstream;
use url::Url;

use crate::publish::{LockedFolder, WriteFiles};

/// Where a public copy lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Folder(PathBuf),
    /// Its path ends with `/`.
    Http(Url),
    S3 {
        bucket: String,
        prefix: String,
    },
}

impl FromStr for Location {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refused = |reason| Error::BadLocation { reason };
        let Some((_, after_scheme)) = text.split_once("://") else {
            return if text.is_empty() {
                Err(refused("it is empty"))
            } else {
                Ok(Self::Folder(text.into()))
            };
        };
        let mut url = Url::parse(text).map_err(|_| refused("it is not a valid URL"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refused("a public copy takes no user name or password"));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(refused("it names a folder, so has no `?` or `#`"));
        }
        match url.scheme() {
            "file" => url.to_file_path().map(Self::Folder).map_err(|()| refused("it is not local")),
            "http" | "https" => {
                url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
                Ok(Self::Http(url))
            }
            "s3" if url.has_host() => {
                let (bucket, prefix) = after_scheme.split_once('/').unwrap_or((after_scheme, ""));
                Ok(Self::S3 { bucket: bucket.into(), prefix: prefix.trim_matches('/').into() })
            }
            _ => Err(refused("give a folder, http(s)://HOST/PATH or s3://BUCKET/PATH")),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Http(url) => url.fmt(f),
            Self::S3 { bucket, prefix } => write!(f, "s3://{bucket}/{prefix}"),
        }
    }
}

impl Location {
    /// The store that lies there, if it is one and not a public copy.
    pub fn as_store(&self) -> Option<Store> {
        if let Self::Folder(path) = self { Store::open(path).ok() } else { None }
    }

    /// Nothing is fetched yet.
    pub fn open(&self) -> Result<Mirror> {
        let transport: Arc<dyn Transport> = match self {
            Self::Folder(path) => Arc::new(path.clone()),
            Self::Http(url) => Arc::new(http::Http::new(url.clone())?),
            Self::S3 { bucket, prefix } => Arc::new(s3::Bucket::for_reading(bucket, prefix)?),
        };
        Ok(Mirror { transport })
    }

    pub fn open_for_publishing(&self) -> Result<Box<dyn WriteFiles>> {
        match self {
            Self::Folder(path) => Ok(Box::new(LockedFolder::create(path)?)),
            Self::Http(_) => Err(Error::ReadOnly),
            Self::S3 { bucket, prefix } => Ok(Box::new(s3::Bucket::for_writing(bucket, prefix)?)),
        }
    }
}

trait Transport: Send + Sync {
    /// A file from the start of `range` on, or `None` if it is not there. It may go on past the
    /// range's end. With no range, it is the whole file.
    fn open(&self, path: &str, range: Option<Range<u64>>) -> io::Result<Option<Box<dyn Read>>>;

    fn read_at_most(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let Some(file) = self.open(path, None)? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }
}

impl Transport for PathBuf {
    fn open(&self, path: &str, range: Option<Range<u64>>) -> io::Result<Option<Box<dyn Read>>> {
        let path = self.join(path);
        if !path.is_file() {
            return Ok(None);
        }
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(range.map_or(0, |range| range.start)))?;
        Ok(Some(Box::new(file)))
    }
}

/// The kind tells a fault of the network or the server from one of the data.
fn network_error(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> io::Error {
    io::Error::new(io::ErrorKind::NetworkUnreachable, error)
}

/// A public copy that is open for reading.
#[derive(Clone)]
pub struct Mirror {
    transport: Arc<dyn Transport>,
}

impl ReadFiles for Mirror {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.transport.read_at_most(path, limit)
    }
}

/// For a few large files, of which most commands need none.
impl ReadFiles for Location {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.open().map_err(io::Error::other)?.read(path, limit)
    }
}

impl Mirror {
    /// A publisher deletes some files once its checkpoint is in place, so `work` starts again if
    /// it fails while the checkpoint has moved.
    fn at_rest<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        const TRIES: usize = 5;
        let checkpoint = || copy::read_checkpoint(self).ok();
        for _ in 1..TRIES {
            let before = checkpoint();
            match work() {
                Err(Error::Copy(_)) if before.is_some() && checkpoint() != before => {}
                outcome => return outcome,
            }
        }
        work()
    }
}
