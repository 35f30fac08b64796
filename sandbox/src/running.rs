//! One command, from its start to its end, in any sandbox.

use std::io::{self, Read, Write};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes};

use crate::backend::{Backend, Event, Launch};
use crate::capture::Capture;
use crate::command::Watcher;
use crate::{Command, Ending, Error, Output, Result, inside};

/// Reads the variables from standard input, where neither `ps` nor the engine sees them, and
/// prints its process id, which shows that it started and lets its group be stopped.
const LAUNCHER: &str = r#"echo "started $$"
while IFS= read -r -d '' benchproof_variable && [[ $benchproof_variable ]]; do
  export "$benchproof_variable" || exit 126
done
[[ $1 ]] || exec </dev/null
[[ -z $2 ]] || cd -- "$2" || exit 126
shift 2
exec -- "$@""#;

/// A signal is only sent by `kill`, so this repeats it until nothing is left to receive it.
const KILL: &str = r#"for ((i = 0; i < 100; i++)); do
  kill -KILL -- "$1" 2>/dev/null || break
  read -r -t 0.02
done
exit 0"#;

pub(crate) const ROOT: &str = "0";
const START_LIMIT: Duration = Duration::from_secs(120);
const STOP_LIMIT: Duration = Duration::from_secs(30);
const CANCEL_POLL: Duration = Duration::from_millis(25);
const MESSAGE_BYTES: usize = 4096;

pub(crate) type Stdin = Box<dyn Write + Send>;

/// A started command. Reading it gives its standard output.
pub(crate) struct Running {
    pub(crate) group: u32,
    events: Receiver<Event>,
    unread: Bytes,
    pub(crate) stderr: Capture,
    on_stderr: Option<Watcher>,
    pub(crate) exit: Option<i32>,
    /// How long a read may wait.
    pub(crate) patience: Duration,
}

impl Running {
    /// With `interactive`, standard input stays the caller's to write and to close.
    pub(crate) fn start<B: Backend + ?Sized>(
        backend: &B,
        command: &Command,
        interactive: bool,
    ) -> Result<(Self, Stdin)> {
        let started = Self::launch(backend, command, interactive, backend.has_shell());
        // The task may have removed or broken bash, which the helper can do without.
        let is_helpers = command.argv.first().is_some_and(|program| program == inside::HELPER);
        match started {
            Err(error) if is_helpers && backend.has_shell() => {
                Self::launch(backend, command, interactive, false).or(Err(error))
            }
            started => started,
        }
    }

    fn launch<B: Backend + ?Sized>(
        backend: &B,
        command: &Command,
        interactive: bool,
        with_shell: bool,
    ) -> Result<(Self, Stdin)> {
        let variables = encode_variables(command)?;
        let reads_input = if interactive || !command.stdin.is_empty() { "yes" } else { "" };
        let cwd = command.cwd.as_deref().unwrap_or_default();
        let launcher = match with_shell {
            true => bash(LAUNCHER, &[reads_input, cwd]),
            false => inside::command(["launch", reads_input, cwd]).argv,
        };
        let argv = [launcher, command.argv.clone()].concat();
        let launch = Launch {
            argv,
            user: command.user.as_deref(),
            housekeeping: command.housekeeping,
            is_fed: !interactive && !command.stdin.is_empty(),
        };
        let mut process = backend.spawn(&launch)?;
        let mut running = Self {
            group: 0,
            events: process.events,
            unread: Bytes::new(),
            stderr: Capture::new(command.output_limit),
            on_stderr: command.on_stderr.clone(),
            exit: None,
            patience: START_LIMIT,
        };
        let started = running.read_group().and_then(|()| {
            process.stdin.write_all(&variables)?;
            process.stdin.flush()
        });
        let program = command.argv.first().map_or("", String::as_str);
        started.map_err(Error::during(format!("start {program} in the sandbox")))?;
        Ok((running, process.stdin))
    }

    fn read_group(&mut self) -> io::Result<()> {
        let line = self.read_line()?;
        self.group =
            line.strip_prefix("started ").and_then(|id| id.parse().ok()).ok_or_else(|| {
                io::Error::other(format!("{line} {}", self.stderr.text()).trim().to_owned())
            })?;
        Ok(())
    }

    pub(crate) fn read_line(&mut self) -> io::Result<String> {
        let (mut line, mut byte) = (Vec::new(), [0]);
        while line.len() < MESSAGE_BYTES && self.read(&mut byte)? == 1 && byte != *b"\n" {
            line.extend(byte);
        }
        Ok(String::from_utf8_lossy(&line).into_owned())
    }

    /// Takes in one event, unless none comes in time.
    fn advance(&mut self, limit: Duration) -> Result<bool> {
        match self.events.recv_timeout(limit) {
            Ok(Event::Stdout(bytes)) => self.unread = bytes,
            Ok(Event::Stderr(bytes)) => {
                self.on_stderr.iter().for_each(|watcher| watcher(&bytes));
                self.stderr.push(&bytes);
            }
            Ok(Event::Exit(code)) => self.exit = Some(code?),
            Err(RecvTimeoutError::Timeout) => return Ok(false),
            Err(lost) => return Err(Error::during("follow a command")(lost)),
        }
        Ok(true)
    }

    /// Passes output on until the command ends, or `interrupt` gives a reason to stop waiting.
    fn follow(
        &mut self,
        mut stdout: impl FnMut(&[u8]),
        interrupt: impl Fn() -> Option<Ending>,
    ) -> Result<Ending> {
        loop {
            if !self.unread.is_empty() {
                stdout(&std::mem::take(&mut self.unread));
            }
            if let Some(ending) = self.exit.map(Ending::Exited).or_else(&interrupt) {
                return Ok(ending);
            }
            self.advance(CANCEL_POLL)?;
        }
    }
}

