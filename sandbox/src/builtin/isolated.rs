//! The helper on the host's side, as root of a user namespace of its own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::Pid;

use super::users::Users;
use crate::error::Cause;
use crate::inside::PROGRAM;
use crate::{Error, Kind, Result};

const ADVICE: &str = "it needs unprivileged user namespaces, bash, coreutils and util-linux, and for an \
    image Linux 5.11 and a TMPDIR that is no overlay itself. On Ubuntu 24.04, allow those namespaces with \
    `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere check \
    `sysctl user.max_user_namespaces`. Or use --sandbox docker";

pub(super) fn unavailable(cause: impl Into<Cause>) -> Error {
    Error::Unavailable { kind: Kind::Builtin, advice: ADVICE, source: cause.into() }
}

/// Writing to it is its input. Dropping it ends that, and waits for it.
pub(super) struct Isolated(Child);

impl Isolated {
    pub(super) fn start(users: &Users, folder: &Path, job: &[&str]) -> Result<Self> {
        let spawn = || {
            let mut program = File::from(memfd_create("benchproof", MemfdFlags::CLOEXEC)?);
            program.write_all(PROGRAM)?;
            let mut command = Command::new(format!("/proc/self/fd/{}", program.as_raw_fd()));
            // Out of the terminal's group, so that Ctrl-C leaves the files there to be collected.
            command.arg("isolate").args(job).env_clear().current_dir(folder).process_group(0);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
        };
        let mut started = Self(spawn().map_err(unavailable)?);
        if started.line() != "unshared" {
            return Err(unavailable(started.finish().err().unwrap_or_default()));
        }
        users.give_to(started.id()).and_then(|()| started.write_all(b"\n")).map_err(unavailable)?;
        Ok(started)
    }

    pub(super) fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// Empty if it has ended.
    pub(super) fn line(&mut self) -> String {
        let said =
            self.0.stdout.as_mut().and_then(|it| BufReader::with_capacity(1, it).lines().next());
        said.and_then(io::Result::ok).unwrap_or_default()
    }

    /// The error is what it complained of.
    pub(super) fn finish(mut self) -> Result<(), String> {
        let mut said = String::new();
        self.0.stdin.take();
        let _ = self.0.stderr.take().map(|mut errors| errors.read_to_string(&mut said));
        match self.0.wait() {
            Ok(status) if status.success() && said.is_empty() => Ok(()),
            ended => Err(Some(said.trim().to_owned())
                .filter(|it| !it.is_empty())
                .unwrap_or(format!("{ended:?}"))),
        }
    }
}

impl Write for Isolated {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Isolated {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}
