//! The four protocols in which agents call a model, read into one form.

use benchproof_formats::calls::Outcome;
use benchproof_rules::records::Tokens;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{anthropic, chat, failure, gemini, responses};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    Messages,
    Responses,
    ChatCompletions,
    Gemini,
}

#[derive(Default)]
pub(super) struct Asked {
    pub(super) effort: Option<String>,
    pub(super) tools: Vec<String>,
    /// The conversation so far, less the model's own turns.
    pub(super) inputs: Vec<Input>,
    /// Those from here on follow the model's last turn.
    pub(super) new_from: usize,
    /// The reply that it goes on from, if the provider keeps the conversation.
    pub(super) follows: Option<String>,
    /// It asks for no reply.
    pub(super) is_warm_up: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Input {
    System(String),
    User(String),
    ToolResult { call: String, text: String },
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Said {
    pub(super) text: String,
    pub(super) reasoning: String,
    pub(super) tool_calls: Vec<ToolCall>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ToolCall {
    /// Its place in a streamed reply.
    pub(super) index: u64,
    pub(super) id: String,
    pub(super) name: String,
    /// Most often JSON.
    pub(super) input: String,
}

#[derive(Default)]
pub(super) struct Reply {
    pub(super) id: Option<String>,
    pub(super) model: Option<String>,
    pub(super) said: Said,
    pub(super) tokens: Option<Tokens>,
    pub(super) cache_write_1h: u64,
    pub(super) is_refusal: bool,
    /// Known once the provider has ended the reply.
    pub(super) outcome: Option<Outcome>,
}

impl Api {
    pub(crate) fn at(path: &str) -> Option<Self> {
        let ends = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            ("/responses/compact", Self::Responses),
            ("/chat/completions", Self::ChatCompletions),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
        ];
        ends.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, api)| api)
    }

    pub(super) fn request(self, request: &Value) -> Asked {
        match self {
            Self::Messages => anthropic::request(request),
            Self::Responses => responses::request(request),
            Self::ChatCompletions => chat::request(request),
            Self::Gemini => gemini::request(request),
        }
    }

    /// Takes in one streamed event, or a whole reply.
    pub(super) fn event(self, reply: &mut Reply, event: &Value) {
        if event["type"] == "error" || !event["error"].is_null() {
            let status = event["status"].as_u64().or(event["status_code"].as_u64());
            reply.outcome = Some(failure::of(status, event));
            return;
        }
        match self {
            Self::Messages => anthropic::event(reply, event),
            Self::Responses => responses::event(reply, event),
            Self::ChatCompletions => chat::event(reply, event),
            Self::Gemini => gemini::event(reply, event),
        }
    }
}

impl Asked {
    pub(super) fn models_turn(&mut self) {
        self.new_from = self.inputs.len();
    }

    pub(super) fn message(&mut self, role: &str, text: String) {
        match role {
            "assistant" | "model" => self.models_turn(),
            _ if text.is_empty() => {}
            "system" | "developer" => self.inputs.push(Input::System(text)),
            _ => self.inputs.push(Input::User(text)),
        }
    }
}

impl Reply {
    pub(super) fn finish(&mut self) {
        self.outcome = Some(if self.is_refusal { Outcome::Refused } else { Outcome::Answered });
    }

    pub(super) fn name(&mut self, id: &Value, model: &Value) {
        let given = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        (self.id, self.model) = (given(id).or(self.id.take()), given(model).or(self.model.take()));
    }

    /// The tool call at this place, which may be new.
    pub(super) fn tool_call(&mut self, index: u64) -> &mut ToolCall {
        let calls = &mut self.said.tool_calls;
        let known = calls.iter().rposition(|call| call.index == index);
        let at = known.unwrap_or_else(|| {
            calls.push(ToolCall { index, ..ToolCall::default() });
            calls.len() - 1
        });
        &mut calls[at]
    }

    pub(super) fn add_tool_call(&mut self, id: String, name: String, input: String) {
        let index = self.said.tool_calls.len() as u64;
        self.said.tool_calls.push(ToolCall { index, id, name, input });
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
