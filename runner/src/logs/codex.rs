//! Codex's `sessions/**/rollout-*.jsonl`: one file for the main thread, and one for each subagent.
//!
//! OpenAI counts cached tokens inside the input. A `token_count` event closes each reply. It can
//! come twice, and a subagent's file can begin with a copy of its parent's, so an event counts
//! only the first time that its counters are seen.

use std::collections::BTreeSet;

use benchproof_evidence::lenient::parse_json;
use benchproof_evidence::records::{Ending, Tokens};
use serde_json::Value;

use super::writer::{Call, Conversation, Step, string, text_of};
use super::{Log, ending_for_status};

pub(super) fn conversations(logs: &[Log]) -> Vec<Conversation> {
    let mut logs: Vec<&Log> = logs.iter().collect();
    logs.sort_by_key(|log| (meta(log)["source"].is_object(), string(&meta(log)["timestamp"])));
    let mut counted = BTreeSet::new();
    logs.into_iter().map(|log| conversation(log, &mut counted)).collect()
}

fn meta(log: &Log) -> &Value {
    let meta = log.events.iter().find(|event| event["type"] == "session_meta");
    meta.map_or(&Value::Null, |event| &event["payload"])
}

fn conversation(log: &Log, counted: &mut BTreeSet<String>) -> Conversation {
    let mut conversation = Conversation {
        id: text_of(&meta(log)["id"]),
        agent: "codex",
        version: string(&meta(log)["cli_version"]),
        ..Conversation::default()
    };
    let mut context = &Value::Null;
    for event in &log.events {
        let payload = &event["payload"];
        match (event["type"].as_str(), payload["type"].as_str()) {
            (Some("turn_context"), _) => context = payload,
            (Some("response_item"), Some(kind)) => {
                add_item(&mut conversation, kind, event, context)
            }
            (Some("event_msg"), Some("token_count")) if payload["info"].is_object() => {
                if counted.insert(payload["info"].to_string()) {
                    let tokens = tokens(&payload["info"]["last_token_usage"]);
                    conversation.is_doubtful |= tokens.is_none();
                    reply(&mut conversation, event, context).tokens = tokens;
                }
            }
            _ => {}
        }
    }
    conversation
}

/// The reply that is still open, or a new one.
fn reply<'a>(conversation: &'a mut Conversation, event: &Value, context: &Value) -> &'a mut Step {
    let steps = &mut conversation.steps;
    let open = steps.pop_if(|step| step.source == "agent" && step.tokens.is_none());
    let (model, effort) = (string(&context["model"]), string(&context["effort"]));
    steps.push_mut(open.unwrap_or_else(|| Step { model, effort, ..Step::new("agent", event) }))
}

fn add_item(conversation: &mut Conversation, kind: &str, event: &Value, context: &Value) {
    let item = &event["payload"];
    match kind {
        "message" if item["role"] == "assistant" => {
            reply(conversation, event, context).message += &text_of(&item["content"]);
        }
        "message" => {
            let source = if item["role"] == "user" { "user" } else { "system" };
            let message = text_of(&item["content"]);
            conversation.steps.push(Step { message, ..Step::new(source, event) });
        }
        "reasoning" => reply(conversation, event, context).reasoning += &text_of(&item["summary"]),
        _ if kind.ends_with("_output") => {
            conversation.add_result(&item["call_id"], &item["output"])
        }
        _ if kind.ends_with("_call") => {
            let given = ["arguments", "input", "action"].iter().find_map(|name| item.get(name));
            let parsed = given.and_then(|it| parse_json(it.as_str()?.as_bytes()).ok());
            reply(conversation, event, context).calls.push(Call {
                id: string(&item["call_id"]).unwrap_or_else(|| text_of(&item["id"])),
                name: string(&item["name"]).unwrap_or_else(|| kind.to_owned()),
                arguments: parsed.or(given.cloned()).unwrap_or_default(),
                result: None,
            });
        }
        _ => {}
    }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let count = |name: &str| usage[name].as_u64();
    Tokens::from_inclusive(
        count("input_tokens")?,
        count("cached_input_tokens").unwrap_or(0),
        count("cache_write_input_tokens").unwrap_or(0),
        count("output_tokens")?,
    )
}

/// From the events of `exec --json`.
pub(super) fn ending(events: &[Value]) -> Option<Ending> {
    let is_last_word =
        |event: &&Value| event["type"] == "turn.completed" || event["type"] == "turn.failed";
    let event = events.iter().rfind(is_last_word)?;
    Some(if event["type"] == "turn.completed" { Ending::Finished } else { ending_for_status(0) })
}
