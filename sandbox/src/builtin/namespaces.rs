//! A session's namespaces: making them, entering them, and ending them.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};

use hakoniwa::{Child, Container, Namespace, Runctl, Stdio};
use rustix::process::{Pid, Signal};

use super::{PATH, root};
use crate::error::Cause;
use crate::{Error, Kind, Result};

const ADVICE: &str = "it needs unprivileged user namespaces, bash, coreutils, tar and util-linux. \
    On Ubuntu 24.04, allow them with `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere \
    check `sysctl user.max_user_namespaces`. Or use --sandbox docker";

/// Every program before the second `setsid` is the host's, so nothing that the task can replace
/// ever runs with power over the mounts. The first `setsid` gives up the user's terminal, as
/// the first loop does any file that this process inherited. Should the whole machine run out of
/// memory, the kernel takes the session's processes first.
const ENTER: &str = r#"keeper=$1 init=$2 processes=$3; shift 3; umask 022
echo 1000 >/proc/self/oom_score_adj
for open in /proc/self/fd/*; do open=${open##*/}; ((open < 3)) || exec {open}>&-; done
while [[ $1 != -- ]]; do echo 0 >"$1" || exit; shift; done; shift
exec setsid nsenter --target "$keeper" --user --preserve-credentials \
  ${processes:+prlimit --nproc="$processes"} \
  nsenter --target "$init" --mount --pid --net --ipc --uts --user="/proc/$init/fd/9" \
  --preserve-credentials setsid "$@""#;

#[derive(Clone, Copy)]
struct Processes {
    /// Outside the pid namespace, and in the user namespace that owns the others.
    keeper: Pid,
    init: Pid,
}

pub(super) struct Namespaces {
    processes: Processes,
    /// The kernel kills the keeper when the thread that forked it ends, so it has its own.
    thread: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Namespaces {
    pub(super) fn create(root: PathBuf, memory_bytes: Option<u64>) -> Result<Self> {
        let ((report, reported), (release, released)) = (channel(), channel::<()>());
        let thread = thread::spawn(move || {
            let mut child = match fork(&root, memory_bytes) {
                Ok(child) => child,
                Err(error) => return drop(report.send(Err(error))),
            };
            let _ = report.send(await_ready(&mut child));
            // Until it is waited for, its id cannot pass to another process.
            let _ = released.recv();
            let _ = child.wait();
        });
        let processes = reported
            .recv()
            .unwrap_or_else(|lost| Err(lost.into()))
            .map_err(|source| Error::Unavailable { kind: Kind::Builtin, advice: ADVICE, source })?;
        Ok(Self { processes, thread: Some((release, thread)) })
    }

    /// A command that joins `groups` and the session, then runs the arguments added to it.
    /// It and its children cannot fork once the session has `most_processes`.
    pub(super) fn entry(&self, groups: &[PathBuf], most_processes: Option<u64>) -> Command {
        let mut command = Command::new("bash");
        command.env_clear().env("PATH", PATH).current_dir("/");
        command.args(["--norc", "-p", "-c", ENTER, "benchproof"]);
        let Processes { keeper, init } = self.processes;
        command.args([keeper, init].map(|id| id.as_raw_nonzero().to_string()));
        command.arg(most_processes.map(|most| most.to_string()).unwrap_or_default());
        command.args(groups).arg("--");
        command
    }

    /// Prints the bytes under the host's `folder`. It is the host's program, with the right to
    /// enter folders that the task has locked.
    pub(super) fn du(&self, folder: &Path) -> Command {
        let mut command = Command::new("nsenter");
        command.env_clear().env("PATH", PATH).current_dir("/").stderr(std::process::Stdio::null());
        command.arg("--target").arg(self.processes.keeper.as_raw_nonzero().to_string());
        command.args(["--user", "--preserve-credentials", "du", "-sx", "--block-size=1"]);
        command.arg(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()));
        command
    }

    /// The session's `/`, as the host reaches it. Only its mount points are safe to follow.
    pub(super) fn root(&self) -> PathBuf {
        format!("/proc/{}/root", self.processes.init.as_raw_nonzero()).into()
    }

    pub(super) fn check_alive(&self) -> Result<()> {
        match only_child(self.processes.keeper) {
            Some(_) => Ok(()),
            None => Err(Error::during("reach the sandbox")("its first process was killed")),
        }
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        // The kernel ends every process in a pid namespace before its first one can be reaped.
        if let Some(init) = only_child(self.processes.keeper) {
            let _ = rustix::process::kill_process(init, Signal::KILL);
        }
        if let Some((release, thread)) = self.thread.take() {
            drop(release);
            let _ = thread.join();
        }
    }
}

fn fork(root: &Path, memory_bytes: Option<u64>) -> Result<Child, Cause> {
    let mut container = Container::new();
    for namespace in [Namespace::Network, Namespace::Ipc, Namespace::Uts] {
        container.unshare(namespace);
    }
    container.uidmap(0).gidmap(0).hostname("sandbox").rootdir(root).runctl(Runctl::RootdirRW);
    container.devfsmount("/dev");
    root::lend(&mut container, "/sys");
    root::mount_host(&mut container, root)?;
    let host_user = if rustix::process::geteuid().is_root() { "host-is-root" } else { "" };
    let mut init = container.command("/bin/bash");
    let memory = memory_bytes.map(|bytes| bytes.to_string()).unwrap_or_default();
    init.args(["--norc", "-c", include_str!("init.sh"), "init", host_user, &memory]);
    init.env("PATH", PATH);
    Ok(init.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?)
}

fn await_ready(child: &mut Child) -> Result<Processes, Cause> {
    let mut message = String::new();
    // If it has failed already, its standard error says why.
    let _ = child.stdin.as_mut().map(|stdin| stdin.write_all(b"ready\n"));
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut message)?;
    }
    if message != "ready\n" {
        child.stderr.take().map(|mut stderr| stderr.read_to_string(&mut message)).transpose()?;
        return Err(format!("{} {}", child.wait()?.reason, message.trim()).into());
    }
    let keeper = Pid::from_raw(child.id().cast_signed());
    let Some((keeper, init)) = keeper.and_then(|keeper| Some((keeper, only_child(keeper)?))) else {
        child.kill()?;
        return Err("/proc does not list a process's children".into());
    };
    // Out of the terminal's group, so that Ctrl-C leaves the files there to be collected.
    rustix::process::setpgid(Some(keeper), Some(keeper)).map_err(io::Error::from)?;
    Ok(Processes { keeper, init })
}

fn only_child(parent: Pid) -> Option<Pid> {
    let parent = parent.as_raw_nonzero();
    let children = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).ok()?;
    Pid::from_raw(children.trim().parse().ok()?)
}
