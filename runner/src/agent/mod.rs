//! The programs that can be put to work on a task.

mod build;
mod file;
mod login;
mod npm;
mod pypi;
mod runtime;
mod tool;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Files, Id};
use benchproof_rules::{Label, records};
use benchproof_sandbox::{Ending, Output};
use serde::{Deserialize, Serialize};

pub(crate) use self::build::Build;
pub(crate) use self::file::{AgentFile, known as known_agents};
pub(crate) use self::login::{Found as FoundLogin, Given, Login, Vault};
use crate::egress::{BaseUrl, Endpoint};
use crate::{Error, Machine, Result};

/// In the sandbox: the agent's build.
pub(crate) const PROGRAM: &str = "benchproof/program";
/// In the sandbox: the agent's settings, login and conversation. `HOME` stays the image's, since
/// toolchains live there.
pub(crate) const AGENT_HOME: &str = "benchproof/home";
const MAX_SCRIPT_BYTES: u64 = 64 << 20;
/// For a script: what OpenAI's and Anthropic's libraries read.
const USUAL_VARIABLES: &str =
    "export OPENAI_BASE_URL=$BENCHPROOF_BASE_URL OPENAI_API_KEY=$BENCHPROOF_API_KEY
export ANTHROPIC_BASE_URL=${BENCHPROOF_BASE_URL%/v1} ANTHROPIC_API_KEY=$BENCHPROOF_API_KEY";

/// An agent as a user names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentChoice {
    /// `oracle`, `nop`, `command`, an agent file's name, or the path of one.
    pub agent: String,
    /// What `command` runs: a script's file, or else its text.
    pub script: Option<PathBuf>,
    pub command: Option<String>,
    /// What `command` is called in submissions.
    pub name: Option<Label>,
    /// An exact version. Without one, the agent file's pin or else the latest stable is used.
    pub version: Option<String>,
    /// What the hub last confirmed as the latest, for when the registry cannot be reached.
    pub confirmed_version: Option<String>,
    /// A server to call in place of the agent's provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<BaseUrl>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Nop,
    Oracle,
    Worker,
}

/// An agent that is ready to run. Runs that share one share its build, and so its version.
pub struct Agent {
    pub(crate) role: Role,
    pub(crate) file: AgentFile,
    pub(crate) machine: Machine,
    choice: AgentChoice,
    script: Option<Vec<u8>>,
    builds: Mutex<BTreeMap<String, Arc<Build>>>,
}

impl Agent {
    fn new(role: Role, file: AgentFile) -> Self {
        let (machine, choice, builds) = Default::default();
        Self { role, file, machine, choice, script: None, builds }
    }

    /// Does nothing, so its answer is empty.
    pub fn nop() -> Result<Self> {
        Ok(Self::new(Role::Nop, AgentFile::of_script("nop".parse()?, "true")))
    }

    /// Runs the task's reference solution.
    pub fn oracle() -> Result<Self> {
        let file = AgentFile::of_script("oracle".parse()?, "exec bash /solution/solve.sh");
        Ok(Self::new(Role::Oracle, file))
    }

    /// Runs a script in the task's working folder. Bash runs it unless it starts
    /// with `#!` or is a Linux program.
    pub fn command(name: Label, script: impl Into<Vec<u8>>) -> Self {
        let script = script.into();
        let runs_itself = script.starts_with(b"#!") || script.starts_with(b"\x7fELF");
        let command = format!("exec {}/{PROGRAM}/script", if runs_itself { "" } else { "bash " });
        let base_url = Some(USUAL_VARIABLES.to_owned());
        let file = AgentFile { base_url, ..AgentFile::of_script(name, &command) };
        Self { script: Some(script), ..Self::new(Role::Worker, file) }
    }

    pub fn load(machine: &Machine, choice: &AgentChoice) -> Result<Self> {
        let script = choice.script.as_ref().map(|path| read_within(path, MAX_SCRIPT_BYTES));
        let script = script.transpose()?.or(choice.command.clone().map(String::into_bytes));
        let mut agent = match choice.agent.as_str() {
            "nop" => Self::nop()?,
            "oracle" => Self::oracle()?,
            "command" => {
                let name = choice.name.clone().map_or_else(|| "command".parse(), Ok)?;
                Self::command(name, script.clone().unwrap_or_default())
            }
            name => Self::new(Role::Worker, AgentFile::load(machine, name)?),
        };
        if let Some(server) = &choice.base_url {
            let unable = || agent.unsuited("cannot be pointed at another server with --base-url");
            agent.file = agent.file.served_by(server).ok_or_else(unable)?;
        }
        match (&agent.script, script) {
            (Some(_), None) => Err(agent.unsuited("needs --script FILE or --command TEXT")),
            (Some(_), Some(script)) if has_windows_line_ends(&script) => {
                Err(agent.unsuited("cannot run a script with Windows line ends; save it with LF"))
            }
            (None, Some(_)) => Err(agent.unsuited("takes no script; the agent `command` does")),
            (None, _) if choice.name.is_some() => Err(agent.unsuited("cannot be given a --name")),
            _ if choice.version.is_some() && agent.file.build.is_none() => {
                Err(agent.unsuited("has no build, so no version can be chosen"))
            }
            _ => Ok(Self { machine: machine.clone(), choice: choice.clone(), ..agent }),
        }
    }

