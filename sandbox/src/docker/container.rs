//! One session's container.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use benchproof_objects::{Files, FilesLimit};
use bollard::container::LogOutput;
use bollard::errors::Error as ApiError;
use bollard::exec::StartExecResults;
use bollard::models::{
    ContainerCreateBody, ExecConfig, HealthConfig, HostConfig, HostConfigLogConfig, ImageInspect,
};
use bollard::query_parameters::{
    DownloadFromContainerOptions, EventsOptions, RestartContainerOptions, UploadToContainerOptions,
};
use futures_util::StreamExt;
use tokio::task::JoinHandle;

use super::{Engine, OWNER_LABEL, status_of};
use crate::backend::{Backend, Event, IDLE, KILLED, Launch, Process, event_channel};
use crate::owner::Owner;
use crate::running::{ROOT, bash};
use crate::runtime::{BlockingReader, BlockingWriter};
use crate::session::unless_root;
use crate::spec::{CPU_PERIOD_MICROS, scaled};
use crate::{Error, Kind, Limits, Result, Session, Spec, inside, transfer};

/// The engine may tell of a memory kill a moment after the command has ended.
const MEMORY_EVENT_LAG: Duration = Duration::from_millis(300);

struct Container {
    engine: Engine,
    id: String,
    memory_kills: Arc<AtomicU64>,
    memory_watcher: Option<JoinHandle<()>>,
    has_shell: bool,
    owner: Owner,
}

pub(super) fn start(engine: &Engine, image: &ImageInspect, spec: &Spec) -> Result<Session> {
    let owner = Owner::new(Kind::Docker)?;
    let create = |limits| {
        let body = configuration(image, spec, limits, &owner);
        engine.call("create a container", engine.client.create_container(None, body))
    };
    // Most storage drivers refuse a quota, and containerd's image store ignores it.
    let mut limits = spec.limits;
    let with_quota = limits.storage_mb.is_some() && image.descriptor.is_none();
    let created = match with_quota.then(|| create(limits)) {
        Some(Ok(created)) => created,
        _ => {
            limits.storage_mb = None;
            create(limits)?
        }
    };
    let mut container = Container {
        engine: engine.clone(),
        id: created.id,
        memory_kills: Arc::default(),
        memory_watcher: None,
        has_shell: spec.needs_shell,
        owner,
    };
    // The engine drops a limit that its kernel lacks, so what it kept is read back.
    let kept =
        engine.call("inspect a container", engine.client.inspect_container(&container.id, None))?;
    let host = kept.host_config.unwrap_or_default();
    let enforced = Limits {
        milli_cpus: limits.milli_cpus.filter(|_| host.cpu_quota > Some(0)),
        memory_mb: limits.memory_mb.filter(|_| host.memory > Some(0)),
        processes: limits.processes.filter(|_| host.pids_limit > Some(0)),
        storage_mb: limits.storage_mb,
    };
    if !spec.needs_shell {
        inside::install(&container)?;
    }
    container.memory_watcher = enforced.memory_mb.map(|_| container.watch_memory());
    engine.call(
        "start a container (its image needs bash and sleep)",
        engine.client.start_container(&container.id, None),
    )?;
    let image_user = image.config.as_ref().and_then(|config| config.user.as_deref());
    Ok(Session {
        kind: Kind::Docker,
        network_closed: true,
        is_on_host: false,
        lacks_users: false,
        backend: Arc::new(container),
        enforced,
        env: spec.env.clone(),
        workdir: None,
        has_helper: (!spec.needs_shell).into(),
        user: unless_root(spec.user.as_deref().or(image_user)),
    })
}

fn configuration(
    image: &ImageInspect,
    spec: &Spec,
    limits: Limits,
    owner: &Owner,
) -> ContainerCreateBody {
    let strings = |items: &[&str]| Some(items.iter().map(|item| item.to_string()).collect());
    let quota = |megabytes| HashMap::from([("size".to_owned(), format!("{megabytes}M"))]);
    let host = HostConfig {
        network_mode: Some("none".into()),
        // Or /etc/resolv.conf would name the host's servers and domains.
        dns: strings(&["127.0.0.1"]),
        dns_search: strings(&["."]),
        cpu_period: limits.milli_cpus.map(|_| CPU_PERIOD_MICROS),
        cpu_quota: limits.cpu_quota_micros(),
        memory: limits.memory_bytes(),
        memory_swap: limits.memory_bytes(),
        pids_limit: limits.processes.map(|count| scaled(count, 1)),
        storage_opt: limits.storage_mb.map(quota),
        security_opt: strings(&["no-new-privileges"]),
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        ..Default::default()
    };
    ContainerCreateBody {
        image: image.id.clone(),
        entrypoint: Some(if spec.needs_shell {
            bash(IDLE, &[])
        } else {
            inside::command(["idle"]).argv
        }),
        user: Some(ROOT.into()),
        working_dir: spec.workdir.clone(),
        healthcheck: Some(HealthConfig { test: strings(&["NONE"]), ..Default::default() }),
        labels: Some([(OWNER_LABEL.to_owned(), owner.path().display().to_string())].into()),
        host_config: Some(host),
        ..Default::default()
    }
}

