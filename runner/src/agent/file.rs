//! Agent files: all that is particular to one agent, as TOML. `docs/agents.md` is their manual.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use benchproof_formats::settings;
use benchproof_objects::RelativePath;
use benchproof_rules::Label;
use serde::Deserialize;
use toml::{Table, Value};

use super::runtime::Runtime;
use crate::egress::{BaseUrl, Endpoint, PathRule};
use crate::error::Cause;
use crate::logs::LogFormat;
use crate::{Error, Machine, Result};

macro_rules! shipped {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../agents/", $name, ".toml")))),*]
    };
}

const SHIPPED: &[(&str, &str)] = shipped!(
    "claude-code",
    "codex",
    "codex-deepseek",
    "dsh",
    "gemini-cli",
    "grok-build",
    "kimi-code",
    "mini-swe-agent",
    "opencode",
    "zcode"
);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AgentFile {
    pub(crate) name: Label,
    pub(crate) provider: Option<Label>,
    /// Run by bash, with the prompt on standard input.
    pub(crate) command: String,
    /// Runs before `command` in the same shell, if the user names a server.
    pub(crate) base_url: Option<String>,
    /// The server that the user has named.
    #[serde(skip)]
    pub(crate) server: Option<BaseUrl>,
    #[serde(default)]
    pub(crate) needs_model: bool,
    /// `None` passes any effort through.
    pub(crate) efforts: Option<Vec<Label>>,
    #[serde(default)]
    pub(crate) hosts: Vec<Endpoint>,
    /// The requests that get the login. If there is one, all others to `hosts` are refused.
    #[serde(default = "PathRule::for_inference")]
    pub(crate) paths: Vec<PathRule>,
    #[serde(default = "PathRule::for_refresh")]
    pub(crate) refresh_paths: Vec<PathRule>,
    /// The proxy does not look inside TLS, and the agent holds the login itself.
    #[serde(default)]
    pub(crate) sealed: bool,
    #[serde(default)]
    pub(crate) log: LogFormat,
    /// Folders in the agent's home that hold its conversation.
    #[serde(default)]
    pub(crate) state: Vec<RelativePath>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    /// Written into the agent's home.
    #[serde(default)]
    pub(crate) files: BTreeMap<RelativePath, String>,
    pub(crate) build: Option<BuildSource>,
    pub(crate) runtime: Option<Runtime>,
    /// The first one that this machine has is used.
    #[serde(default)]
    pub(crate) login: Vec<LoginSource>,
    pub(crate) login_advice: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`npm` or `pypi`; or `version`, `sha256` and `url`; or `version` and `path`"
)]
pub(crate) enum BuildSource {
    Npm {
        npm: String,
        version: Option<String>,
        /// The day as of which the pinned version's dependencies are chosen.
        as_of: Option<jiff::civil::Date>,
        /// Packages that it installs and does not need.
        #[serde(default)]
        without: Vec<String>,
    },
    Pypi {
        pypi: String,
        version: Option<String>,
        as_of: Option<jiff::civil::Date>,
        #[serde(default)]
        without: Vec<String>,
    },
    /// One file, by architecture.
    Download { version: String, url: BTreeMap<String, String>, sha256: BTreeMap<String, String> },
    /// One file, the same for every architecture, which the volunteer has fetched.
    Local {
        version: String,
        path: String,
        /// `None` takes the file as it is. A submission names its id either way.
        sha256: Option<String>,
    },
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "`variable`; or `file` and `to`")]
pub(crate) enum LoginSource {
    Variable {
        variable: String,
        /// Its name in the sandbox, if that is another.
        to: Option<String>,
        /// For an agent with several providers: which models this login is for, and where it goes.
        model_prefix: Option<String>,
        #[serde(default)]
        hosts: Vec<Endpoint>,
    },
    File {
        /// Where it may be on this machine, in order.
        file: Vec<String>,
        /// Where it goes in the agent's home.
        to: RelativePath,
        /// The one top-level member that the agent gets, if the file holds other logins too.
        only: Option<String>,
        /// The members, at any depth, that a refresh may change.
        #[serde(default)]
        refreshed: Vec<String>,
    },
}

impl AgentFile {
    pub(crate) fn of_script(name: Label, command: &str) -> Self {
        Self {
            name,
            provider: None,
            command: command.to_owned(),
            base_url: None,
            server: None,
            needs_model: false,
            efforts: None,
            hosts: Vec::new(),
            paths: Vec::new(),
            refresh_paths: Vec::new(),
            sealed: false,
            log: LogFormat::Atif,
            state: Vec::new(),
            env: BTreeMap::new(),
            files: BTreeMap::new(),
            build: None,
            runtime: None,
            login: Vec::new(),
            login_advice: None,
        }
    }

