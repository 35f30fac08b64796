//! An agent's conversations, as its own logs or its calls show them.

use benchproof_rules::records::{Ending, Tokens};
use serde_json::Value;

#[derive(Default)]
pub(crate) struct Conversation {
    pub(crate) id: String,
    pub(crate) agent: String,
    pub(crate) version: Option<String>,
    pub(crate) steps: Vec<Step>,
    /// Its counters do not add up.
    pub(crate) is_doubtful: bool,
    pub(crate) failure: Option<Ending>,
}

/// A message to the model, or one reply of the model with the results of its tool calls.
#[derive(Default)]
pub(crate) struct Step {
    /// `system`, `user` or `agent`.
    pub(crate) source: &'static str,
    pub(crate) time: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) effort: Option<String>,
    pub(crate) message: String,
    pub(crate) reasoning: String,
    pub(crate) calls: Vec<Call>,
    pub(crate) tokens: Option<Tokens>,
    pub(crate) cache_write_1h: u64,
}

pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) arguments: Value,
    pub(crate) result: Option<String>,
}

impl Conversation {
    pub(crate) fn add_result(&mut self, call_id: &Value, result: &Value) {
        let mut calls = self.steps.iter_mut().rev().flat_map(|step| &mut step.calls);
        if let Some(call) = calls.find(|call| *call_id == *call.id) {
            call.result = Some(text_of(result));
        }
    }

    /// For a result in a request. An agent may make up the id, where its provider gave none or in
    /// converting between protocols. Results then come in the order of their calls.
    pub(crate) fn add_sent_result(&mut self, call_id: &str, result: &str) {
        let calls = self.steps.iter_mut().rev().flat_map(|step| &mut step.calls);
        let mut open = Vec::from_iter(calls.filter(|call| call.result.is_none()));
        let place = open.iter().position(|call| call.id == call_id).unwrap_or(0);
        if let Some(call) = open.get_mut(place) {
            call.result = Some(result.to_owned());
        }
    }
}

impl Step {
    pub(crate) fn new(source: &'static str, event: &Value) -> Self {
        let time = event["timestamp"].as_str().filter(|it| it.parse::<jiff::Timestamp>().is_ok());
        Self { source, time: time.map(str::to_owned), ..Self::default() }
    }
}

pub(crate) fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// Text, or a list of parts. A part with no text, such as a picture, is only named.
pub(crate) fn text_of(content: &Value) -> String {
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
