//! The little that differs between sandboxes once a session is up.

use std::io::Write;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use benchproof_objects::{Files, FilesLimit};
use bytes::Bytes;

use crate::{Result, transfer};

/// Process 1 of a container. It cannot be killed from inside, and with SIGCHLD ignored the
/// kernel reaps orphans for it, so it never has to fork.
pub(crate) const IDLE: &str = "trap '' CHLD; exec sleep 2147483647";

/// The exit code after SIGKILL.
pub(crate) const KILLED: i32 = 137;

pub(crate) struct Launch<'a> {
    pub(crate) argv: Vec<String>,
    /// `None` is the session's own.
    pub(crate) user: Option<&'a str>,
    /// Ours and not the task's, so it should run even when the limits are used up.
    pub(crate) housekeeping: bool,
    /// It will be sent input that it need not read, and then the end of input.
    pub(crate) is_fed: bool,
}

pub(crate) enum Event {
    Stdout(Bytes),
    Stderr(Bytes),
    /// Always the last.
    Exit(Result<i32>),
}

/// Bounded, so that a fast writer waits for its reader.
pub(crate) fn event_channel() -> (SyncSender<Event>, Receiver<Event>) {
    sync_channel(64)
}

pub(crate) struct Process {
    /// Dropping it ends the process's input.
    pub(crate) stdin: Box<dyn Write + Send>,
    pub(crate) events: Receiver<Event>,
}

pub(crate) trait Backend: Send + Sync {
    /// Starts a process as the leader of a new process group.
    fn spawn(&self, launch: &Launch) -> Result<Process>;

    /// If not, the helper is there, and takes the place of our scripts.
    fn has_shell(&self) -> bool {
        true
    }

    /// How many times the memory limit has killed a process so far.
    fn memory_kills(&self) -> Result<u64>;

    /// How many times the storage limit has killed every process so far.
    fn storage_kills(&self) -> u64 {
        0
    }

    /// Ends every process from outside, for when nothing can be run inside.
    fn restart(&self) -> Option<Result<()>> {
        None
    }

    /// Puts files under `/`, for root.
    fn put(&self, files: &Files) -> Result<()> {
        transfer::put_through_exec(self, files)
    }

    /// What is at `folder/name`, under `name`.
    fn get(&self, folder: &str, name: &str, limit: FilesLimit) -> Result<Files> {
        transfer::get_through_exec(self, folder, name, limit)
    }
}

/// Reads a control group's `memory.events` or `memory.oom_control`.
pub(crate) fn count_of_memory_kills(counters: &str) -> u64 {
    counters.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok()).unwrap_or(0)
}
