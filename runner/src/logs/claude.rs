//! Claude Code's `projects/*/SESSION.jsonl`, and those of its subagents.
//!
//! One reply is logged as several lines that share a message id, and each repeats the usage so
//! far. Anthropic counts cached tokens beside the input, so the counters are already disjoint.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_rules::records::{Ending, Tokens};
use serde_json::Value;

use super::conversation::{Call, Conversation, Step, string, text_of};
use super::{Log, ending_for_status};

pub(super) fn conversations(logs: &[Log]) -> Vec<Conversation> {
    let is_subagent = |log: &Log| log.events.iter().any(|event| event["isSidechain"] == true);
    let started = |log: &Log| log.events.iter().find_map(|event| string(&event["timestamp"]));
    let mut logs: Vec<&Log> = logs.iter().collect();
    logs.sort_by_key(|log| (is_subagent(log), started(log)));
    let mut seen = BTreeSet::new();
    logs.into_iter().map(|log| conversation(log, &mut seen)).collect()
}

/// `seen` holds the ids of lines and replies that earlier logs gave, as a fork repeats them.
fn conversation(log: &Log, seen: &mut BTreeSet<String>) -> Conversation {
    let first = |name: &str| log.events.iter().find_map(|event| string(&event[name]));
    let mut conversation = Conversation {
        id: first("sessionId").unwrap_or_default(),
        agent: "claude-code".into(),
        version: first("version"),
        ..Conversation::default()
    };
    let mut replies = BTreeMap::new();
    for event in &log.events {
        if string(&event["uuid"]).is_some_and(|id| !seen.insert(id)) {
            continue;
        }
        let message = &event["message"];
        match (event["type"].as_str(), string(&message["id"])) {
            (Some("user"), _) => add_user(&mut conversation, event),
            // Claude Code's own words, such as an error, in the shape of a reply.
            (Some("assistant"), _) if message["model"] == "<synthetic>" => {
                let message = text_of(&message["content"]);
                conversation.steps.push(Step { message, ..Step::new("system", event) });
            }
            (Some("assistant"), Some(id)) if !seen.contains(&id) => {
                let index = *replies.entry(id).or_insert_with(|| {
                    conversation.steps.push(Step::new("agent", event));
                    conversation.steps.len() - 1
                });
                add_reply(&mut conversation.steps[index], event);
            }
            // The request that summarised the conversation is not logged.
            (Some("system"), _) if event["subtype"] == "compact_boundary" => {
                conversation.is_doubtful = true;
            }
            _ => {}
        }
    }
    let is_uncounted = |step: &Step| step.source == "agent" && step.tokens.is_none();
    conversation.is_doubtful |= conversation.steps.iter().any(is_uncounted);
    seen.extend(replies.into_keys());
    conversation
}

fn add_user(conversation: &mut Conversation, event: &Value) {
    let content = &event["message"]["content"];
    let parts = content.as_array().map_or(&[][..], Vec::as_slice);
    let results: Vec<&Value> = parts.iter().filter(|part| part["type"] == "tool_result").collect();
    for result in &results {
        conversation.add_result(&result["tool_use_id"], &result["content"]);
    }
    if results.is_empty() {
        conversation.steps.push(Step { message: text_of(content), ..Step::new("user", event) });
    }
}

fn add_reply(step: &mut Step, event: &Value) {
    let message = &event["message"];
    step.model = string(&message["model"]);
    step.effort = string(&event["effort"]);
    for part in message["content"].as_array().into_iter().flatten() {
        match part["type"].as_str() {
            Some("text") => step.message += &text_of(&part["text"]),
            Some("thinking") => step.reasoning += &text_of(&part["thinking"]),
            Some("tool_use" | "server_tool_use") => step.calls.push(Call {
                id: text_of(&part["id"]),
                name: text_of(&part["name"]),
                arguments: part["input"].clone(),
                result: None,
            }),
            _ => {}
        }
    }
    let count = |name: &str| message["usage"][name].as_u64();
    let tokens = count("input_tokens").zip(count("output_tokens")).map(|(input, output)| Tokens {
        input,
        cache_read: count("cache_read_input_tokens").unwrap_or(0),
        cache_write: count("cache_creation_input_tokens").unwrap_or(0),
        output,
    });
    let one_hour = message["usage"]["cache_creation"]["ephemeral_1h_input_tokens"].as_u64();
    step.cache_write_1h = step.cache_write_1h.max(one_hour.unwrap_or(0));
    step.tokens = step.tokens.into_iter().chain(tokens).max_by_key(|tokens| tokens.all());
}

/// From the events of `--output-format stream-json`.
pub(super) fn ending(events: &[Value]) -> Option<Ending> {
    let result = events.iter().rfind(|event| event["type"] == "result")?;
    if result["is_error"] != true {
        return Some(Ending::Finished);
    }
    let last_reply = events.iter().rfind(|event| event["type"] == "assistant");
    let error = last_reply.and_then(|reply| reply["error"].as_str());
    Some(match (error, result["api_error_status"].as_u64()) {
        (Some("authentication_failed"), _) => Ending::LoginFailed,
        (Some("billing_error" | "rate_limit"), _) => Ending::QuotaSpent,
        // The model's own doing: too long a reply, or too long a conversation.
        (Some("max_output_tokens"), _) => Ending::Crashed,
        _ if result["stop_reason"] == "refusal" => Ending::Finished,
        _ if result["terminal_reason"] == "prompt_too_long" => Ending::Crashed,
        (_, Some(status)) => ending_for_status(status),
        (Some(_), None) => Ending::ProviderFailed,
        (None, None) => Ending::Crashed,
    })
}
