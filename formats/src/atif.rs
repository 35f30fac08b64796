//! A lenient reader of the Agent Trajectory Interchange Format, versions 1.0 to 1.8.
//!
//! A trajectory is stored whole. This reads only what benchproof acts on.

use benchproof_rules::records::{Request, Tokens};
use serde_json::Value;

use crate::calls::{Call, Outcome};
use crate::lenient::{Fields, parse_json};
use crate::names::{bare_model, same_model, tools_called};

const TOP_FIELDS: &[&str] = &[
    "schema_version",
    "session_id",
    "trajectory_id",
    "agent",
    "steps",
    "notes",
    "final_metrics",
    "continued_trajectory_ref",
    "extra",
    "subagent_trajectories",
];

#[derive(Debug, thiserror::Error)]
pub enum AtifError {
    #[error("it cannot be read as JSON: {0}")]
    Json(serde_json::Error),
    #[error("it is not an ATIF trajectory: it has no list of `steps`")]
    NoSteps,
}

/// What a trajectory says, its embedded subagents included. Steps that are marked as copied
/// context are left out, since they repeat earlier ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trajectory {
    pub agent: Option<String>,
    pub agent_version: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub agent_steps: u64,
    /// Each step of the agent, in the form in which the proxy notes a call.
    pub replies: Vec<Call>,
    /// Those by another model than `model` name it.
    pub model_calls: Vec<Request>,
    /// The file's own total, which can cover calls that are in other files.
    pub stated_tokens: Option<Tokens>,
    /// Whether `model_calls` are all the calls: none unreadable, in another file, or missing from
    /// the stated total.
    pub calls_complete: bool,
    pub warnings: Vec<String>,
}

impl Trajectory {
    pub fn read(bytes: &[u8]) -> Result<Self, AtifError> {
        let root = parse_json(bytes).map_err(AtifError::Json)?;
        let top =
            root.as_object().filter(|_| root["steps"].is_array()).ok_or(AtifError::NoSteps)?;
        let mut fields = Fields::default();
        let version = fields.text(&root, "/schema_version").unwrap_or_default();
        if !matches!(version.strip_prefix("ATIF-v1.").map(str::as_bytes), Some([b'0'..=b'8'])) {
            fields.warn(format!("the schema version {version:?} is not ATIF-v1.0 to ATIF-v1.8"));
        }
        for name in top.keys().filter(|name| !TOP_FIELDS.contains(&name.as_str())) {
            fields.warn(format!("the field {name:?} is unknown"));
        }
        let mut trajectory = Self {
            agent: fields.text(&root, "/agent/name"),
            agent_version: fields.text(&root, "/agent/version"),
            model: fields.text(&root, "/agent/model_name"),
            stated_tokens: tokens(&mut fields, &root, "/final_metrics", "total_"),
            calls_complete: root["continued_trajectory_ref"].is_null(),
            ..Self::default()
        };
        trajectory.add_steps(&mut fields, &root, true);
        trajectory.model_calls = requests(&trajectory.replies, trajectory.model.as_deref());

        let sum: Tokens = trajectory.model_calls.iter().map(|call| call.tokens).sum();
        let exceeds = |it: Tokens| it.prompt() > sum.prompt() || it.output > sum.output;
        if trajectory.model_calls.is_empty() || trajectory.stated_tokens.is_some_and(exceeds) {
            trajectory.calls_complete = false;
        }
        Ok(Self { warnings: fields.warnings, ..trajectory })
    }

    /// The better of the sum over calls and the stated total. `None` if there is neither.
    pub fn tokens(&self) -> Option<Tokens> {
        let sum = || self.model_calls.iter().map(|call| call.tokens).sum();
        let stated = self.stated_tokens.filter(|_| !self.calls_complete);
        stated.or_else(|| (!self.model_calls.is_empty()).then(sum))
    }

    fn add_steps(&mut self, fields: &mut Fields, trajectory: &Value, main: bool) {
        let default_model = fields.text(trajectory, "/agent/model_name");
        for step in fields.list(trajectory, "/steps") {
            if step["is_copied_context"] == true {
                continue;
            }
            let results = fields.list(step, "/observation/results").iter();
            let mut subagents = results.flat_map(|it| fields.list(it, "/subagent_trajectory_ref"));
            if subagents.any(|subagent| subagent["trajectory_path"].is_string()) {
                self.calls_complete = false;
            }
            if step["source"] == "agent" {
                self.add_agent_step(fields, step, default_model.as_deref(), main);
            }
        }
        for subagent in fields.list(trajectory, "/subagent_trajectories") {
            self.add_steps(fields, subagent, false);
        }
    }

    fn add_agent_step(
        &mut self,
        fields: &mut Fields,
        step: &Value,
        default_model: Option<&str>,
        main: bool,
    ) {
        self.agent_steps += 1;
        let model = fields.text(step, "/model_name").or(default_model.map(str::to_owned));
        let effort = fields.text(step, "/reasoning_effort");
        self.model = self.model.take().or(model.clone());
        self.effort = self.effort.take().or(effort.clone());
        let mut called = Vec::new();
        for call in fields.list(step, "/tool_calls") {
            let Some(name) = fields.text(call, "/function_name") else { continue };
            called.extend(tools_called(&name, call["arguments"]["input"].as_str().unwrap_or("")));
        }
        let time = fields.time(step, "/timestamp").and_then(|it| it.as_second().try_into().ok());
        let tokens = tokens(fields, step, "/metrics", "");
        self.calls_complete &= tokens.is_some() || step["metrics"].is_null();
        let one_hour =
            fields.count(step, "/metrics/extra/cache_creation/ephemeral_1h_input_tokens");
        self.replies.push(Call {
            time: time.unwrap_or(0),
            outcome: Outcome::Answered,
            // Harbor's converter for Claude Code leaves subagents' steps among the others.
            main: main && step["extra"]["is_sidechain"] != true,
            model,
            effort,
            called,
            tokens,
            cache_write_1h: one_hour.unwrap_or(0),
            ..Call::default()
        });
    }
}

/// The calls that have counters, as the usage of a run of the model `own`.
pub fn requests(calls: &[Call], own: Option<&str>) -> Vec<Request> {
    let request = |call: &Call| {
        let tokens = call.tokens?;
        let other = call.model.as_deref().filter(|it| own.is_some_and(|own| !same_model(own, it)));
        Some(Request {
            time: Some(call.time).filter(|time| *time > 0),
            tokens,
            model: other.and_then(|name| bare_model(name).parse().ok()),
            cache_write_1h: call.cache_write_1h.min(tokens.cache_write),
            context: None,
        })
    };
    calls.iter().filter_map(request).collect()
}

fn tokens(fields: &mut Fields, parent: &Value, at: &str, prefix: &str) -> Option<Tokens> {
    let mut count = |folder, name| fields.count(parent, &format!("{at}/{folder}{prefix}{name}"));
    let (prompt, output) = (count("", "prompt_tokens"), count("", "completion_tokens"));
    let cache_read = count("", "cached_tokens");
    // ATIF has no field for cache writes. These are the names that Harbor's converters use.
    let cache_write = count("extra/", "cache_creation_input_tokens")
        .or_else(|| count("extra/", "cache_write_input_tokens"));
    let (read, written) = (cache_read.unwrap_or(0), cache_write.unwrap_or(0));
    let tokens = Tokens::from_inclusive(prompt?, read, written, output.unwrap_or(0));
    if tokens.is_none() {
        fields.warn("more tokens are cached than the prompt holds, so they are left out".into());
    }
    tokens
}
