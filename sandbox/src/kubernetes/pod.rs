//! Commands in a running pod.

use std::sync::mpsc::SyncSender;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Status;
use kube::Api;
use kube::api::{AttachParams, AttachedProcess};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinHandle;

use super::job::{OwnedJob, explain, phase, states};
use super::manifest::CONTAINER;
use super::{Namespace, within_limit};
use crate::backend::{Backend, Event, KILLED, Launch, Process, event_channel};
use crate::running::{bash, housekeeping, run_checked};
use crate::runtime::BlockingWriter;
use crate::session::unless_root;
use crate::{Error, Result};

const HEARTBEAT: Duration = Duration::from_secs(15);
const BUFFER_BYTES: usize = 64 * 1024;
/// The API cannot choose a command's user.
const AS_USER: &str = r#"home=$(getent passwd "${1%%:*}" | cut -d: -f6)
HOME=${home:-/} exec chroot --userspec="$1" --skip-chdir / "${@:2}""#;
/// An exec lasts until its streams close, which a daemon would put off for good. So the command
/// writes to pipes of its own, which get two seconds after its end, as in the other sandboxes.
/// containerd also waits for good to write input that the command left unread, so that is drained.
const END_WITH_COMMAND: &str = r#"is_fed=$1; shift
exec 3> >(exec cat); out=$!
exec 4> >(exec cat 3>&- >&2); err=$!
set -m; "$@" >&3 2>&4 3>&- 4>&- & set +m
exec 3>&- 4>&- 2>/dev/null
wait $!; code=$?
[[ -z $is_fed ]] || cat >/dev/null
for ((i = 0; i < 100; i++)); do kill -0 $out || kill -0 $err || exit $code; sleep 0.02; done
kill -KILL $out $err; exit $code"#;
const READ_COUNTERS: &str =
    "cat /sys/fs/cgroup/{memory.events,memory/memory.oom_control} 2>/dev/null; exit 0";

pub(super) struct RunningPod {
    job: OwnedJob,
    name: String,
    has_memory_limit: bool,
    /// Why the pod is gone, once it is.
    lost: Arc<OnceLock<String>>,
    heartbeat: JoinHandle<()>,
}

impl RunningPod {
    pub(super) fn new(job: OwnedJob, name: String, has_memory_limit: bool) -> Self {
        let lost = Arc::<OnceLock<String>>::default();
        let beat = beat(job.namespace.pods.clone(), name.clone(), lost.clone());
        Self { heartbeat: job.namespace.runtime.spawn(beat), job, name, has_memory_limit, lost }
    }
}

impl Drop for RunningPod {
    fn drop(&mut self) {
        self.heartbeat.abort();
    }
}

/// Keeps the pod alive, and notices its loss, of which a silent node would never tell a command.
async fn beat(pods: Api<Pod>, name: String, lost: Arc<OnceLock<String>>) {
    let options = AttachParams::default().container(CONTAINER);
    let why = loop {
        let signal = pods.exec(&name, bash("kill -USR1 1", &[]), &options);
        // Kept until the next beat, as dropping it would cut it off. A missed beat is made up for.
        let _signal = within_limit(signal).await;
        tokio::time::sleep(HEARTBEAT).await;
        match within_limit(pods.get_opt(&name)).await {
            Ok(None) => break "its pod was deleted".to_owned(),
            Ok(Some(pod)) if phase(&pod) != "Running" => break explain(&pod),
            _ => {}
        }
    };
    lost.get_or_init(|| why);
}

/// On control groups v2, Kubernetes kills the whole container at its memory limit.
fn died_for_memory(namespace: &Namespace, name: &str) -> bool {
    // The node takes a moment to report it.
    for _ in 0..10 {
        let Ok(Some(pod)) = namespace.call("read a pod", namespace.pods.get_opt(name)) else {
            return false;
        };
        match phase(&pod) {
            "Running" => thread::sleep(Duration::from_millis(500)),
            "Deleted" => return false,
            _ => {
                let evicted = pod.status.as_ref().is_some_and(|status| status.reason.is_some());
                let mut ends =
                    states(&pod).filter_map(|it| it.terminated.as_ref()?.reason.as_ref());
                return !evicted && ends.any(|reason| reason == "OOMKilled");
            }
        }
    }
    false
}

