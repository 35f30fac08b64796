use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{User, checkout};

pub(super) const KEY: &str = "dummy.key.of.no.known.shape";

pub(super) struct Agent {
    name: &'static str,
    pub(super) version: &'static str,
    pub(super) model: &'static str,
}

pub(super) const CODEX: Agent = Agent { name: "codex", version: "0.177.3", model: "gpt-5.5" };
pub(super) const CLAUDE_CODE: Agent =
    Agent { name: "claude-code", version: "2.1.358", model: "claude-opus-4-6" };

impl Agent {
    /// A reply that starts a subagent.
    pub(super) fn subagent(&self) -> Value {
        match self.name {
            "codex" => {
                let input = json!({"message": "Help.", "fork_context": true});
                json!({"namespace": "multi_agent_v1", "tool": "spawn_agent", "input": input})
            }
            _ => {
                let input =
                    json!({"description": "Help", "prompt": "Help.", "run_in_background": false});
                json!({"tool": "Agent", "input": input})
            }
        }
    }

    /// The shipped agent file, with the scripted server as its provider and its only host.
    fn file(&self, address: &str) -> String {
        let head = format!("extends = '{}'\nhosts = ['{address}']", self.name);
        if self.name != "codex" {
            let env =
                format!("ANTHROPIC_BASE_URL = 'http://{address}', CLAUDE_CODE_MAX_RETRIES = '0'");
            return format!("{head}\nenv = {{{env}}}");
        }
        let shipped = fs::read_to_string(checkout("runner/agents/codex.toml")).unwrap();
        let config =
            shipped.split("config.toml\" = '''").nth(1).unwrap().split("'''").next().unwrap();
        format!(
            "{head}\nfiles.'.codex/config.toml' = '''\nmodel_provider = 'scripted'\n{config}
[model_providers.scripted]
name = 'scripted'
base_url = 'http://{address}/v1'
wire_api = 'responses'
env_key = 'CODEX_API_KEY'
request_max_retries = 0
stream_max_retries = 0\n'''"
        )
    }
}

/// `model_server.py`, which ends when this is dropped.
pub(super) struct Model {
    server: Child,
    pub(super) address: String,
    log: PathBuf,
}

impl Model {
    pub(super) fn start(user: &User, replies: &[Value]) -> Self {
        user.write("replies.json", json!(replies).to_string());
        user.write("requests.jsonl", "");
        let log = user.path("requests.jsonl");
        let script = checkout("cli/tests/suite/agents/model_server.py");
        let mut python = Command::new("python3");
        python.args([&script, &user.path("replies.json"), &log]);
        let mut server = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, address: format!("127.0.0.1:{port}"), log }
    }

    /// With a dummy key, and with npm's settings from this process but nothing else.
    pub(super) fn command(user: &User, args: &[&str]) -> Command {
        let is_for_npm = |(name, _): &(String, String)| {
            name.to_lowercase().starts_with("npm_config_") || name == "NODE_EXTRA_CA_CERTS"
        };
        let mut command = user.command(args);
        command.envs(std::env::vars().filter(is_for_npm)).env("TMPDIR", user.path("tmp"));
        command.env("OPENAI_API_KEY", KEY).env("ANTHROPIC_API_KEY", KEY);
        command
    }

    pub(super) fn run(&self, user: &User, agent: &Agent, more: &[&str]) -> Command {
        // Each agent is several hundred megabytes, so all tests share one fetch.
        let builds = Path::new(env!("CARGO_TARGET_TMPDIR")).join("agent-builds");
        for folder in [&builds, &user.path("home"), &user.path("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        std::os::unix::fs::symlink(builds, user.path("home/builds")).unwrap();
        user.write("agent.toml", agent.file(&self.address));
        let mut command = Self::command(user, &["run", "--agent", "agent.toml", "--json"]);
        command.arg(checkout("tasks/programming/build-order")).args(["-o", "out.bundle"]);
        command.args([
            "--agent-version",
            agent.version,
            "--model",
            agent.model,
            "--effort",
            "high",
        ]);
        command.args(["--sandbox", "docker", "--max-time", "5m"]).args(more);
        command
    }

    pub(super) fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(&self.log).unwrap();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The sum of the counters that it sent.
    pub(super) fn tokens(&self) -> Value {
        let requests = self.requests();
        let sum =
            |name| requests.iter().map(|it| it["tokens"][name].as_u64().unwrap()).sum::<u64>();
        ["input", "cache_read", "cache_write", "output"]
            .map(|name| (name, sum(name)))
            .into_iter()
            .collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // `wait` closes its standard input first.
        let _ = self.server.wait();
    }
}
