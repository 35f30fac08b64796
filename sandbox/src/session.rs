use std::io::{Read, Write};

use benchproof_store::{Entry, Files, FilesLimit};

use crate::{Command, Error, Kind, Limits, Output, Result};

/// One running sandbox. It may be used from several threads. Dropping it ends its processes and
/// removes its files.
pub struct Session {
    kind: Kind,
    enforced: Limits,
}

/// A connection that a process in the sandbox made to a forwarded port.
pub struct Connection {
    pub reader: Box<dyn Read + Send>,
    /// Dropping it closes this direction.
    pub writer: Box<dyn Write + Send>,
}

/// Forwarding lasts until this is dropped, or the session's processes are stopped.
pub struct Forward {
    port: u16,
}

impl Forward {
    /// The port on the sandbox's 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Session {
    /// The limits that are really in force: one that could not be enforced is `None`.
    pub fn enforced(&self) -> Limits {
        self.enforced
    }

    /// Runs a command to its end.
    pub fn exec(&self, command: &Command) -> Result<Output> {
        Err(Error::unsupported(self.kind, format!("run {:?}", command.argv)))
    }

    /// Kills every process that commands left running, and keeps the files.
    pub fn stop_processes(&self) -> Result<()> {
        Err(Error::unsupported(self.kind, "stop processes"))
    }

    /// Puts `files` under the absolute `folder` (which may be `/`), for the session's user.
    /// Missing folders are made, and files that exist are replaced.
    pub fn copy_in(&self, folder: &str, _files: &Files) -> Result<()> {
        Err(Error::unsupported(self.kind, format!("write {folder}")))
    }

    /// What lies under a folder, or `None` if `path` is not one. Symlinks are not followed.
    pub fn copy_out(&self, path: &str, _limit: FilesLimit) -> Result<Option<Files>> {
        Err(Error::unsupported(self.kind, format!("read {path}")))
    }

    /// Whatever is at `path`, under its own last name; empty if there is nothing.
    pub fn copy_out_named(&self, path: &str, _limit: FilesLimit) -> Result<Files> {
        Err(Error::unsupported(self.kind, format!("read {path}")))
    }

    /// A regular file's bytes, or `None` if `path` is not one.
    pub fn read_file(&self, path: &str, max_bytes: u64) -> Result<Option<bytes::Bytes>> {
        let found =
            self.copy_out_named(path, FilesLimit { bytes: max_bytes, ..FilesLimit::default() })?;
        Ok(match found.iter().next() {
            Some((_, Entry::File { bytes, .. })) => Some(bytes.clone()),
            _ => None,
        })
    }

    /// Listens on a free loopback port inside, and calls `serve` on a thread of its own for each
    /// connection.
    pub fn forward(&self, _serve: impl Fn(Connection) + Send + Sync + 'static) -> Result<Forward> {
        Err(Error::unsupported(self.kind, "forward a port"))
    }
}
