//! From task.toml's many spellings to one set of settings.

use std::collections::BTreeMap;
use std::time::Duration;

use benchproof_objects::RelativePath;
use toml::Value;

use super::Problem;
use super::schema::{self, Env, Environment, Mode, Network, TaskToml, User};
use crate::records::Limits;

// Harbor's defaults, in seconds.
const BUILD_TIMEOUT: f64 = 600.0;
const TESTS_TIMEOUT: f64 = 600.0;
const COLLECT_TIMEOUT: f64 = 60.0;

/// Where and how the agent, or the tests, run. Neither ever has a network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    /// `docker_image`. Without it, the image is made from `environment/`.
    pub image: Option<String>,
    pub limits: Limits,
    pub env: BTreeMap<String, String>,
    pub user: Option<String>,
    pub workdir: Option<String>,
    /// How long the image's build, or setup.sh, may take.
    pub build_timeout: Duration,
}

/// A script for `bash -c`, run in the agent's sandbox once the agent has stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collect {
    pub script: String,
    pub timeout: Duration,
    pub user: Option<String>,
}

/// Something that task.toml may say, but that cannot be honoured.
#[derive(Clone, Debug)]
pub struct Unsupported {
    pub key: String,
    pub value: String,
    pub why: &'static str,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub agent: Phase,
    pub tests: Phase,
    pub solution_env: Env,
    pub hooks: Vec<Collect>,
    /// Each artifact, and its `destination` in a Harbor trial folder.
    pub artifacts: BTreeMap<RelativePath, Option<String>>,
    pub unsupported_for_agent: Vec<Unsupported>,
    pub unsupported_for_tests: Vec<Unsupported>,
}

impl Settings {
    pub(super) fn resolve(toml: &TaskToml) -> Result<Self, Problem> {
        let TaskToml { agent, environment, verifier, .. } = toml;

        let mut for_agent = Resolver::default();
        if !toml.steps.is_empty() {
            let steps =
                toml.steps.iter().map(|step| format!("{} {}", step.name, inline(&step.agent)));
            let steps = Value::from(steps.collect::<Vec<_>>());
            for_agent.refuse("steps", steps, "several steps cannot be graded from artifacts alone");
        }
        let mut agent_phase = for_agent.phase("environment", environment)?;
        agent_phase.limits.timeout_ms = thousandths("agent.timeout_sec", agent.timeout_sec)?;
        agent_phase.user = agent.user.as_ref().map(User::spelled);
        let own = ("agent", agent.network_mode, &agent.allowed_hosts[..]);
        for_agent.network(own, "environment", environment)?;
        let hooks = verifier.collect.iter().map(|hook| for_agent.hook(hook));
        let hooks = hooks.collect::<Result<_, _>>()?;
        let artifacts = toml.artifacts.iter().map(|artifact| for_agent.artifact(artifact));
        let artifacts = artifacts.collect::<Result<_, _>>()?;

        let mut for_tests = Resolver::default();
        let (section, tests_environment) = match &verifier.environment {
            Some(own) => ("verifier.environment", own),
            None => ("environment", environment),
        };
        let mode = "verifier.environment_mode";
        match (verifier.environment_mode, verifier.environment.is_some()) {
            (Some(Mode::Shared), true) => return Err(bad(mode, "be \"separate\", or absent")),
            (Some(Mode::Shared) | None, false) => {
                let why = "tests that share the agent's sandbox cannot be run from artifacts alone";
                for_tests.refuse(mode, "shared", why);
            }
            _ => {}
        }
        let mut tests = for_tests.phase(section, tests_environment)?;
        tests.image = tests.image.filter(|_| verifier.environment.is_some());
        let timeout = verifier.timeout_sec.or(Some(TESTS_TIMEOUT));
        tests.limits.timeout_ms = thousandths("verifier.timeout_sec", timeout)?;
        tests.user = verifier.user.as_ref().map(User::spelled);
        tests.env.extend(for_tests.env("verifier", &verifier.env));
        let own = ("verifier", verifier.network_mode, &verifier.allowed_hosts[..]);
        for_tests.network(own, section, tests_environment)?;

        Ok(Self {
            agent: agent_phase,
            tests,
            solution_env: for_tests.env("solution", &toml.solution.env),
            hooks,
            artifacts,
            unsupported_for_agent: for_agent.0,
            unsupported_for_tests: for_tests.0,
        })
    }
}

