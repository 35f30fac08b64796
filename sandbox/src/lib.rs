//! Isolated places to run task code (internal to benchproof).
//!
//! A [`Sandbox`] starts [`Session`]s. A session has its own files and processes, and no network
//! but loopback. What the task's code does wrong is told by an [`Output`]; an [`Error`] is the
//! fault of the environment or of the request.

#![forbid(unsafe_code)]

mod backend;
#[cfg(target_os = "linux")]
mod builtin;
mod capture;
mod command;
mod depot;
mod docker;
mod error;
mod forward;
mod image;
mod inside;
mod kubernetes;
mod layers;
mod owner;
mod records;
mod running;
mod runtime;
mod services;
mod session;
mod spec;
mod trace;
mod transfer;

use std::fmt;
use std::io::{Read, Write};
use std::sync::Arc;

use benchproof_formats::task::Build;
use benchproof_images::ShelfWriter;
use benchproof_objects::Files;
pub use command::{Cancel, Command, Ending, Output};
pub use depot::{Depot, Meter};
pub use error::{Error, Result};
pub use forward::{Connection, Forward};
pub use image::{Image, Startup};
pub use inside::Census;
pub use kubernetes::ClusterOptions;
pub use layers::{Baseline, Difference, Looks, Scan};
pub use services::{Group, Stack};
pub use session::Session;
pub use spec::{Limits, Resources, Root, Spec};
pub use trace::{Calls, MAX_TRACE_BYTES, TRACE_CUT_LINE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Builtin,
    Docker,
    Kubernetes,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Builtin => "builtin",
            Self::Docker => "docker",
            Self::Kubernetes => "kubernetes",
        })
    }
}

/// What a sandbox starts a task's files from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSource {
    Image,
    /// The host's programs, and the task's setup.sh.
    Host,
    /// An image that a log pins, if it can be had. Otherwise the host, if the task suits that.
    Either,
}

pub trait Sandbox: Send + Sync {
    fn kind(&self) -> Kind;

    fn files(&self) -> FileSource {
        FileSource::Image
    }

    /// Starts a session. Only the built-in sandbox takes a [`Root::Host`].
    fn start(&self, spec: &Spec) -> Result<Session>;

    /// What `name` stands for now, pulled if it is missing.
    fn pin(&self, _name: &str) -> Result<Image> {
        Err(Error::unsupported(self.kind(), "pin an image"))
    }

    /// What `name` stands for now, if it is here. Never pulls.
    fn find(&self, _name: &str) -> Result<Option<Image>> {
        Err(Error::unsupported(self.kind(), "look for an image"))
    }

    /// Makes sure that exactly this image is here, pulling it by digest if need be.
    fn fetch(&self, _image: &Image) -> Result<()> {
        Err(Error::unsupported(self.kind(), "fetch an image"))
    }

    /// Writes the images as one archive, which `load` and `docker load` read.
    fn save(&self, _images: &[Image], _archive: &mut dyn Write) -> Result<()> {
        Err(Error::unsupported(self.kind(), "save an image"))
    }

    /// Gives the images that the engine names, which may leave out those without a tag.
    fn load(&self, _archive: Box<dyn Read + Send>) -> Result<Vec<Image>> {
        Err(Error::unsupported(self.kind(), "load an image"))
    }

    /// Adds the image to a shelf.
    fn shelve(&self, _image: &Image, _writer: &mut ShelfWriter) -> Result<()> {
        Err(Error::unsupported(self.kind(), "store an image"))
    }

    /// What the image says to start in it.
    fn startup(&self, _image: &Image) -> Result<Startup> {
        Err(Error::unsupported(self.kind(), "look into an image"))
    }

    /// Builds a Dockerfile of `context`, and calls the result `name`.
    fn build(&self, _name: &str, _context: &Files, _how: &Build) -> Result<Image> {
        Err(Error::unsupported(self.kind(), "build an image"))
    }

    /// What all sessions share.
    fn resources(&self) -> Result<Resources>;

    /// Removes what dead processes left behind, and names each thing. Never removes an image.
    fn cleanup(&self) -> Result<Vec<String>>;
}

/// Reaches a sandbox, and removes what dead processes left in it. Only the built-in one has a
/// choice of `files`.
pub fn open(kind: Kind, depot: &Arc<Depot>, files: FileSource) -> Result<Box<dyn Sandbox>> {
    reach(kind, Arc::clone(depot), files).map(tidied)
}

/// Reaches a sandbox that has no images but an engine's own, and removes nothing.
pub fn connect(kind: Kind) -> Result<Box<dyn Sandbox>> {
    reach(kind, Arc::default(), FileSource::Either)
}

fn reach(kind: Kind, depot: Arc<Depot>, files: FileSource) -> Result<Box<dyn Sandbox>> {
    match kind {
        #[cfg(target_os = "linux")]
        Kind::Builtin => Ok(Box::new(builtin::Builtin { depot, files })),
        #[cfg(not(target_os = "linux"))]
        Kind::Builtin => Err(Error::unsupported(kind, "run outside Linux: use --sandbox docker")),
        _ if files == FileSource::Host => Err(Error::unsupported(kind, "run the host's programs")),
        Kind::Docker => Ok(Box::new(docker::Engine::connect(depot)?)),
        Kind::Kubernetes => Ok(Box::new(kubernetes::Cluster::connect(&ClusterOptions::default())?)),
    }
}

/// Whether the user has named a Docker engine, or one answers at the usual socket.
pub fn has_engine() -> bool {
    docker::is_named() || docker::Engine::connect(Arc::default()).is_ok()
}

/// Like [`open`], with Kubernetes's own options.
pub fn open_cluster(options: &ClusterOptions) -> Result<Box<dyn Sandbox>> {
    Ok(tidied(Box::new(kubernetes::Cluster::connect(options)?)))
}

fn tidied(sandbox: Box<dyn Sandbox>) -> Box<dyn Sandbox> {
    // A leftover that will not go must not stop new work. The `cleanup` command reports it.
    let _ = sandbox.cleanup();
    sandbox
}
