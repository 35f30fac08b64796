//! A session's namespaces: making them, entering them, and ending them.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal};

use super::PATH;
use super::isolated::{Isolated, unavailable};
use super::mounts::Steps;
use super::users::Users;
use crate::inside::record;
use crate::{Error, Result};

/// Every program here is the host's, so nothing that the task can replace ever runs with power
/// over the mounts. `setsid` gives up the user's terminal, as the first loop does any file that
/// this process inherited. Should the whole machine run out of
/// memory, the kernel takes the session's processes first.
const ENTER: &str = r#"keeper=$1 init=$2 users=$3 processes=$4; shift 4; umask 022
echo 1000 >/proc/self/oom_score_adj
for open in /proc/self/fd/*; do open=${open##*/}; ((open < 3)) || exec {open}>&-; done
while [[ $1 != -- ]]; do echo 0 >"$1" || exit; shift; done; shift
exec setsid nsenter --target "$keeper" --user --preserve-credentials \
  ${processes:+prlimit --nproc="$processes"} \
  nsenter --target "$init" --mount --pid --net --ipc --uts --user="/proc/$init/fd/$users" \
  --preserve-credentials "$@""#;

pub(super) struct Namespaces {
    /// Outside the pid namespace, and in the user namespace that owns the others.
    keeper: Isolated,
    init: Pid,
    /// The descriptor by which `init` keeps the commands' user namespace.
    inner_users: u32,
}

impl Namespaces {
    /// The steps' paths start from `folder`. It all ends if this process dies.
    pub(super) fn create(folder: &Path, users: &Users, steps: &Steps) -> Result<Self> {
        let mut keeper = Isolated::start(users, folder, &["hold"])?;
        let send = |input: &mut dyn Write| -> io::Result<()> {
            steps.iter().try_for_each(|step| record::write(input, step))?;
            record::end(input)
        };
        // If it has failed already, it says why below.
        let _ = send(&mut BufWriter::new(&mut keeper));
        let inner_users = keeper.line().strip_prefix("ready ").and_then(|it| it.parse().ok());
        match inner_users.zip(only_child(keeper.id())) {
            Some((inner_users, init)) => Ok(Self { keeper, init, inner_users }),
            None => Err(unavailable(keeper.finish().err().unwrap_or_default())),
        }
    }

    /// A command that joins `groups` and the session, then runs the arguments added to it.
    /// It and its children cannot fork once the session has `most_processes`.
    pub(super) fn entry(&self, groups: &[PathBuf], most_processes: Option<u64>) -> Command {
        let mut command = Command::new("bash");
        command.env_clear().env("PATH", PATH).current_dir("/");
        command.args(["--norc", "-p", "-c", ENTER, "benchproof"]);
        command.args([self.keeper.id(), self.init].map(|id| id.as_raw_nonzero().to_string()));
        command.arg(self.inner_users.to_string());
        command.arg(most_processes.map(|most| most.to_string()).unwrap_or_default());
        command.args(groups).arg("--");
        command
    }

    /// Prints the bytes under the host's `folder`. It is the host's program, with the right to
    /// enter folders that the task has locked.
    pub(super) fn du(&self, folder: &Path) -> Command {
        let mut command = Command::new("nsenter");
        command.env_clear().env("PATH", PATH).current_dir("/").stderr(std::process::Stdio::null());
        command.arg("--target").arg(self.keeper.id().as_raw_nonzero().to_string());
        command.args(["--user", "--preserve-credentials", "du", "-sx", "--block-size=1"]);
        command.arg(std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()));
        command
    }

    /// The session's `/`, as the host reaches it. Only its mount points are safe to follow.
    pub(super) fn root(&self) -> PathBuf {
        format!("/proc/{}/root", self.init.as_raw_nonzero()).into()
    }

    pub(super) fn check_alive(&self) -> Result<()> {
        match only_child(self.keeper.id()) {
            Some(_) => Ok(()),
            None => Err(Error::during("reach the sandbox")("its first process was killed")),
        }
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        // The kernel ends every process in a pid namespace before its first one can be reaped.
        if let Some(init) = only_child(self.keeper.id()) {
            let _ = rustix::process::kill_process(init, Signal::KILL);
        }
    }
}

fn only_child(parent: Pid) -> Option<Pid> {
    let parent = parent.as_raw_nonzero();
    let children = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).ok()?;
    Pid::from_raw(children.trim().parse().ok()?)
}