/// Gathers what cannot be honoured, while it resolves the rest.
#[derive(Default)]
struct Resolver(Vec<Unsupported>);

impl Resolver {
    fn refuse(&mut self, key: &str, value: impl Into<Value>, why: &'static str) {
        self.0.push(Unsupported { key: key.to_owned(), value: json(&value.into()), why });
    }

    fn phase(&mut self, section: &str, from: &Environment) -> Result<Phase, Problem> {
        let key = |name: &str| format!("{section}.{name}");
        let listed = |list: &Vec<Value>| (!list.is_empty()).then(|| list.clone().into());
        let other_os = from.os.as_deref().filter(|os| !os.eq_ignore_ascii_case("linux"));
        let gpus = i64::try_from(from.gpus).ok().filter(|gpus| *gpus > 0);
        for (name, value, why) in [
            ("os", other_os.map(Value::from), "sandboxes run Linux"),
            ("gpus", gpus.map(Value::from), "sandboxes have no GPU"),
            ("gpu_types", listed(&from.gpu_types), "sandboxes have no GPU"),
            ("tpu", from.tpu.clone(), "sandboxes have no TPU"),
            ("mcp_servers", listed(&from.mcp_servers), "agents are given no MCP servers"),
            ("skills_dir", from.skills_dir.clone(), "agents are given no skills"),
            ("healthcheck", from.healthcheck.clone(), "an image's services are not started"),
        ] {
            if let Some(value) = value {
                self.refuse(&key(name), value, why);
            }
        }
        if from.workdir.as_ref().is_some_and(|folder| !folder.starts_with('/')) {
            return Err(bad(&key("workdir"), "be an absolute path"));
        }
        let build_timeout = from.build_timeout_sec.unwrap_or(BUILD_TIMEOUT);
        Ok(Phase {
            image: from.docker_image.clone().filter(|name| !name.is_empty()),
            limits: Limits {
                millicpus: thousandths(&key("cpus"), from.cpus)?,
                memory_mb: megabytes(&key("memory"), from.memory.as_deref(), from.memory_mb)?,
                storage_mb: megabytes(&key("storage"), from.storage.as_deref(), from.storage_mb)?,
                timeout_ms: None,
            },
            env: self.env(section, &from.env),
            user: None,
            workdir: from.workdir.clone(),
            build_timeout: duration(&key("build_timeout_sec"), build_timeout)?,
        })
    }

    /// A phase's own mode overrides its environment's, which overrides `allow_internet`.
    fn network(
        &mut self,
        own: (&str, Option<Network>, &[String]),
        section: &str,
        environment: &Environment,
    ) -> Result<(), Problem> {
        let baseline = (section, environment.network_mode, &environment.allowed_hosts[..]);
        for (section, mode, hosts) in [own, baseline] {
            if mode != Some(Network::Allowlist) && !hosts.is_empty() {
                let key = format!("{section}.allowed_hosts");
                return Err(bad(&key, "go with network_mode = \"allowlist\""));
            }
        }
        let why = "task code is never given a network";
        let (section, mode, hosts) = if own.1.is_some() { own } else { baseline };
        let key = format!("{section}.network_mode");
        match mode {
            Some(Network::Public) => self.refuse(&key, "public", why),
            Some(Network::Allowlist) if !hosts.is_empty() => {
                self.refuse(&key, "allowlist", why);
                self.refuse(&format!("{section}.allowed_hosts"), hosts.to_vec(), why);
            }
            None if environment.allow_internet == Some(true) => {
                self.refuse(&format!("{section}.allow_internet"), true, why);
            }
            _ => {}
        }
        Ok(())
    }

