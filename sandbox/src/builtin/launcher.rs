//! The thread that starts a session's commands.
//!
//! A seccomp filter and a session keyring belong to a thread, and pass to the processes that it
//! starts. So one thread takes them on, and the rest of this program goes without.

use std::io;
use std::process::{Child, Command};
use std::sync::mpsc::{Sender, channel};
use std::thread;

use keyutils::Keyring;

use super::filter;
use crate::error::Cause;
use crate::{Error, Kind, Result};

const ADVICE: &str =
    "it needs seccomp filters, on x86-64, ARM64 or RISC-V. Or use --sandbox docker";

pub(super) struct Launcher {
    requests: Sender<(Command, Sender<io::Result<Child>>)>,
}

impl Launcher {
    pub(super) fn new(storage_bytes: Option<u64>) -> Result<Self> {
        let ((requests, received), (report, reported)) = (channel(), channel());
        let launcher = Self { requests };
        thread::spawn(move || {
            let _ = report.send(join_new_keyring().and_then(|()| filter::apply(storage_bytes)));
            for (mut command, reply) in received {
                let _ = reply.send(Command::spawn(&mut command));
            }
        });
        reported
            .recv()
            .unwrap_or_else(|lost| Err(lost.into()))
            .map_err(|source| Error::Unavailable { kind: Kind::Builtin, advice: ADVICE, source })?;
        Ok(launcher)
    }

    pub(super) fn spawn(&self, command: Command) -> io::Result<Child> {
        let (reply, replied) = channel();
        // If the thread is gone, so is `reply`, which ends the wait.
        let _ = self.requests.send((command, reply));
        replied.recv().map_err(io::Error::other)?
    }
}

/// The filter denies the calls on keys, but the kernel also looks keys up on a process's behalf.
fn join_new_keyring() -> Result<(), Cause> {
    match Keyring::join_anonymous_session() {
        // This kernel, or the container around us, has no keyrings to offer.
        Err(error) if [libc::ENOSYS, libc::EPERM].contains(&error.0) => Ok(()),
        joined => joined.map(drop).map_err(|error| format!("no new keyring: {error}").into()),
    }
}
