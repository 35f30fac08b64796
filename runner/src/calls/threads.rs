//! Which calls belong to one conversation, and which conversation is the agent's main one.

use std::collections::BTreeMap;

use benchproof_formats::lenient::parse_json;
use benchproof_objects::Id;
use hyper::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Exchange;
use super::api::{Asked, Input, ToolCall};
use crate::logs::{Call, Conversation, Step};

/// Claude Code, Codex and OpenCode each mark a subagent's calls with one of these.
const SUBAGENT_MARKS: [&str; 3] =
    ["x-claude-code-agent-id", "x-openai-subagent", "x-parent-session-id"];
const CLASS_HEADER: &str = "x-claude-code-request-class";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Thread {
    /// A hash of how the conversation begins.
    pub(super) key: String,
    /// A hash of its instructions and tools, which outlast a compaction.
    setup: String,
    /// If the agent says.
    is_main: Option<bool>,
}

impl Thread {
    pub(super) fn of(asked: &Asked, headers: &HeaderMap, request: &Value) -> Self {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let mark = |name: &&str| header(name).or(request["client_metadata"][name].as_str());
        let subagent = SUBAGENT_MARKS.iter().find_map(mark);
        let first = asked.inputs.iter().find(|input| matches!(input, Input::User(_)));
        let system = asked.inputs.first().filter(|input| matches!(input, Input::System(_)));
        let hash = |parts: String| Id::of(parts.as_bytes()).short();
        Self {
            key: hash(format!("{subagent:?} {} {first:?}", asked.tools.is_empty())),
            setup: hash(format!("{system:?} {:?}", asked.tools)),
            is_main: subagent.map(|_| false).or(header(CLASS_HEADER).map(|class| class == "main")),
        }
    }
}

/// It is the first that has tools; or, for an agent that uses none, the longest.
pub(super) fn main_thread(exchanges: &[Exchange]) -> impl Fn(&Exchange) -> bool + use<> {
    let candidates =
        || exchanges.iter().filter(|it| !it.is_aside && it.thread.is_main != Some(false));
    let longest = || {
        let mut lengths: BTreeMap<&str, usize> = BTreeMap::new();
        candidates().for_each(|it| *lengths.entry(&it.thread.key).or_default() += 1);
        candidates().max_by_key(|it| lengths.get(&*it.thread.key))
    };
    let root = candidates().find(|it| !it.call.tools.is_empty()).or_else(longest);
    let root = root.map(|it| it.thread.clone()).unwrap_or_default();
    move |Exchange { thread, is_aside, .. }| {
        !is_aside && thread.is_main.unwrap_or(thread.key == root.key || thread.setup == root.setup)
    }
}

pub(super) fn conversations(
    exchanges: &[Exchange],
    agent: &str,
    version: Option<&str>,
) -> Vec<Conversation> {
    let is_main = main_thread(exchanges);
    let begin = |id: &str| Conversation {
        id: id.to_owned(),
        agent: agent.to_owned(),
        version: version.map(str::to_owned),
        ..Conversation::default()
    };
    let (mut all, mut places) = (vec![begin("main")], BTreeMap::from([("main", 0)]));
    for exchange in exchanges.iter().filter(|it| it.is_a_step()) {
        let id = if is_main(exchange) { "main" } else { &exchange.thread.key };
        let place = *places.entry(id).or_insert_with(|| {
            all.push(begin(id));
            all.len() - 1
        });
        add_steps(&mut all[place], exchange);
    }
    all
}

fn add_steps(conversation: &mut Conversation, Exchange { call, inputs, said, .. }: &Exchange) {
    let time = i64::try_from(call.time).ok().and_then(|it| jiff::Timestamp::from_second(it).ok());
    let step = |source, message: &str| Step {
        source,
        time: time.map(|it| it.to_string()),
        message: message.to_owned(),
        ..Step::default()
    };
    for input in inputs {
        match input {
            Input::System(text) => conversation.steps.push(step("system", text)),
            Input::User(text) => conversation.steps.push(step("user", text)),
            Input::ToolResult { call, text } => conversation.add_sent_result(call, text),
        }
    }
    let tool_call = |ToolCall { id, name, input, .. }: &ToolCall| Call {
        id: id.clone(),
        name: name.clone(),
        arguments: parse_json(input.as_bytes()).unwrap_or_else(|_| input[..].into()),
        result: None,
    };
    conversation.steps.push(Step {
        model: call.model.clone(),
        effort: call.effort.clone(),
        reasoning: said.reasoning.clone(),
        calls: said.tool_calls.iter().map(tool_call).collect(),
        tokens: call.tokens,
        cache_write_1h: call.cache_write_1h,
        ..step("agent", &said.text)
    });
}