    /// Harbor fills `${NAME}` from the host, which would hand a volunteer's secrets to a task.
    fn env(&mut self, section: &str, env: &Env) -> Env {
        let mut resolved = Env::new();
        for (name, value) in env {
            let template = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
            let value = match template.map(|template| template.split_once(":-")) {
                None => value,
                Some(Some((_, default))) => default,
                Some(None) => {
                    let why = "the host's variables are never read; write a value or a default";
                    self.refuse(&format!("{section}.env.{name}"), value.as_str(), why);
                    continue;
                }
            };
            resolved.insert(name.clone(), value.to_owned());
        }
        resolved
    }

    fn main_service(&mut self, key: &str, service: Option<&str>) {
        if let Some(service) = service.filter(|service| *service != "main") {
            self.refuse(key, service, "a task has one sandbox, and no other services");
        }
    }

    fn hook(&mut self, hook: &schema::Hook) -> Result<Collect, Problem> {
        self.main_service("verifier.collect.service", hook.service.as_deref());
        let timeout = hook.timeout_sec.unwrap_or(COLLECT_TIMEOUT);
        Ok(Collect {
            script: hook.command.clone(),
            timeout: duration("verifier.collect.timeout_sec", timeout)?,
            user: hook.user.as_ref().map(User::spelled),
        })
    }

    fn artifact(&mut self, entry: &Value) -> Result<(RelativePath, Option<String>), Problem> {
        let artifact = match entry {
            Value::String(path) => schema::Artifact { source: path.clone(), ..Default::default() },
            table => table.clone().try_into().map_err(Box::new)?,
        };
        self.main_service("artifacts.service", artifact.service.as_deref());
        if !artifact.exclude.is_empty() {
            self.refuse("artifacts.exclude", artifact.exclude, "an artifact is taken whole");
        }
        let key = format!("artifacts: {:?}", artifact.source);
        let path = from_root(&artifact.source);
        let path = path.ok_or_else(|| bad(&key, "be an absolute path, with no `..`"))?;
        let destination = artifact.destination.filter(|path| !path.is_empty());
        let destination = destination.map(|path| path.trim_end_matches('/').to_owned());
        if destination.as_ref().is_some_and(|path| RelativePath::new(path).is_err()) {
            return Err(bad(&key, "have a relative `destination`, with no `..`"));
        }
        Ok((path, destination))
    }
}

/// An absolute path in a sandbox, as a path from its root.
pub fn from_root(path: &str) -> Option<RelativePath> {
    RelativePath::new(path.strip_prefix('/')?.trim_end_matches('/')).ok()
}

/// JSON has one spelling for a value, whatever version of a TOML library is in use.
fn json(value: &Value) -> String {
    serde_json::to_value(value).unwrap_or_default().to_string()
}

fn inline(table: &toml::Table) -> String {
    json(&table.clone().into())
}

fn bad(key: &str, must: &'static str) -> Problem {
    Problem::BadSetting { key: key.to_owned(), must }
}

fn thousandths(key: &str, value: Option<f64>) -> Result<Option<u64>, Problem> {
    let scaled = |value: f64| match (0.001..=1e9).contains(&value) {
        true => Ok((value * 1000.0).round() as u64),
        false => Err(bad(key, "be from 0.001 to 1e9")),
    };
    value.map(scaled).transpose()
}

fn duration(key: &str, seconds: f64) -> Result<Duration, Problem> {
    Ok(Duration::from_millis(thousandths(key, Some(seconds))?.unwrap_or_default()))
}

/// `size` is the older spelling, such as `2G`.
fn megabytes(key: &str, size: Option<&str>, mb: Option<u64>) -> Result<Option<u64>, Problem> {
    let parse = |size: &str| {
        let size = size.trim().to_ascii_uppercase();
        let units = [('G', 1024.0), ('M', 1.0), ('K', 1.0 / 1024.0)].into_iter();
        let mut scaled = units.filter_map(|(unit, scale)| {
            Some(size.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
        });
        scaled.next().map(|mb| mb as u64).ok_or_else(|| bad(key, "be a size such as \"2G\""))
    };
    match (size.map(parse).transpose()?, mb) {
        (Some(old), Some(new)) if old != new => Err(bad(key, "agree with its `_mb` spelling")),
        (old, new) => match old.or(new) {
            Some(0 | 1_000_000_001..) => Err(bad(&format!("{key}_mb"), "be from 1 to 1e9")),
            mb => Ok(mb),
        },
    }
}
