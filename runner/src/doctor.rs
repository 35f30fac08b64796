//! Checks that this machine can run an agent, with no call to a model, and says how to fix it.

use std::path::Path;
use std::time::Duration;

use benchproof_formats::task::TaskFolder;
use benchproof_objects::Files;
use benchproof_sandbox::{
    Command, Kind, Root, Sandbox, Spec, {self as sandbox},
};
use serde::Serialize;

use crate::agent::{FoundLogin, known_agents};
use crate::egress::Route;
use crate::error::with_causes;
use crate::run::architecture;
use crate::{Agent, AgentChoice, Error, Machine, Workers};

/// An agent's build, a session's files and a few checkpoints. Images need more, in the engine.
const MIN_FREE_MB: u64 = 4096;
/// Prints what is missing of that which collect scripts use.
const TOOLS: &str = "git --version >/dev/null || echo git";

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// `sandbox`, `agent`, `login`, `proxy` or `disk`.
    pub check: &'static str,
    pub ok: bool,
    pub detail: String,
    pub fix: Option<String>,
}

/// What is wrong, and what to do about it.
type Finding = Result<String, (String, String)>;

fn diagnosis(check: &'static str, finding: Finding) -> Diagnosis {
    match finding {
        Ok(detail) => Diagnosis { check, ok: true, detail, fix: None },
        Err((detail, fix)) => Diagnosis { check, ok: false, detail, fix: Some(fix) },
    }
}

fn advised(usual: &str) -> impl FnOnce(Error) -> (String, String) {
    move |error| (with_causes(&error), error.advice().unwrap_or(usual).to_owned())
}

/// With no `agent`, it checks each one that has a login here. With a `task`, the sandbox is
/// checked with that task's image.
pub fn diagnose(
    machine: &Machine,
    sandbox: sandbox::Result<&dyn Sandbox>,
    task: Option<&TaskFolder>,
    agent: Option<Agent>,
) -> Vec<Diagnosis> {
    let mut root = None;
    let fix = "start Docker, or set DOCKER_HOST; or try another --sandbox";
    let sandbox = sandbox.map_err(Error::from).map_err(advised(fix));
    let mut all =
        vec![diagnosis("sandbox", sandbox.and_then(|it| check_sandbox(it, task, &mut root)))];
    let agents = agent.map_or_else(|| agents_with_logins(machine), |agent| vec![agent]);
    if agents.is_empty() {
        let fix = "log in to one; `benchproof doctor --agent NAME` says how".to_owned();
        all.push(diagnosis("login", Err(("no agent has a login on this machine".into(), fix))));
    }
    for agent in &agents {
        all.push(diagnosis("agent", check_build(agent, root.as_ref())));
        all.push(diagnosis("login", check_login(agent)));
        all.push(diagnosis("proxy", check_hosts(agent)));
    }
    all.push(diagnosis("disk", check_disk(&machine.home)));
    all
}

fn agents_with_logins(machine: &Machine) -> Vec<Agent> {
    let choices =
        known_agents(machine).into_iter().map(|agent| AgentChoice { agent, ..Default::default() });
    let agents = choices.filter_map(|choice| Agent::load(machine, &choice).ok());
    let has_login = |agent: &Agent| match FoundLogin::first(agent, None) {
        Ok(login) => login.is_some(),
        Err(error) => !matches!(error, Error::NoLogin { .. }),
    };
    agents.filter(has_login).collect()
}