    /// `name` is a path if it ends in `.toml`. Otherwise the user's own file of that name is
    /// preferred to a shipped one.
    pub(crate) fn load(machine: &Machine, name: &str) -> Result<Self> {
        let own = machine.home.join("agents").join(format!("{name}.toml"));
        let path = if name.to_lowercase().ends_with(".toml") { Path::new(name) } else { &own };
        let (file, text) = match shipped(name) {
            _ if path != own || own.exists() => {
                (path.display().to_string(), settings::read_text(path)?)
            }
            Some(text) => (format!("{name}.toml"), text.to_owned()),
            None => return Err(Error::UnknownAgent { name: name.into(), known: known(machine) }),
        };
        Self::parse(&text).map_err(|source| Error::AgentFile { file, source })
    }

    fn parse(text: &str) -> Result<Self, Cause> {
        let mut file: Self = extended(text)?.try_into()?;
        match (&file.build, file.runtime) {
            (Some(BuildSource::Pypi { .. }), Some(Runtime::Node)) => {
                return Err("a `build` from PyPI needs the `runtime` python".into());
            }
            (Some(BuildSource::Pypi { .. }), _) => file.runtime = Some(Runtime::Python),
            (None, Some(_)) => {
                return Err("a `runtime` is part of a `build`, which is missing".into());
            }
            _ => {}
        }
        if file.log.is_native() && file.state.is_empty() {
            return Err("this `log` is read from the folders in `state`, which names none".into());
        }
        let is_login = |path: &RelativePath| {
            let inside = |to: &RelativePath| Path::new(to.as_str()).starts_with(path.as_str());
            file.login.iter().any(|it| matches!(it, LoginSource::File { to, .. } if inside(to)))
        };
        if let Some(path) = file.state.iter().find(|path| is_login(path)) {
            return Err(format!("`state` names {path}, which holds the login").into());
        }
        Ok(file)
    }

    /// With that server as its only host. `None` if it cannot be pointed at one.
    pub(crate) fn served_by(&self, server: &BaseUrl) -> Option<Self> {
        let setup = self.base_url.as_ref().filter(|_| !self.sealed)?;
        let mut env = self.env.clone();
        env.insert("BENCHPROOF_BASE_URL".to_owned(), server.in_sandbox());
        Some(Self {
            provider: None,
            command: format!("{}\n{}", setup.trim_end(), self.command),
            server: Some(server.clone()),
            efforts: None,
            hosts: vec![BaseUrl::stand_in()],
            paths: PathRule::for_inference(),
            refresh_paths: Vec::new(),
            env,
            ..self.clone()
        })
    }

    /// The hosts that its calls really go to.
    pub(crate) fn destinations(&self) -> Vec<Endpoint> {
        self.server.as_ref().map_or_else(|| self.hosts.clone(), |server| vec![server.endpoint()])
    }
}

fn shipped(name: &str) -> Option<&'static str> {
    SHIPPED.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// Every name that `--agent` takes on this machine.
pub(crate) fn known(machine: &Machine) -> Vec<String> {
    let own = fs::read_dir(machine.home.join("agents")).into_iter().flatten().flatten();
    let own = own.filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".toml")?.to_owned()));
    let built_in = SHIPPED.iter().map(|(name, _)| *name).chain(["command", "nop", "oracle"]);
    let mut names: Vec<String> = built_in.map(str::to_owned).chain(own).collect();
    names.sort();
    names.dedup();
    names
}

/// The file's keys over those of the shipped agent that it `extends`. `env` and `files` merge.
fn extended(text: &str) -> Result<Table, Cause> {
    let mut own: Table = text.replace("\r\n", "\n").parse()?;
    let Some(base) = own.remove("extends") else { return Ok(own) };
    let text = base.as_str().and_then(shipped);
    let mut merged = extended(text.ok_or(format!("`extends` = {base} is no shipped agent"))?)?;
    for (key, value) in own {
        match (merged.get_mut(&key), value) {
            (Some(Value::Table(base)), Value::Table(more)) if key != "build" => base.extend(more),
            (_, value) => drop(merged.insert(key, value)),
        }
    }
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shipped_agent_is_whole() {
        for (name, text) in SHIPPED {
            let file = AgentFile::parse(text).unwrap_or_else(|error| panic!("{name}: {error}"));
            assert_eq!(&*file.name, *name, "a claim for it could not be answered");
            assert!(file.build.is_some() && !file.login.is_empty() && !file.sealed, "{name}");
            let script = file.base_url.unwrap_or_default() + &file.command;
            let parsed = std::process::Command::new("bash").args(["-nc", &script]).status();
            assert!(parsed.unwrap().success(), "{name}");
        }
    }
}
