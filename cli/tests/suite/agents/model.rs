use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::{User, checkout};

pub(super) const KEY: &str = "dummy.key.of.no.known.shape";
const KEY_VARIABLES: [&str; 4] =
    ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "GEMINI_API_KEY"];

#[derive(Clone, Copy)]
pub(super) struct Agent {
    pub(super) name: &'static str,
    pub(super) version: &'static str,
    pub(super) model: &'static str,
}

pub(super) const CODEX: Agent = Agent { name: "codex", version: "0.177.3", model: "gpt-5.5" };
pub(super) const CLAUDE_CODE: Agent =
    Agent { name: "claude-code", version: "2.1.358", model: "claude-opus-4-6" };
pub(super) const OPENCODE: Agent =
    Agent { name: "opencode", version: "1.19.5", model: "anthropic/claude-opus-4-6" };
pub(super) const MINI_SWE_AGENT: Agent =
    Agent { name: "mini-swe-agent", version: "2.4.6", model: "anthropic/claude-opus-4-6" };
pub(super) const GEMINI_CLI: Agent =
    Agent { name: "gemini-cli", version: "0.72.0", model: "gemini-3.1-pro-preview" };

impl Agent {
    /// The reply that ends its work.
    pub(super) fn done(&self) -> Value {
        match self.name {
            "mini-swe-agent" => json!({"run": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}),
            _ => json!({"say": "Done."}),
        }
    }

    /// A reply that starts a subagent.
    pub(super) fn subagent(&self) -> Option<Value> {
        let (tool, input) = match self.name {
            "mini-swe-agent" | "gemini-cli" => return None,
            "codex" => {
                let input = json!({"message": "Help.", "fork_context": true});
                return Some(
                    json!({"namespace": "multi_agent_v1", "tool": "spawn_agent", "input": input}),
                );
            }
            "opencode" => (
                "task",
                json!({"description": "Help", "prompt": "Help.", "subagent_type": "general"}),
            ),
            _ => (
                "Agent",
                json!({"description": "Help", "prompt": "Help.", "run_in_background": false}),
            ),
        };
        Some(json!({"tool": tool, "input": input}))
    }
}

/// `model_server.py`, which ends when this is dropped. It is the user's web proxy, so the shipped
/// agent files are used as they are.
pub(super) struct Model {
    server: Child,
    pub(super) address: String,
    folder: PathBuf,
}

impl Model {
    pub(super) fn start(user: &User, replies: &[Value]) -> Self {
        user.write("model/replies.json", json!(replies).to_string());
        user.write("model/requests.jsonl", "");
        let (script, folder) =
            (checkout("cli/tests/suite/agents/model_server.py"), user.path("model"));
        let mut python = Command::new("python3");
        python.arg("-B").args([&script, &folder]);
        let mut server = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { server, address: format!("127.0.0.1:{port}"), folder }
    }

    /// With dummy keys, and with npm's settings from this process but nothing else.
    pub(super) fn command(&self, user: &User, args: &[&str]) -> Command {
        let is_for_npm = |(name, _): &(String, String)| {
            name.to_lowercase().starts_with("npm_config_") || name == "NODE_EXTRA_CA_CERTS"
        };
        let mut command = user.command(args);
        command.envs(std::env::vars().filter(is_for_npm)).env("TMPDIR", user.path("tmp"));
        // npm does not read this one.
        command
            .env("ALL_PROXY", &self.address)
            .env("CODEX_CA_CERTIFICATE", self.folder.join("ca.pem"));
        command.envs(KEY_VARIABLES.map(|name| (name, KEY)));
        command
    }

    pub(super) fn run(&self, user: &User, agent: &Agent, more: &[&str]) -> Command {
        self.run_on(&checkout("tasks/programming/build-order"), user, agent, more)
    }

    pub(super) fn run_on(&self, task: &Path, user: &User, agent: &Agent, more: &[&str]) -> Command {
        // Each agent is several hundred megabytes, so all tests share one fetch.
        let builds = Path::new(env!("CARGO_TARGET_TMPDIR")).join("agent-builds");
        for folder in [&builds, &user.path("home"), &user.path("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        if !user.path("home/builds").exists() {
            std::os::unix::fs::symlink(builds, user.path("home/builds")).unwrap();
        }
        let mut command =
            self.command(user, &["run", "--agent", agent.name, "--json", "-o", "out.bundle"]);
        command.arg(task).env("PATH", path_with_own_uv(user));
        command.args([
            "--agent-version",
            agent.version,
            "--model",
            agent.model,
            "--max-time",
            "5m",
        ]);
        let unless_given = |flag: [&'static str; 2]| (!more.contains(&flag[0])).then_some(flag);
        command.args(
            [["--effort", "high"], ["--sandbox", "docker"]]
                .into_iter()
                .flat_map(unless_given)
                .flatten(),
        );
        command.args(more);
        command
    }

    /// All that reached it.
    pub(super) fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.folder.join("requests.jsonl")).unwrap();
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Those that a model answered.
    pub(super) fn calls(&self) -> Vec<Value> {
        self.requests().into_iter().filter(|it| it["tokens"]["output"].as_u64() > Some(0)).collect()
    }

    /// The sum of the counters that it sent.
    pub(super) fn tokens(&self) -> Value {
        let calls = self.calls();
        let sum = |name| calls.iter().map(|it| it["tokens"][name].as_u64().unwrap()).sum::<u64>();
        ["input", "cache_read", "cache_write", "output"]
            .map(|name| (name, sum(name)))
            .into_iter()
            .collect()
    }
}

/// That uv has this machine's settings, since it would take the scripted provider for its proxy.
fn path_with_own_uv(user: &User) -> String {
    let is_for_uv =
        |name: &str| ["HOME", "PATH", "SSL_CERT_FILE"].contains(&name) || name.starts_with("UV_");
    let settings = std::env::vars().filter(|(name, _)| is_for_uv(name));
    let settings: String = settings.map(|(name, value)| format!("{name}='{value}' ")).collect();
    user.write("bin/uv", format!("#!/bin/sh\nexec env -i {settings}uv \"$@\""));
    fs::set_permissions(user.path("bin/uv"), PermissionsExt::from_mode(0o755)).unwrap();
    format!("{}:{}", user.path("bin").display(), std::env::var("PATH").unwrap())
}

impl Drop for Model {
    fn drop(&mut self) {
        // `wait` closes its standard input first.
        let _ = self.server.wait();
    }
}
