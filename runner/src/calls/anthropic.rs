//! Anthropic's Messages. Cached tokens are counted beside the input, and each count is a total so far.

use benchproof_formats::calls::Outcome;
use serde_json::Value;

use super::api::{Asked, Input, Reply, list, text};
use crate::logs::{string, text_of};

pub(super) fn request(request: &Value) -> Asked {
    let is_off = request["thinking"]["type"] == "disabled";
    let mut asked = Asked {
        effort: string(&request["output_config"]["effort"]).or(is_off.then(|| "none".into())),
        tools: list(&request["tools"]).iter().filter_map(|tool| string(&tool["name"])).collect(),
        ..Asked::default()
    };
    asked.message("system", text_of(&request["system"]));
    for message in list(&request["messages"]) {
        let (results, rest): (Vec<_>, Vec<_>) =
            list(&message["content"]).iter().partition(|it| it["type"] == "tool_result");
        let result = |it: &&Value| Input::ToolResult {
            call: text_of(&it["tool_use_id"]),
            text: text_of(&it["content"]),
        };
        asked.inputs.extend(results.iter().map(result));
        let said = if results.is_empty() {
            text_of(&message["content"])
        } else {
            text_of(&rest.into_iter().cloned().collect())
        };
        asked.message(text(&message["role"]), said);
    }
    asked
}

pub(super) fn event(reply: &mut Reply, event: &Value) {
    let (index, delta) = (event["index"].as_u64().unwrap_or(0), &event["delta"]);
    match text(&event["type"]) {
        "message" => {
            start(reply, event);
            reply.outcome.is_none().then(|| reply.finish());
        }
        "message_start" => start(reply, &event["message"]),
        "content_block_start" => block(reply, index, &event["content_block"]),
        "content_block_delta" if delta["type"] == "input_json_delta" => {
            reply.tool_call(index).input += text(&delta["partial_json"]);
        }
        "content_block_delta" => block(reply, index, delta),
        "message_delta" => {
            count(reply, &event["usage"]);
            stop(reply, &delta["stop_reason"]);
        }
        "message_stop" if reply.outcome.is_none() => reply.finish(),
        _ => {}
    }
}

fn start(reply: &mut Reply, message: &Value) {
    reply.name(&message["id"], &message["model"]);
    (0..).zip(list(&message["content"])).for_each(|(index, it)| block(reply, index, it));
    count(reply, &message["usage"]);
    stop(reply, &message["stop_reason"]);
}

fn stop(reply: &mut Reply, reason: &Value) {
    reply.is_refusal |= reason == "refusal";
    if reason == "model_context_window_exceeded" {
        reply.outcome = Some(Outcome::TooLong);
    }
}

fn block(reply: &mut Reply, index: u64, block: &Value) {
    reply.said.text += text(&block["text"]);
    reply.said.reasoning += text(&block["thinking"]);
    // The provider hands a declined request to another model within the same reply.
    if block["type"] == "fallback" {
        reply.name(&Value::Null, &block["to"]["model"]);
    }
    if text(&block["type"]).ends_with("tool_use") {
        let call = reply.tool_call(index);
        (call.id, call.name) = (text_of(&block["id"]), text_of(&block["name"]));
        if block["input"].as_object().is_some_and(|input| !input.is_empty()) {
            call.input = block["input"].to_string();
        }
    }
}

fn count(reply: &mut Reply, usage: &Value) {
    if !usage.is_object() {
        return;
    }
    let tokens = reply.tokens.get_or_insert_default();
    for (counter, stated) in [
        (&mut tokens.input, &usage["input_tokens"]),
        (&mut tokens.cache_read, &usage["cache_read_input_tokens"]),
        (&mut tokens.cache_write, &usage["cache_creation_input_tokens"]),
        (&mut tokens.output, &usage["output_tokens"]),
        (&mut reply.cache_write_1h, &usage["cache_creation"]["ephemeral_1h_input_tokens"]),
    ] {
        *counter = stated.as_u64().filter(|count| *count > 0).unwrap_or(*counter);
    }
}