impl Container {
    fn watch_memory(&self) -> JoinHandle<()> {
        let filters = [("container", self.id.as_str()), ("event", "oom")];
        let options = EventsOptions {
            // From the engine's start, so that none is missed while this request is on its way.
            since: Some("1".into()),
            filters: Some(filters.map(|(name, value)| (name.into(), vec![value.into()])).into()),
            ..Default::default()
        };
        let (client, kills) = (self.engine.client.clone(), self.memory_kills.clone());
        self.engine.runtime.spawn(async move {
            let mut events = Box::pin(client.events(Some(options)));
            while let Some(Ok(_)) = events.next().await {
                kills.fetch_add(1, Ordering::Relaxed);
            }
        })
    }
}

fn exit_code(engine: &Engine, container: &str, exec: &str) -> Result<i32> {
    let action = "learn how a command ended";
    let code = loop {
        let state = engine.call(action, engine.client.inspect_exec(exec))?;
        match state.exit_code {
            Some(code) if state.running != Some(true) => break code as i32,
            _ => thread::sleep(Duration::from_millis(10)),
        }
    };
    if code == KILLED {
        thread::sleep(MEMORY_EVENT_LAG);
        let state = engine.call(action, engine.client.inspect_container(container, None))?.state;
        if state.and_then(|state| state.running) != Some(true) {
            return Err(Error::during(action)("its container was stopped from outside"));
        }
    }
    Ok(code)
}

impl Backend for Container {
    fn spawn(&self, launch: &Launch) -> Result<Process> {
        let (engine, action) = (self.engine.clone(), "run a command in the container");
        let config = ExecConfig {
            cmd: Some(launch.argv.clone()),
            user: launch.user.map(Into::into),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let exec = engine.call(action, engine.client.create_exec(&self.id, config))?.id;
        let StartExecResults::Attached { mut output, input } =
            engine.call(action, engine.client.start_exec(&exec, None))?
        else {
            return Err(Error::during(action)("the engine did not attach to it"));
        };
        let (stdin, reading) = BlockingWriter::new(&engine.runtime, input);
        let ((sender, events), container) = (event_channel(), self.id.clone());
        thread::spawn(move || {
            loop {
                let event = match engine.runtime.block_on(output.next()) {
                    Some(Ok(LogOutput::StdErr { message })) => Event::Stderr(message),
                    Some(Ok(other)) => Event::Stdout(other.into_bytes()),
                    // The engine resets the connection if the command left input unread.
                    Some(Err(_)) | None => break,
                };
                // Read on when nobody listens: a stuck stream can hold up the whole container.
                let _ = sender.send(event);
            }
            drop(reading);
            let _ = sender.send(Event::Exit(exit_code(&engine, &container, &exec)));
        });
        Ok(Process { stdin: Box::new(stdin), events })
    }

    fn has_shell(&self) -> bool {
        self.has_shell
    }

    fn memory_kills(&self) -> Result<u64> {
        Ok(self.memory_kills.load(Ordering::Relaxed))
    }

    fn restart(&self) -> Option<Result<()>> {
        let options = RestartContainerOptions { t: Some(0), ..Default::default() };
        let restart = self.engine.client.restart_container(&self.id, Some(options));
        Some(self.engine.call("restart the container", restart))
    }

    fn put(&self, files: &Files) -> Result<()> {
        let options = UploadToContainerOptions { path: "/".into(), ..Default::default() };
        let body = bollard::body_full(transfer::pack(files)?.into());
        let upload = self.engine.client.upload_to_container(&self.id, Some(options), body);
        self.engine.call("copy files into the container", upload)
    }

    fn get(&self, folder: &str, name: &str, limit: FilesLimit) -> Result<Files> {
        let path = format!("{}/{name}", folder.trim_end_matches('/'));
        let options = DownloadFromContainerOptions { path };
        let download = self.engine.client.download_from_container(&self.id, Some(options));
        let mut chunks = Box::pin(download.peekable());
        if let Some(Err(error)) = self.engine.runtime.block_on(chunks.as_mut().peek())
            && is_absence(error)
        {
            return Ok(Files::new());
        }
        transfer::unpack(BlockingReader::new(&self.engine.runtime, chunks), folder, name, limit)
    }
}

/// The engine's status codes do not tell a missing file from a missing container.
fn is_absence(error: &ApiError) -> bool {
    let message = error.to_string();
    match status_of(error) {
        Some(404) => message.contains("Could not find the file"),
        Some(_) => message.contains("not a directory") || message.contains("too many links"),
        None => false,
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        self.memory_watcher.iter().for_each(JoinHandle::abort);
        if self.engine.remove(&self.id).is_err() {
            self.owner.abandon();
        }
    }
}
