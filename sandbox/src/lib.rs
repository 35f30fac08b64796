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

use benchproof_formats::task::Build;
use benchproof_objects::Files;
pub use command::{Cancel, Command, Ending, Output};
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

pub trait Sandbox: Send + Sync {
    fn kind(&self) -> Kind;

    /// Starts a session. The built-in sandbox takes a [`Root::Host`], the others a [`Root::Image`].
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

/// Reaches a sandbox, and removes what dead processes left in it.
pub fn open(kind: Kind) -> Result<Box<dyn Sandbox>> {
    connect(kind).map(tidied)
}

/// Reaches a sandbox, and removes nothing.
pub fn connect(kind: Kind) -> Result<Box<dyn Sandbox>> {
    match kind {
        #[cfg(target_os = "linux")]
        Kind::Builtin => Ok(Box::new(builtin::Builtin)),
        #[cfg(not(target_os = "linux"))]
        Kind::Builtin => Err(Error::unsupported(kind, "run outside Linux: use --sandbox docker")),
        Kind::Docker => Ok(Box::new(docker::Engine::connect()?)),
        Kind::Kubernetes => Ok(Box::new(kubernetes::Cluster::connect(&ClusterOptions::default())?)),
    }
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
