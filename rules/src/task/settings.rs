//! From task.toml's many spellings to one set of settings.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use benchproof_objects::RelativePath;
use toml::Value;

use super::Problem;
use super::schema::{self, Env, Environment, Mode, TaskToml, User};
use crate::records::{Health, Limits, MAIN_SERVICE, Network};

// Harbor's defaults, in seconds.
const BUILD_TIMEOUT: f64 = 600.0;
const TESTS_TIMEOUT: f64 = 600.0;
const COLLECT_TIMEOUT: f64 = 60.0;

const NO_GPU: &str = "sandboxes have no GPU or TPU: make it run on CPUs, or import its results";
const NO_MCP: &str = "agents are given no MCP servers: offer the tools as a sidecar's HTTP API";
const NO_SKILLS: &str = "agents are given no skills: name the folder in instruction.md instead";
const NO_JUDGE: &str =
    "a model as judge cannot be replayed: write tests that need no key, or import its results";
const NO_HOST_VARIABLES: &str = "the host's variables are never read: write a value or a default";

/// Where and how the agent, or the tests, run.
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
    /// `None` if task.toml is silent.
    pub network: Option<Network>,
}

/// A script for `bash -c`, run once the agent has stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collect {
    /// `None` is the agent's own sandbox.
    pub service: Option<String>,
    pub script: String,
    pub timeout: Duration,
    pub user: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    /// Where Harbor keeps it in a trial folder.
    pub destination: Option<String>,
    /// Patterns, as for `tar --exclude`.
    pub exclude: Vec<String>,
    /// `None` is the agent's own sandbox.
    pub service: Option<String>,
}

/// Something that task.toml may say, but that cannot be honoured.
#[derive(Clone, Debug)]
pub struct Unsupported {
    pub key: String,
    pub value: String,
    /// Why not, and what to do.
    pub why: &'static str,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub agent: Phase,
    pub tests: Phase,
    pub solution_env: Env,
    pub hooks: Vec<Collect>,
    pub artifacts: BTreeMap<RelativePath, Artifact>,
    /// The tests run in the agent's own container.
    pub shares_container: bool,
    pub health: Option<Health>,
    pub unsupported: Vec<Unsupported>,
    /// Keys, with their values as JSON, that affect the agent and have no field in a statement.
    pub(super) stated: Vec<(String, String)>,
}

impl Settings {
    pub(super) fn resolve(toml: &TaskToml) -> Result<Self, Problem> {
        let TaskToml { agent, environment, verifier, .. } = toml;

        let mut for_agent = Resolver::default();
        if !toml.steps.is_empty() {
            let steps =
                toml.steps.iter().map(|step| format!("{} {}", step.name, inline(&step.agent)));
            let steps = Value::from(steps.collect::<Vec<_>>());
            for_agent.refuse("steps", steps, "a task has one step: make each step a task");
        }
        let mut agent_phase = for_agent.phase("environment", environment)?;
        agent_phase.limits.timeout_ms = thousandths("agent.timeout_sec", agent.timeout_sec)?;
        agent_phase.user = agent.user.as_ref().map(User::spelled);
        let own = ("agent", agent.network_mode, &agent.allowed_hosts[..]);
        agent_phase.network = for_agent.network(own, "environment", environment)?;
        let health = environment.healthcheck.as_ref().map(|it| for_agent.health(it)).transpose()?;
        let hooks = verifier.collect.iter().map(|hook| for_agent.hook(hook));
        let hooks = hooks.collect::<Result<_, _>>()?;
        let artifacts = toml.artifacts.iter().map(|artifact| for_agent.artifact(artifact));
        let artifacts = artifacts.collect::<Result<_, _>>()?;

        let mut for_tests = Resolver::default();
        let (section, tests_environment) = match &verifier.environment {
            Some(own) => ("verifier.environment", own),
            None => ("environment", environment),
        };
        let shares_container = match (verifier.environment_mode, &verifier.environment) {
            (Some(Mode::Shared), Some(_)) => {
                return Err(bad("verifier.environment_mode", "be \"separate\", or absent"));
            }
            (mode, own) => mode != Some(Mode::Separate) && own.is_none(),
        };
        if let Some(check) = verifier.environment.as_ref().and_then(|it| it.healthcheck.clone()) {
            let why = "separate tests have no services: start and await them in test.sh";
            for_tests.refuse("verifier.environment.healthcheck", check, why);
        }
        let mut tests = for_tests.phase(section, tests_environment)?;
        tests.image = tests.image.filter(|_| verifier.environment.is_some());
        let timeout = verifier.timeout_sec.or(Some(TESTS_TIMEOUT));
        tests.limits.timeout_ms = thousandths("verifier.timeout_sec", timeout)?;
        tests.user = verifier.user.as_ref().map(User::spelled);
        tests.env.extend(for_tests.env("verifier", &verifier.env));
        let own = ("verifier", verifier.network_mode, &verifier.allowed_hosts[..]);
        tests.network = for_tests.network(own, section, tests_environment)?;

        Ok(Self {
            agent: agent_phase,
            tests,
            solution_env: for_tests.env("solution", &toml.solution.env),
            hooks,
            artifacts,
            shares_container,
            health,
            unsupported: [for_agent.unsupported, for_tests.unsupported].concat(),
            stated: for_agent.stated,
        })
    }
}

/// Gathers what cannot be honoured, while it resolves the rest.
#[derive(Default)]
struct Resolver {
    unsupported: Vec<Unsupported>,
    stated: Vec<(String, String)>,
}

