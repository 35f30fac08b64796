//! Isolated places to run task code (internal to benchproof).
//!
//! A [`Sandbox`] starts [`Session`]s. A session has its own files and processes, and no network
//! but loopback. What the task's code does wrong is told by an [`Output`]; an [`Error`] is the
//! fault of the environment or of the request.

mod command;
mod error;
mod image;
mod records;
mod session;
mod spec;

use std::fmt;

use benchproof_store::Files;

pub use command::{Cancel, Command, Ending, Output};
pub use error::{Error, Result};
pub use image::Image;
pub use session::{Connection, Forward, Session};
pub use spec::{Limits, Resources, Root, Spec};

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

    /// Builds the Dockerfile at the top of `context`, and calls the result `name`.
    fn build(&self, _name: &str, _context: &Files) -> Result<Image> {
        Err(Error::unsupported(self.kind(), "build an image"))
    }

    /// What all sessions share.
    fn resources(&self) -> Result<Resources>;

    /// Removes what dead processes left behind, and names each thing. Never removes an image.
    fn cleanup(&self) -> Result<Vec<String>>;
}

/// Reaches a sandbox, and removes what dead processes left in it.
pub fn open(kind: Kind) -> Result<Box<dyn Sandbox>> {
    Err(Error::unsupported(kind, "start"))
}
