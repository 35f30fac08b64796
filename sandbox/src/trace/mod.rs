//! Running a command under strace, out of the command's own reach.
//!
//! The trace is never a file: it streams out on strace's standard error. The command runs with
//! fewer capabilities than strace, so Linux denies it strace's descriptors and memory. If it kills
//! strace, or slips from under it, the seccomp filter stays and fails every traced call.

mod portable;

use std::io;
use std::time::Duration;

use crate::{Command, Error, Output, Result, Session};

pub const MAX_TRACE_BYTES: usize = 64 << 20;
/// The last line of a trace that is not whole, such as one whose middle was dropped at the limit.
pub const TRACE_CUT_LINE: &str = "+++ the trace was cut +++";
const ERRORS_FILE: &str = "/.benchproof-stderr";
const PREPARE_TIMEOUT: Duration = Duration::from_secs(120);

/// `?` marks those that some architectures lack.
const FILE_CALLS: &str = "?open,?creat,openat,?openat2,open_by_handle_at,?link,linkat,?rename,\
    ?renameat,renameat2,?symlink,symlinkat,chdir,fchdir,seccomp";
const NETWORK_CALLS: &str = "connect,sendto,sendmsg,sendmmsg";
/// These would open files unseen, or change what a path means.
const REFUSED_CALLS: &str =
    "?io_uring_setup,mount,?move_mount,?open_tree,?fsopen,chroot,pivot_root";

/// What a trace holds. No kind holds the content of a file or a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calls {
    /// Files that were opened, linked or moved.
    Files,
    /// Every such attempt, and every address that was connected or sent to.
    FilesAndNetwork,
    /// As `Files`, for servers, which may confine themselves with `chroot`.
    Paths,
}

impl Session {
    /// As [`Self::exec`], and also returns the trace of the command and all that it starts.
    /// Whatever it leaves running is killed when it ends.
    pub fn exec_traced(&self, command: &Command, calls: Calls) -> Result<(Output, Vec<u8>)> {
        let traced = Tracer::prepare(self, command, calls)?.around(command);
        let mut output = self.exec(&traced)?;
        let mut trace = std::mem::take(&mut output.stderr);
        if output.truncated && trace.len() >= traced.output_limit {
            trace.extend(format!("\n{TRACE_CUT_LINE}\n").bytes());
        }
        // The command can make this fail, which must not cost its trace.
        match self.read_file(ERRORS_FILE, command.output_limit as u64) {
            Ok(errors) => output.stderr = errors.unwrap_or_default().into(),
            Err(_) => output.truncated = true,
        }
        Ok((output, trace))
    }
}

pub(crate) struct Tracer {
    strace: Vec<String>,
    /// Turns root into the command's user, with fewer capabilities than strace has.
    setpriv: Vec<String>,
    home: String,
}

impl Tracer {
    /// Fails if the command could not be traced, or could reach the tracer.
    pub(crate) fn prepare(session: &Session, command: &Command, calls: Calls) -> Result<Self> {
        let ask = r#"id -u; id -g; id -G; echo "$HOME"; command -v strace; true"#;
        let ask = Command { user: command.user.clone(), ..Command::bash(ask) };
        let answer = succeed(session, ask, "learn who runs the command")?;
        let mut lines = answer.lines();
        let [uid, gid, groups, home, strace] = [(); 5].map(|()| lines.next().unwrap_or_default());

        let mut strace = match strace {
            "" => portable::bring_strace(session)?,
            path => vec![path.to_owned()],
        };
        let (listed, status) = match calls {
            Calls::Files | Calls::Paths => (FILE_CALLS.to_owned(), "successful"),
            Calls::FilesAndNetwork => (format!("{FILE_CALLS},{NETWORK_CALLS}"), "all"),
        };
        let refused = if calls == Calls::Paths { "?io_uring_setup" } else { REFUSED_CALLS };
        // sendmmsg's addresses are in a list, which `-s0` would otherwise leave out.
        let options = format!(
            "-f --seccomp-bpf -qq -y -s0 -e abbrev=!sendmmsg -e signal=none -e status={status} \
             -e trace={listed},{refused} -e inject={refused}:error=EPERM -o /dev/stderr"
        );
        strace.extend(options.split(' ').map(str::to_owned));

        let setpriv = match uid {
            "0" => "setpriv --bounding-set=-setpcap,-sys_ptrace --inh-caps=-all --".to_owned(),
            _ => {
                let groups = groups.replace(' ', ",");
                format!("setpriv --reuid={uid} --regid={gid} --groups={groups} --no-new-privs --")
            }
        };
        let setpriv = setpriv.split(' ').map(str::to_owned).collect();
        let tracer = Self { strace, setpriv, home: home.to_owned() };

        let reach =
            "if [[ -e /proc/$PPID/fd/2 ]]; then echo the trace is within reach >&2; exit 1; fi";
        let trial = Command::new(tracer.argv([], &["bash", "-c", reach].map(str::to_owned)));
        let action = "trace a command (it takes ptrace, util-linux's setpriv, and CAP_SETPCAP)";
        succeed(session, tracer.as_root(trial), action)?;
        Ok(tracer)
    }

    /// Its standard error is the trace.
    pub(crate) fn around(&self, command: &Command) -> Command {
        let supervisor =
            ["bash", "-c", include_str!("supervise.sh"), "bash", portable::FOLDER, ERRORS_FILE];
        Command {
            argv: self.argv(supervisor, &command.argv),
            output_limit: command.output_limit.max(MAX_TRACE_BYTES),
            ..self.as_root(command.clone())
        }
    }

    fn argv<const N: usize>(&self, supervisor: [&str; N], command: &[String]) -> Vec<String> {
        [&self.strace, &supervisor.map(str::to_owned)[..], &self.setpriv, command].concat()
    }

    fn as_root(&self, mut command: Command) -> Command {
        command.env.entry("HOME".to_owned()).or_insert_with(|| self.home.clone());
        command.user("root")
    }
}

/// Returns what the command printed. If it fails, its last line that is no traced call says why.
fn succeed(session: &Session, command: Command, action: &str) -> Result<String> {
    let output = session.exec(&command.timeout(PREPARE_TIMEOUT))?;
    if output.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    let reason = errors.lines().rfind(|line| !line.starts_with(|c: char| c.is_ascii_digit()));
    let reason = reason.map_or_else(|| format!("{:?}", output.ending), str::to_owned);
    Err(failure(action, io::Error::other(reason)))
}

fn failure(action: &str, source: io::Error) -> Error {
    Error::Environment { action: action.to_owned(), source: source.into() }
}