fn check_sandbox(
    sandbox: &dyn Sandbox,
    task: Option<&TaskFolder>,
    root: &mut Option<Root>,
) -> Finding {
    let mut inspect = || {
        *root = match task {
            Some(task) => Some(Root::of_task(sandbox, task)?),
            None => (sandbox.kind() == Kind::Builtin).then(|| Root::Host(Files::new())),
        };
        let session = root.clone().map(|root| sandbox.start(&Spec::new(root))).transpose()?;
        let command = Command::bash(TOOLS).timeout(Duration::from_secs(60));
        let missing = session.map(|session| session.exec(&command)).transpose()?;
        let workers = Workers::Auto.count(sandbox, task.map(|task| task.agent().limits))?;
        Ok((missing.map(|it| it.stdout).unwrap_or_default(), sandbox.resources()?, workers))
    };
    let (missing, resources, workers) =
        inspect().map_err(advised("do as the message says, or try another --sandbox"))?;
    let (kind, cpus, memory) = (sandbox.kind(), resources.milli_cpus / 1000, resources.memory_mb);
    let missing = String::from_utf8_lossy(&missing).lines().collect::<Vec<_>>().join(", ");
    if !missing.is_empty() {
        let fix = "install that in the image, or on this machine for the built-in sandbox";
        return Err((format!("{kind} lacks {missing}"), fix.into()));
    }
    if let Some(needed) = task.and_then(|it| it.agent().limits.memory_mb).filter(|it| *it > memory)
    {
        let detail = format!("{kind} has {memory} MB of memory, and the task needs {needed}");
        return Err((detail, "give the engine more memory".into()));
    }
    Ok(format!("{kind}, with {cpus} CPUs and {memory} MB; `--workers auto` is {workers}"))
}

fn check_build(agent: &Agent, root: Option<&Root>) -> Finding {
    let fix =
        "check that npm or uv can reach its registry, or see the agent's entry in docs/agents.md";
    let build = agent.build(architecture(root)).map_err(advised(fix))?;
    Ok(match build.version.as_ref().zip(build.id) {
        Some((version, id)) => format!("{} {version} is here, as {}", agent.name(), id.short()),
        None => format!("{} needs no build", agent.name()),
    })
}

fn check_login(agent: &Agent) -> Finding {
    Ok(match FoundLogin::first(agent, None).map_err(advised("log in again"))? {
        Some(FoundLogin { place, .. }) => {
            format!("{} uses {place}; only a run shows that it is valid", agent.name())
        }
        None => format!("{} needs none", agent.name()),
    })
}

fn check_hosts(agent: &Agent) -> Finding {
    let route =
        Route::of(&agent.machine).map_err(advised("set HTTPS_PROXY to http://HOST:PORT"))?;
    let mut reached = Vec::new();
    let login = FoundLogin::first(agent, None).ok().flatten();
    for host in &agent.file_with(login.as_ref()).hosts {
        let how = route.via(host).map_or("directly".to_owned(), |name| format!("through {name}"));
        route.try_out(host).map_err(|error| {
            let fix = "check your network, and that HTTPS_PROXY and NO_PROXY suit it; \
                       if it has a certificate authority of its own, name that in SSL_CERT_FILE";
            (format!("cannot reach {host} {how}: {}", with_causes(&*error)), fix.to_owned())
        })?;
        reached.push(format!("{host} {how}"));
    }
    Ok(match reached.is_empty() {
        true => format!("{} needs no network", agent.name()),
        false => format!("reached {}", reached.join(", ")),
    })
}

fn check_disk(home: &Path) -> Finding {
    let fix = "free some space, run `benchproof cleanup`, or set BENCHPROOF_HOME to another disk";
    let nearest = home.ancestors().find(|folder| folder.is_dir()).unwrap_or(Path::new("."));
    let free = tempfile::tempfile_in(nearest).and_then(|_| free_mb(nearest));
    let free = free.map_err(Error::io("write in", nearest)).map_err(advised(fix))?;
    let detail = |mb| format!("{mb} MB are free in {}", nearest.display());
    match free {
        Some(mb) if mb < MIN_FREE_MB => Err((format!("only {}", detail(mb)), fix.into())),
        Some(mb) => Ok(detail(mb)),
        None => Ok(format!("{} is writable; its free space is not known", nearest.display())),
    }
}

#[cfg(unix)]
fn free_mb(folder: &Path) -> std::io::Result<Option<u64>> {
    let disk = rustix::fs::statvfs(folder)?;
    Ok(Some(disk.f_bavail.saturating_mul(disk.f_frsize) >> 20))
}

#[cfg(not(unix))]
fn free_mb(_folder: &Path) -> std::io::Result<Option<u64>> {
    Ok(None)
}