fn exit_code(status: Option<Status>) -> Result<i32, String> {
    let status = status.ok_or("the connection to its pod was lost")?;
    if status.status.as_deref() == Some("Success") {
        return Ok(0);
    }
    let mut causes = status.details.and_then(|details| details.causes).into_iter().flatten();
    let code = causes.find(|cause| cause.reason.as_deref() == Some("ExitCode"));
    code.and_then(|cause| cause.message?.parse().ok()).ok_or(status.message.unwrap_or_default())
}

/// It blocks while its reader is behind, so it runs on the command's own thread.
async fn pump(
    stream: Option<impl AsyncRead + Unpin>,
    event: fn(bytes::Bytes) -> Event,
    events: &SyncSender<Event>,
) {
    let Some(mut stream) = stream else { return };
    let mut buffer = vec![0; BUFFER_BYTES];
    while let Ok(length @ 1..) = stream.read(&mut buffer).await {
        let _ = events.send(event(buffer[..length].to_vec().into()));
    }
}

async fn follow(
    mut process: AttachedProcess,
    events: &SyncSender<Event>,
    lost: &OnceLock<String>,
) -> Result<i32, String> {
    let (stdout, stderr, status) = (process.stdout(), process.stderr(), process.take_status());
    let ended = async {
        tokio::join!(pump(stdout, Event::Stdout, events), pump(stderr, Event::Stderr, events));
        exit_code(status.ok_or("it has no status")?.await)
    };
    let vanished = async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if let Some(why) = lost.get() {
                return Err(why.clone());
            }
        }
    };
    tokio::select! { code = ended => code, error = vanished => error }
}

impl Backend for RunningPod {
    fn spawn(&self, launch: &Launch) -> Result<Process> {
        let (namespace, name) = (self.job.namespace.clone(), self.name.clone());
        let action = format!("run a command in the pod {name}");
        let mut argv = Vec::new();
        if !launch.housekeeping {
            argv.extend(bash(END_WITH_COMMAND, &[if launch.is_fed { "yes" } else { "" }]));
        }
        if let Some(user) = unless_root(launch.user) {
            argv.extend(bash(AS_USER, &[&user]));
        }
        argv.extend(launch.argv.clone());
        let options = AttachParams {
            stdin: true,
            max_stdin_buf_size: Some(BUFFER_BYTES),
            max_stdout_buf_size: Some(BUFFER_BYTES),
            max_stderr_buf_size: Some(BUFFER_BYTES),
            ..AttachParams::default().container(CONTAINER)
        };
        let mut process = namespace.call(&action, namespace.pods.exec(&name, argv, &options))?;
        let input = process.stdin().ok_or("it has no input").map_err(Error::during(&action))?;
        let (sender, events) = event_channel();
        let (stdin, reading) = BlockingWriter::new(&namespace.runtime, input);
        let (lost, is_ours) = (self.lost.clone(), launch.housekeeping);
        thread::spawn(move || {
            let code = match namespace.runtime.block_on(follow(process, &sender, &lost)) {
                Err(_) if !is_ours && died_for_memory(&namespace, &name) => Ok(KILLED),
                code => code.map_err(Error::during(action)),
            };
            drop(reading);
            let _ = sender.send(Event::Exit(code));
        });
        Ok(Process { stdin: Box::new(stdin), events })
    }

    /// Asked after every command, this also tells a pod that was lost from a command that failed.
    fn memory_kills(&self) -> Result<u64> {
        match run_checked(self, housekeeping(READ_COUNTERS, &[]), "reach the pod") {
            Ok(counters) => {
                Ok(crate::backend::count_of_memory_kills(&String::from_utf8_lossy(&counters)))
            }
            Err(_) if self.has_memory_limit && died_for_memory(&self.job.namespace, &self.name) => {
                Ok(u64::MAX)
            }
            Err(error) => Err(error),
        }
    }
}
