use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bytes::Bytes;

/// Set it to stop a command.
pub type Cancel = Arc<AtomicBool>;
pub(crate) type Watcher = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// A program to run in a session. It has no `Debug`, as its variables may hold credentials.
#[derive(Clone)]
pub struct Command {
    pub(crate) argv: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) user: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(crate) stdin: Bytes,
    pub(crate) timeout: Option<Duration>,
    pub(crate) output_limit: usize,
    pub(crate) cancel: Option<Cancel>,
    pub(crate) on_stdout: Option<Watcher>,
    pub(crate) on_stderr: Option<Watcher>,
    pub(crate) winds_down: bool,
    pub(crate) aside: bool,
    pub(crate) housekeeping: bool,
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            env: BTreeMap::new(),
            user: None,
            cwd: None,
            stdin: Bytes::new(),
            timeout: None,
            output_limit: 16 << 20,
            cancel: None,
            on_stdout: None,
            on_stderr: None,
            winds_down: false,
            aside: false,
            housekeeping: false,
        }
    }

    /// `bash -c script`.
    pub fn bash(script: &str) -> Self {
        Self::new(["bash", "-c", script])
    }

    /// The value never shows in a process's arguments, or in a container's configuration.
    pub fn env(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    pub fn user(self, user: impl Into<String>) -> Self {
        Self { user: Some(user.into()), ..self }
    }

    pub fn cwd(self, folder: impl Into<String>) -> Self {
        Self { cwd: Some(folder.into()), ..self }
    }

    /// Standard input is these bytes, then its end. By default it is empty.
    pub fn stdin(self, bytes: impl Into<Bytes>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    /// At the limit, every process in the session is killed. The files stay.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Once the flag is set, the command is stopped as at its time limit.
    pub fn cancel(self, flag: &Cancel) -> Self {
        Self { cancel: Some(flag.clone()), ..self }
    }

    /// Bytes kept of each stream, 16 MiB by default. Past that, its start and its end are kept.
    pub fn output_limit(self, bytes: usize) -> Self {
        Self { output_limit: bytes, ..self }
    }

    /// Is given all of standard output as it arrives, whatever the limit.
    pub fn on_stdout(self, watcher: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        Self { on_stdout: Some(Arc::new(watcher)), ..self }
    }

    /// If it has to be stopped, that is done as by [`Session::wind_down`](crate::Session::wind_down).
    pub fn winding_down(self) -> Self {
        Self { winds_down: true, ..self }
    }

    /// For a chore beside the main command: stopping it kills only its own process group.
    pub fn aside(self) -> Self {
        Self { aside: true, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// As a shell gives it: 128 + n after signal n, and 127 if there is no such program.
    Exited(i32),
    TimedOut,
    Cancelled,
}

#[derive(Clone, Debug)]
pub struct Output {
    pub ending: Ending,
    /// One of the session's processes was killed at the memory limit while this ran.
    pub out_of_memory: bool,
    /// All of them were killed at the storage limit while this ran.
    pub out_of_storage: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The middle of a stream was dropped.
    pub truncated: bool,
    pub elapsed: Duration,
    /// What was running when it was wound down.
    pub census: Option<crate::Census>,
}

impl Output {
    pub fn success(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}
