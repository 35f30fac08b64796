//! Codex's `sessions/**/rollout-*.jsonl`: one file for the main thread, and one for each subagent.
//!
//! OpenAI counts cached tokens inside the input. A `token_usage_record` closes each reply. Older
//! versions write only `token_count` events, which can come twice. A subagent's file can begin
//! with a copy of its parent's, so each request counts only where it is first seen.

use std::collections::BTreeSet;

use benchproof_formats::lenient::parse_json;
use benchproof_rules::records::{Ending, Tokens};
use serde_json::Value;

use super::conversation::{Call, Conversation, Step, string, text_of};
use super::{Log, ending_for_status};

pub(super) fn conversations(logs: &[Log]) -> Vec<Conversation> {
    let mut logs: Vec<&Log> = logs.iter().collect();
    logs.sort_by_key(|log| (meta(log)["source"].is_object(), string(&meta(log)["timestamp"])));
    let mut events = logs.iter().flat_map(|log| &log.events);
    let has_records = events.any(|event| event["type"] == "token_usage_record");
    let mut counted = BTreeSet::new();
    logs.into_iter().map(|log| conversation(log, has_records, &mut counted)).collect()
}

fn meta(log: &Log) -> &Value {
    let meta = log.events.iter().find(|event| event["type"] == "session_meta");
    meta.map_or(&Value::Null, |event| &event["payload"])
}

fn conversation(log: &Log, has_records: bool, counted: &mut BTreeSet<String>) -> Conversation {
    let mut conversation = Conversation {
        id: text_of(&meta(log)["id"]),
        agent: "codex".into(),
        version: string(&meta(log)["cli_version"]),
        ..Conversation::default()
    };
    let own_from = meta(log)["subagent_history_start_ordinal"].as_u64();
    let (mut context, mut stated_total) = (&Value::Null, None);
    for event in &log.events {
        let (payload, mut request) = (&event["payload"], None);
        match (event["type"].as_str(), payload["type"].as_str()) {
            (Some("turn_context"), _) => context = payload,
            _ if event["ordinal"].as_u64() < own_from => {}
            (Some("response_item"), Some(kind)) => {
                add_item(&mut conversation, kind, event, context)
            }
            (Some("token_usage_record"), _) => request = Some((payload, &payload["usage"])),
            (_, Some("token_count")) if payload["info"].is_object() => {
                let info = &payload["info"];
                stated_total = tokens(&info["total_token_usage"]);
                request = (!has_records).then_some((info, &info["last_token_usage"]));
            }
            // A request that was in flight is billed, and never logged.
            (_, Some("turn_aborted")) => conversation.is_doubtful = true,
            (_, Some("task_complete")) => conversation.failure = failure(&payload["error"]),
            _ => {}
        }
        if let Some((_, usage)) =
            request.filter(|(identity, _)| counted.insert(identity.to_string()))
        {
            match tokens(usage) {
                Some(tokens) if tokens.all() == 0 => {}
                Some(tokens) => reply(&mut conversation, event, context).tokens = Some(tokens),
                None => conversation.is_doubtful = true,
            }
        }
    }
    // A subagent's running total may start from its parent's, so only a main thread's is checked.
    let sum: Tokens = conversation.steps.iter().filter_map(|step| step.tokens).sum();
    let is_short = stated_total.is_some_and(|total| total.all() > sum.all());
    conversation.is_doubtful |= is_short && !meta(log)["source"].is_object();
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
            let name = item["name"].as_str().unwrap_or(kind);
            let parsed = given.and_then(|it| parse_json(it.as_str()?.as_bytes()).ok());
            reply(conversation, event, context).calls.push(Call {
                id: string(&item["call_id"]).unwrap_or_else(|| text_of(&item["id"])),
                name: match item["namespace"].as_str() {
                    Some(namespace) => format!("{namespace}.{name}"),
                    None => name.to_owned(),
                },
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

/// The cause is a name, or an object whose one member holds an HTTP status.
fn failure(error: &Value) -> Option<Ending> {
    let cause = error.get("codex_error_info")?;
    let status = cause.as_object().and_then(|it| it.values().next()?["http_status_code"].as_u64());
    Some(match cause.as_str() {
        Some("unauthorized") => Ending::LoginFailed,
        Some(cause) if cause.ends_with("_limit_exceeded") => Ending::QuotaSpent,
        // The model's own doing.
        Some(
            "cyber_policy" | "bio_policy" | "misalignment_policy_violation" | "invalid_prompt",
        ) => Ending::Finished,
        Some("context_window_exceeded") => Ending::Crashed,
        _ => status.map_or(Ending::ProviderFailed, ending_for_status),
    })
}

/// The events of `exec --json` say whether the turn failed, and only the log says why.
pub(super) fn ending(events: &[Value], failure: Option<Ending>) -> Option<Ending> {
    events.iter().rev().find_map(|event| match event["type"].as_str()? {
        "turn.completed" => Some(Ending::Finished),
        "turn.failed" => Some(failure.unwrap_or(Ending::ProviderFailed)),
        _ => None,
    })
}
