//! OpenAI's Responses, streamed or over a WebSocket. Cached tokens are counted inside the input.

use benchproof_rules::records::Tokens;
use serde_json::Value;

use super::api::{Asked, Input, Reply, list, text};
use super::failure;
use crate::logs::{string, text_of};

/// Names the model that served a request, where that is not the one in the reply's body.
pub(super) const MODEL_HEADER: &str = "openai-model";

pub(super) fn request(request: &Value) -> Asked {
    let mut asked = Asked {
        effort: string(&request["reasoning"]["effort"]),
        follows: string(&request["previous_response_id"]),
        is_warm_up: request["generate"] == false,
        ..Asked::default()
    };
    add_tools(&mut asked.tools, "", &request["tools"]);
    asked.message("system", text_of(&request["instructions"]));
    asked.message("user", text(&request["input"]).to_owned());
    for item in list(&request["input"]) {
        match text(&item["type"]) {
            "additional_tools" => add_tools(&mut asked.tools, "", &item["tools"]),
            "message" | "" => asked.message(text(&item["role"]), text_of(&item["content"])),
            kind if kind.ends_with("_output") => {
                let (call, text) = (text_of(&item["call_id"]), text_of(&item["output"]));
                asked.inputs.push(Input::ToolResult { call, text });
            }
            kind if kind == "reasoning" || kind.ends_with("_call") => asked.models_turn(),
            _ => {}
        }
    }
    asked
}

fn add_tools(names: &mut Vec<String>, namespace: &str, tools: &Value) {
    for tool in list(tools) {
        let name = tool["name"].as_str().unwrap_or(text(&tool["type"]));
        match tool["type"] == "namespace" {
            true => add_tools(names, name, &tool["tools"]),
            false => names.push(in_namespace(namespace, name)),
        }
    }
}

fn in_namespace(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}

pub(super) fn event(reply: &mut Reply, event: &Value) {
    let response = event.get("response").unwrap_or(event);
    reply.name(
        &response["id"],
        if reply.model.is_none() { &response["model"] } else { &Value::Null },
    );
    let headers = [&response["headers"], &event["headers"]]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten();
    for (_, model) in headers.filter(|(name, _)| name.eq_ignore_ascii_case(MODEL_HEADER)) {
        reply.name(&Value::Null, model);
    }
    match text(&event["type"]) {
        "response.output_item.done" => add_item(reply, &event["item"]),
        "response.failed" => {
            reply.tokens = tokens(&response["usage"]);
            reply.outcome = Some(failure::of(None, response));
        }
        "response.completed" | "response.incomplete" | "response.done" => complete(reply, response),
        "" if event["output"].is_array() => complete(reply, response),
        _ => {}
    }
}

fn complete(reply: &mut Reply, response: &Value) {
    let said = &reply.said;
    if said.text.is_empty() && said.reasoning.is_empty() && said.tool_calls.is_empty() {
        list(&response["output"]).iter().for_each(|item| add_item(reply, item));
    }
    reply.tokens = tokens(&response["usage"]);
    reply.is_refusal |= response["incomplete_details"]["reason"] == "content_filter";
    reply.finish();
}

fn add_item(reply: &mut Reply, item: &Value) {
    match text(&item["type"]) {
        "message" if item["role"] != "user" => {
            for part in list(&item["content"]) {
                reply.is_refusal |= part["type"] == "refusal";
                reply.said.text += part["text"].as_str().unwrap_or(text(&part["refusal"]));
            }
        }
        "reasoning" => reply.said.reasoning += &text_of(&item["summary"]),
        kind if kind.ends_with("_call") => {
            let input = ["arguments", "input", "action"].iter().find_map(|name| item.get(name));
            reply.add_tool_call(
                text_of(item.get("call_id").unwrap_or(&item["id"])),
                in_namespace(text(&item["namespace"]), item["name"].as_str().unwrap_or(kind)),
                input.map(text_of).unwrap_or_default(),
            );
        }
        _ => {}
    }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let cached = |name: &str| usage["input_tokens_details"][name].as_u64().unwrap_or(0);
    let (prompt, output) = (usage["input_tokens"].as_u64()?, usage["output_tokens"].as_u64()?);
    Tokens::from_inclusive(prompt, cached("cached_tokens"), cached("cache_write_tokens"), output)
}