impl Read for Running {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && self.exit.is_none() {
            if !self.advance(self.patience).map_err(io::Error::other)? {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
        (&mut self.unread).reader().read(buffer)
    }
}

fn encode_variables(command: &Command) -> Result<Vec<u8>> {
    let refuse =
        |what, value: &str, reason| Error::BadRequest { what, value: value.into(), reason };
    if command.argv.is_empty() {
        return Err(refuse("the command", "", "it names no program"));
    }
    if let Some(argument) = command.argv.iter().chain(&command.cwd).find(|it| it.contains('\0')) {
        return Err(refuse("the argument", argument, "it holds a NUL byte"));
    }
    let mut encoded = String::new();
    for (name, value) in &command.env {
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        if !is_name {
            return Err(refuse("the variable", name, "a name is letters, digits and `_`"));
        }
        if value.contains('\0') {
            return Err(refuse("the variable", name, "its value holds a NUL byte"));
        }
        encoded.push_str(&format!("{name}={value}\0"));
    }
    encoded.push('\0');
    Ok(encoded.into_bytes())
}

fn past(deadline: Instant) -> Option<Ending> {
    (Instant::now() >= deadline).then_some(Ending::TimedOut)
}

/// Runs a command to its end. Whether a limit killed it is left for the caller to fill in.
pub(crate) fn run<B: Backend + ?Sized>(backend: &B, command: &Command) -> Result<Output> {
    let (mut running, mut stdin) = Running::start(backend, command, false)?;
    let started = Instant::now();
    let _kept_open = if command.stdin.is_empty() {
        Some(stdin)
    } else {
        let bytes = command.stdin.clone();
        // A command need not read its input, so a failed write is not an error.
        thread::spawn(move || stdin.write_all(&bytes).and_then(|()| stdin.flush()));
        None
    };
    let mut stdout = Capture::new(command.output_limit);
    let mut keep = |bytes: &[u8]| {
        stdout.push(bytes);
        command.on_stdout.iter().for_each(|watcher| watcher(bytes));
    };
    let deadline = command.timeout.and_then(|limit| started.checked_add(limit));
    let ending = running.follow(&mut keep, || {
        let cancelled = command.cancel.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed));
        cancelled.then_some(Ending::Cancelled).or_else(|| past(deadline?))
    })?;
    let elapsed = started.elapsed();
    let mut census = None;
    if running.exit.is_none() {
        let group = running.group;
        // Output is drained meanwhile: an engine may serve nothing while a stream is stuck.
        thread::scope(|scope| {
            let stopping = scope.spawn(|| {
                census =
                    command.winds_down.then(|| inside::take_census(backend, true).ok()).flatten();
                census.iter_mut().for_each(|census| census.leader = Some(group));
                if command.aside { kill_group(backend, group) } else { kill_all(backend) }
            });
            let deadline = Instant::now() + STOP_LIMIT;
            // How a killed command ends says nothing more.
            let _ = running.follow(&mut keep, || past(deadline));
            stopping.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
    }
    Ok(Output {
        ending,
        out_of_memory: false,
        out_of_storage: false,
        truncated: stdout.truncated || running.stderr.truncated,
        stdout: stdout.into_bytes(),
        stderr: running.stderr.into_bytes(),
        elapsed,
        census,
    })
}

/// Runs a script of ours without the start-up files and functions that an image may set.
pub(crate) fn bash(script: &str, arguments: &[&str]) -> Vec<String> {
    let shell = ["bash", "--norc", "-p", "-c", script, "benchproof"];
    shell.iter().chain(arguments).map(|word| word.to_string()).collect()
}

/// A script of ours, run as root.
pub(crate) fn housekeeping(script: &str, arguments: &[&str]) -> Command {
    as_housekeeping(Command::new(bash(script, arguments)))
}

pub(crate) fn as_housekeeping(command: Command) -> Command {
    Command {
        housekeeping: true,
        ..command.user(ROOT).cwd("/").aside().output_limit(MESSAGE_BYTES)
    }
}

/// Runs a command of ours, which must succeed.
pub(crate) fn run_checked<B: Backend + ?Sized>(
    backend: &B,
    command: Command,
    action: &str,
) -> Result<Vec<u8>> {
    let output = run(backend, &command.timeout(Duration::from_secs(600)))?;
    if !output.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(Error::during(action)(format!("{:?}: {}", output.ending, message.trim())));
    }
    Ok(output.stdout)
}

pub(crate) fn kill_group<B: Backend + ?Sized>(backend: &B, group: u32) -> Result<()> {
    kill(backend, &format!("-{group}"))
}

pub(crate) fn kill_all<B: Backend + ?Sized>(backend: &B) -> Result<()> {
    kill(backend, "-1").or_else(|error| backend.restart().unwrap_or(Err(error)))
}

fn kill<B: Backend + ?Sized>(backend: &B, target: &str) -> Result<()> {
    let killer = if backend.has_shell() {
        housekeeping(KILL, &[target])
    } else {
        inside::command(["kill", target])
    };
    let (mut killer, _stdin) = Running::start(backend, &killer, true)?;
    let deadline = Instant::now() + STOP_LIMIT;
    match killer.follow(|_| {}, || past(deadline))? {
        Ending::Exited(0) => Ok(()),
        ending => Err(Error::during("stop the sandbox's processes")(format!("{ending:?}"))),
    }
}
