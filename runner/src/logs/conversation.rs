//! An agent's conversations, as they are read from its own logs.

use benchproof_rules::records::{Ending, Tokens};
use serde_json::Value;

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