    /// With this machine's proxies and home.
    pub fn on(self, machine: Machine) -> Self {
        Self { machine, ..self }
    }

    /// Its name in submissions.
    pub fn name(&self) -> &Label {
        &self.file.name
    }

    /// Whether a run is worth keeping: `oracle` and `nop` can be run again for nothing.
    pub(crate) fn does_work(&self) -> bool {
        self.role == Role::Worker
    }

    /// Refuses a model or effort that the agent cannot be given.
    pub fn check(&self, model: Option<&Label>, effort: Option<&Label>) -> Result<()> {
        if self.file.needs_model && model.is_none() {
            return Err(self.unsuited("needs a --model"));
        }
        match (&self.file.efforts, effort) {
            (Some(efforts), Some(effort)) if !efforts.contains(effort) => {
                let efforts: Vec<&str> = efforts.iter().map(|effort| &**effort).collect();
                Err(self.unsuited(format!("has the efforts {efforts:?}, not {:?}", &**effort)))
            }
            _ => Ok(()),
        }
    }

    /// Fails if the agent needs a login, and this machine has none.
    pub(crate) fn check_login(&self, model: Option<&Label>) -> Result<()> {
        FoundLogin::first(self, model).map(drop)
    }

    /// Takes the benchmark's pin unless a version was chosen, and the version that it confirms.
    pub fn following(mut self, benchmark: &records::Benchmark) -> Self {
        let pinned = benchmark.pinned_version(self.name()).map(ToString::to_string);
        let confirmed = benchmark.confirmed_version(self.name()).map(ToString::to_string);
        (self.choice.version, self.choice.confirmed_version) =
            (self.choice.version.or(pinned), confirmed);
        self
    }

    pub(crate) fn unsuited(&self, problem: impl Into<String>) -> Error {
        Error::Unsuited { agent: self.name().clone(), problem: problem.into() }
    }

    /// The id of its script, if it is one.
    pub(crate) fn script_id(&self) -> Option<Id> {
        self.script.as_deref().map(Id::of)
    }

    /// Whether it is a script whose interpreter is missing, so that not a line of it has run.
    pub(crate) fn failed_to_start(&self, output: &Output) -> bool {
        let said = String::from_utf8_lossy(&output.stderr);
        let first = said.lines().next().unwrap_or_default();
        let of_script = first.split_once(&format!("{PROGRAM}/script: ")).map(|(_, rest)| rest);
        let is_of_bash = of_script.is_some_and(|it| !it.starts_with("line "));
        self.script.is_some()
            && matches!(output.ending, Ending::Exited(126 | 127))
            && output.stdout.is_empty()
            && (is_of_bash || first.starts_with("/usr/bin/env: "))
    }

    /// Fetches the build for an OCI architecture, such as `amd64`, unless this machine has it.
    pub(crate) fn build(&self, architecture: &str) -> Result<Arc<Build>> {
        let mut builds = crate::machine::locked(&self.builds);
        if let Some(build) = builds.get(architecture) {
            return Ok(build.clone());
        }
        let mut build = match &self.file.build {
            Some(source) => build::obtain(self, source, architecture)?,
            None => Build::default(),
        };
        if let Some(script) = &self.script {
            build.files.add_executable("script", script.clone())?;
            build.id = self.script_id();
        }
        Ok(builds.entry(architecture.to_owned()).or_insert(Arc::new(build)).clone())
    }

    /// What goes into the sandbox for this agent, from its root, but for the login.
    pub(crate) fn files(&self, build: &Build, task: &TaskFolder) -> Result<Files> {
        let mut files = Files::new();
        files.add_folder(PROGRAM, &build.files)?;
        files.add_folder(AGENT_HOME, &Files::new())?;
        for (path, text) in &self.file.files {
            files.add_file(&format!("{AGENT_HOME}/{path}"), text.clone())?;
        }
        if self.role == Role::Oracle {
            files.add_folder("solution", task.solution_files())?;
        }
        Ok(files)
    }

    /// Its file, with the hosts that its login adds.
    pub(crate) fn file_with(&self, login: Option<&FoundLogin>) -> AgentFile {
        let mut file = self.file.clone();
        file.hosts.extend(login.iter().flat_map(|login| login.hosts.clone()));
        file
    }

    pub(crate) fn record(&self, build: &Build, hosts: &[Endpoint]) -> records::Agent {
        records::Agent {
            name: self.name().clone(),
            version: build.version.clone(),
            package: build.id,
            command: None,
            allowed_hosts: Some(hosts.iter().map(ToString::to_string).collect()),
        }
    }
}

/// A file that the user named.
pub(crate) fn read_within(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(max_bytes + 1).read_to_end(&mut bytes));
    if read.map_err(Error::input(path))? as u64 > max_bytes {
        return Err(Error::input(path)(format!("it is past the limit of {max_bytes} bytes")));
    }
    Ok(bytes)
}

fn has_windows_line_ends(script: &[u8]) -> bool {
    let first_line = script.split_inclusive(|byte| *byte == b'\n').next();
    !script.contains(&0) && first_line.is_some_and(|line| line.ends_with(b"\r\n"))
}
