//! How a trial's settings departed from its task, by the fields of Harbor's `TrialConfig`.

use std::path::{Component, Path};

use serde_json::Value;

use crate::lenient::{Fields, dotted};

/// The agent faced something that its task does not give it.
const CONDITIONS: [&str; 15] = [
    "/extra_instructions",
    "/extra_instruction_paths",
    "/user_agent",
    "/source_trial",
    "/agent/skills",
    "/agent/mcp_servers",
    "/agent/extra_allowed_hosts",
    "/agent/load_trajectory",
    "/agent/resume_trajectory",
    "/agent/kwargs/prompt_template_path",
    "/environment/extra_allowed_hosts",
    "/environment/extra_docker_compose",
    "/environment/env",
    "/environment/override_gpus",
    "/environment/override_tpu",
];
const LIMITS: [&str; 5] = [
    "/agent/override_timeout_sec",
    "/agent/max_timeout_sec",
    "/environment/override_cpus",
    "/environment/override_memory_mb",
    "/environment/override_storage_mb",
];
const GRADING: [&str; 6] = [
    "/verifier/override_timeout_sec",
    "/verifier/max_timeout_sec",
    "/verifier/env",
    "/verifier/import_path",
    "/verifier/kwargs",
    "/verifier/extra_allowed_hosts",
];
/// Where an agent's own program, login and logs go. A mount there is part of the agent.
const AGENTS_PLACES: [&str; 4] = ["/home", "/root", "/installed-agent", "/logs"];

/// The names of the settings that depart, by what they change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Departures {
    pub conditions: Vec<String>,
    /// Only with the task at hand can one tell that such a limit is the task's own.
    pub limits: Vec<String>,
    /// These bear only on the reward that the trial states.
    pub grading: Vec<String>,
}

impl Departures {
    pub fn all(&self) -> Vec<&str> {
        [&self.conditions, &self.limits, &self.grading]
            .into_iter()
            .flatten()
            .map(|it| &**it)
            .collect()
    }

    pub(super) fn read(config: &Value) -> Self {
        let set = |pointers: &[&str]| -> Vec<String> {
            let set = pointers.iter().filter(|it| config.pointer(it).is_some_and(is_set));
            set.map(|pointer| dotted(pointer)).collect()
        };
        let mut found =
            Self { conditions: set(&CONDITIONS), limits: set(&LIMITS), grading: set(&GRADING) };
        let environment = &config["environment"];
        for key in ["cpu_enforcement_policy", "memory_enforcement_policy"] {
            // Neither of these caps what the agent may use.
            if environment[key] == "ignore" || environment[key] == "request" {
                found.conditions.push(format!("environment.{key}"));
            }
        }
        let mounts = ["mounts", "mounts_json"].map(|key| environment[key].as_array());
        if !mounts.into_iter().flatten().flatten().all(is_the_agents) {
            found.conditions.push("environment.mounts".into());
        }
        found.limits.extend(multiplier(config, "agent_timeout_multiplier"));
        found.grading.extend(multiplier(config, "verifier_timeout_multiplier"));
        found.grading.retain(|name| !found.limits.contains(name));
        found
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(on) => *on,
        Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

/// The key that stretches one phase's time, if any does.
fn multiplier(config: &Value, own: &str) -> Option<String> {
    let key = [own, "timeout_multiplier"].into_iter().find(|key| !config[key].is_null())?;
    (config[key].as_f64() != Some(1.0)).then(|| key.to_owned())
}

/// A mount is an object, or `source:target[:mode]`.
fn is_the_agents(mount: &Value) -> bool {
    let target = mount["target"].as_str().or_else(|| mount.as_str()?.split(':').nth(1));
    target.map(Path::new).is_some_and(|target| {
        AGENTS_PLACES.iter().any(|place| target.starts_with(place))
            && !target.components().any(|part| part == Component::ParentDir)
    })
}

/// The limits that a trial's settings put in place of the task's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Overrides {
    timeout_multiplier: Option<f64>,
    timeout_sec: Option<f64>,
    max_timeout_sec: Option<f64>,
    pub cpus: Option<f64>,
    pub memory_mb: Option<u64>,
    pub storage_mb: Option<u64>,
}

impl Overrides {
    /// The agent's time limit in seconds, worked out as Pier and Harbor do.
    pub fn timeout_sec(&self, task_timeout_sec: Option<f64>) -> Option<f64> {
        let base = self.timeout_sec.or(task_timeout_sec)?;
        Some(
            base.min(self.max_timeout_sec.unwrap_or(base)) * self.timeout_multiplier.unwrap_or(1.0),
        )
    }

    pub(super) fn read(fields: &mut Fields, result: &Value) -> Self {
        Self {
            timeout_multiplier: fields
                .number(result, "/config/agent_timeout_multiplier")
                .or_else(|| fields.number(result, "/config/timeout_multiplier")),
            timeout_sec: fields.number(result, "/config/agent/override_timeout_sec"),
            max_timeout_sec: fields.number(result, "/config/agent/max_timeout_sec"),
            cpus: fields.number(result, "/config/environment/override_cpus"),
            memory_mb: fields.count(result, "/config/environment/override_memory_mb"),
            storage_mb: fields.count(result, "/config/environment/override_storage_mb"),
        }
    }
}