impl Resolver {
    fn refuse(&mut self, key: &str, value: impl Into<Value>, why: &'static str) {
        let value = value.into();
        self.unsupported.push(Unsupported { key: key.to_owned(), value: json(&value), why });
        self.state(key, value);
    }

    fn state(&mut self, key: &str, value: impl Into<Value>) {
        self.stated.push((key.to_owned(), json(&value.into())));
    }

    fn phase(&mut self, section: &str, from: &Environment) -> Result<Phase, Problem> {
        let key = |name: &str| format!("{section}.{name}");
        let listed = |list: &Vec<Value>| (!list.is_empty()).then(|| list.clone().into());
        let other_os = from.os.as_deref().filter(|os| !os.eq_ignore_ascii_case("linux"));
        let gpus = i64::try_from(from.gpus).ok().filter(|gpus| *gpus > 0);
        for (name, value, why) in [
            (
                "os",
                other_os.map(Value::from),
                "sandboxes run Linux: port it, or import its results",
            ),
            ("gpus", gpus.map(Value::from), NO_GPU),
            ("gpu_types", listed(&from.gpu_types), NO_GPU),
            ("tpu", from.tpu.clone(), NO_GPU),
            ("mcp_servers", listed(&from.mcp_servers), NO_MCP),
            ("skills_dir", from.skills_dir.clone(), NO_SKILLS),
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
            network: None,
        })
    }

    /// A phase's own mode overrides its environment's, which overrides `allow_internet`.
    fn network(
        &mut self,
        own: (&str, Option<schema::Network>, &[String]),
        section: &str,
        environment: &Environment,
    ) -> Result<Option<Network>, Problem> {
        let baseline = (section, environment.network_mode, &environment.allowed_hosts[..]);
        for (section, mode, hosts) in [own, baseline] {
            if mode != Some(schema::Network::Allowlist) && !hosts.is_empty() {
                let key = format!("{section}.allowed_hosts");
                return Err(bad(&key, "go with network_mode = \"allowlist\""));
            }
        }
        let (section, mode, hosts) = if own.1.is_some() { own } else { baseline };
        let key = format!("{section}.network_mode");
        Ok(match (mode, environment.allow_internet) {
            (Some(schema::Network::Public), _) => {
                self.state(&key, "public");
                Some(Network::Public)
            }
            (Some(schema::Network::Allowlist), _) if !hosts.is_empty() => {
                self.state(&key, "allowlist");
                self.state(&format!("{section}.allowed_hosts"), hosts.to_vec());
                let plain = |host: &String| host.trim().trim_end_matches('.').to_ascii_lowercase();
                let hosts = BTreeSet::from_iter(hosts.iter().map(plain));
                Some(Network::Allowlist(hosts.into_iter().collect()))
            }
            (None, Some(true)) => {
                self.state(&format!("{section}.allow_internet"), true);
                Some(Network::Public)
            }
            (None, None) => None,
            _ => Some(Network::Closed),
        })
    }

    /// With Harbor's defaults.
    fn health(&mut self, value: &Value) -> Result<Health, Problem> {
        let key = "environment.healthcheck";
        self.state(key, value.clone());
        let check: schema::Healthcheck = value.clone().try_into().map_err(Box::new)?;
        let tries = check.interval_sec.unwrap_or(5.0) * f64::from(check.retries.unwrap_or(3));
        let within = (check.start_period_sec.unwrap_or(0.0) + tries).max(1.0);
        Ok(Health {
            command: ["bash", "-c", &check.command].map(String::from).into(),
            timeout_ms: thousandths(key, check.timeout_sec)?.unwrap_or(30_000),
            within_ms: thousandths(key, Some(within))?.unwrap_or_default(),
        })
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
                    let is_judge = section == "verifier" && value.contains("API_KEY");
                    let why = if is_judge { NO_JUDGE } else { NO_HOST_VARIABLES };
                    self.refuse(&format!("{section}.env.{name}"), value.as_str(), why);
                    continue;
                }
            };
            resolved.insert(name.clone(), value.to_owned());
        }
        resolved
    }

    fn sidecar(&mut self, key: &str, service: &Option<String>) -> Option<String> {
        service.clone().filter(|name| name != MAIN_SERVICE).inspect(|name| self.state(key, &**name))
    }

    fn hook(&mut self, hook: &schema::Hook) -> Result<Collect, Problem> {
        let timeout = hook.timeout_sec.unwrap_or(COLLECT_TIMEOUT);
        Ok(Collect {
            service: self.sidecar("verifier.collect.service", &hook.service),
            script: hook.command.clone(),
            timeout: duration("verifier.collect.timeout_sec", timeout)?,
            user: hook.user.as_ref().map(User::spelled),
        })
    }

    fn artifact(&mut self, entry: &Value) -> Result<(RelativePath, Artifact), Problem> {
        let artifact = match entry {
            Value::String(path) => schema::Artifact { source: path.clone(), ..Default::default() },
            table => table.clone().try_into().map_err(Box::new)?,
        };
        let service = self.sidecar("artifacts.service", &artifact.service);
        if !artifact.exclude.is_empty() {
            self.state("artifacts.exclude", artifact.exclude.clone());
        }
        let key = format!("artifacts: {:?}", artifact.source);
        let path = from_root(&artifact.source);
        let path = path.ok_or_else(|| bad(&key, "be an absolute path, with no `..`"))?;
        let destination = artifact.destination.filter(|path| !path.is_empty());
        let destination = destination.map(|path| path.trim_end_matches('/').to_owned());
        if destination.as_ref().is_some_and(|path| RelativePath::new(path).is_err()) {
            return Err(bad(&key, "have a relative `destination`, with no `..`"));
        }
        Ok((path, Artifact { destination, exclude: artifact.exclude, service }))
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
