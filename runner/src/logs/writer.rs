//! Writes conversations as ATIF 1.7.

use benchproof_rules::records::{Ending, Tokens};
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Conversation {
    pub(super) id: String,
    pub(super) agent: &'static str,
    pub(super) version: Option<String>,
    pub(super) steps: Vec<Step>,
    /// Its counters do not add up.
    pub(super) is_doubtful: bool,
    pub(super) failure: Option<Ending>,
}

/// A message to the model, or one reply of the model with the results of its tool calls.
#[derive(Default)]
pub(super) struct Step {
    /// `system`, `user` or `agent`.
    pub(super) source: &'static str,
    pub(super) time: Option<String>,
    pub(super) model: Option<String>,
    pub(super) effort: Option<String>,
    pub(super) message: String,
    pub(super) reasoning: String,
    pub(super) calls: Vec<Call>,
    pub(super) tokens: Option<Tokens>,
}

pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: Value,
    pub(super) result: Option<String>,
}

impl Conversation {
    pub(super) fn add_result(&mut self, call_id: &Value, result: &Value) {
        let mut calls = self.steps.iter_mut().rev().flat_map(|step| &mut step.calls);
        if let Some(call) = calls.find(|call| *call_id == *call.id) {
            call.result = Some(text_of(result));
        }
    }
}

impl Step {
    pub(super) fn new(source: &'static str, event: &Value) -> Self {
        let time = event["timestamp"].as_str().filter(|it| it.parse::<jiff::Timestamp>().is_ok());
        Self { source, time: time.map(str::to_owned), ..Self::default() }
    }

    fn to_atif(&self, step_id: usize) -> Value {
        let calls = self.calls.iter().map(|call| {
            let arguments = match &call.arguments {
                Value::Object(_) => call.arguments.clone(),
                other => json!({ "input": other }),
            };
            json!({"tool_call_id": call.id, "function_name": call.name, "arguments": arguments})
        });
        let results = self.calls.iter().filter_map(|call| {
            Some(json!({"source_call_id": call.id, "content": call.result.as_ref()?}))
        });
        let (calls, results): (Vec<_>, Vec<_>) = (calls.collect(), results.collect());
        without_nulls(json!({
            "step_id": step_id,
            "timestamp": self.time,
            "source": self.source,
            "model_name": self.model,
            "reasoning_effort": self.effort,
            "message": self.message,
            "reasoning_content": Some(&self.reasoning).filter(|it| !it.is_empty()),
            "tool_calls": (!calls.is_empty()).then_some(calls),
            "observation": (!results.is_empty()).then(|| json!({ "results": results })),
            "metrics": self.tokens.map(|tokens| metrics("", tokens)),
        }))
    }
}

pub(super) fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Text, or a list of parts. A part with no text, such as a picture, is only named.
pub(super) fn text_of(content: &Value) -> String {
    let part = |part: &Value| {
        string(&part["text"])
            .unwrap_or_else(|| format!("[{}]", part["type"].as_str().unwrap_or("?")))
    };
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(part).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// The totals cover the subagents too.
pub(super) fn atif(main: &Conversation, subagents: &[Conversation]) -> Value {
    let steps = [main].into_iter().chain(subagents).flat_map(|conversation| &conversation.steps);
    let total = steps.filter_map(|step| step.tokens).reduce(|sum, tokens| sum + tokens);
    let subagents = subagents
        .iter()
        .enumerate()
        .map(|(index, subagent)| trajectory(subagent, &format!("subagent-{}", index + 1)));
    let mut root = trajectory(main, "main");
    root["final_metrics"] = json!(total.map(|total| metrics("total_", total)));
    root["subagent_trajectories"] =
        json!(Some(subagents.collect::<Vec<_>>()).filter(|it| !it.is_empty()));
    without_nulls(root)
}

fn trajectory(conversation: &Conversation, id: &str) -> Value {
    let steps = conversation.steps.iter().enumerate().map(|(index, step)| step.to_atif(index + 1));
    json!({
        "schema_version": "ATIF-v1.7",
        "session_id": conversation.id,
        "trajectory_id": id,
        "agent": without_nulls(json!({
            "name": conversation.agent,
            "version": conversation.version.as_deref().unwrap_or_default(),
            "model_name": conversation.steps.iter().find_map(|step| step.model.as_ref()),
        })),
        "steps": steps.collect::<Vec<_>>(),
    })
}

/// ATIF's prompt includes the cached tokens.
fn metrics(prefix: &str, tokens: Tokens) -> Value {
    json!({
        format!("{prefix}prompt_tokens"): tokens.prompt(),
        format!("{prefix}completion_tokens"): tokens.output,
        format!("{prefix}cached_tokens"): tokens.cache_read,
        "extra": { format!("{prefix}cache_creation_input_tokens"): tokens.cache_write },
    })
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, it| !it.is_null()));
    object
}
