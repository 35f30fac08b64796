//! Chat Completions, as OpenAI and its many imitators speak it. Usage follows the last choice.

use benchproof_formats::calls::Outcome;
use benchproof_rules::records::Tokens;
use serde_json::Value;

use super::api::{Asked, Input, Reply, list, text};
use crate::logs::{string, text_of};

pub(super) fn request(request: &Value) -> Asked {
    let efforts = [
        &request["reasoning_effort"],
        &request["reasoning"]["effort"],
        &request["thinking"]["effort"],
    ];
    let is_off = request["thinking"]["type"] == "disabled";
    let name = |tool: &Value| string(&tool["function"]["name"]).or(string(&tool["type"]));
    let mut asked = Asked {
        effort: is_off.then(|| "none".into()).or(efforts.into_iter().find_map(string)),
        tools: list(&request["tools"]).iter().filter_map(name).collect(),
        ..Asked::default()
    };
    for message in list(&request["messages"]) {
        let said = text_of(&message["content"]);
        match text(&message["role"]) {
            "tool" => asked
                .inputs
                .push(Input::ToolResult { call: text_of(&message["tool_call_id"]), text: said }),
            role => asked.message(role, said),
        }
    }
    asked
}

pub(super) fn event(reply: &mut Reply, event: &Value) {
    reply.name(&event["id"], &event["model"]);
    let choice = &event["choices"][0];
    // Moonshot puts the usage in the choice.
    reply.tokens = tokens(&event["usage"]).or(tokens(&choice["usage"])).or(reply.tokens);
    let part = choice.get("delta").unwrap_or(&choice["message"]);
    reply.said.text.extend([text(&part["content"]), text(&part["refusal"])]);
    reply.said.reasoning += part["reasoning_content"].as_str().unwrap_or(text(&part["reasoning"]));
    reply.is_refusal |= !text(&part["refusal"]).is_empty();
    for (place, given) in (0..).zip(list(&part["tool_calls"])) {
        let call = reply.tool_call(given["index"].as_u64().unwrap_or(place));
        if call.name.is_empty() {
            (call.id, call.name) = (text_of(&given["id"]), text_of(&given["function"]["name"]));
        }
        call.input += text(&given["function"]["arguments"]);
    }
    match text(&choice["finish_reason"]) {
        "" => {}
        "error" | "network_error" | "insufficient_system_resource" => {
            reply.outcome = Some(Outcome::ProviderFailed)
        }
        reason => {
            reply.is_refusal |= matches!(reason, "content_filter" | "sensitive");
            reply.finish();
        }
    }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let details = &usage["prompt_tokens_details"];
    let cached =
        [&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]];
    let cache_read = cached.into_iter().filter_map(Value::as_u64).max().unwrap_or(0);
    let (prompt, output) = (usage["prompt_tokens"].as_u64()?, usage["completion_tokens"].as_u64()?);
    // xAI leaves reasoning out of the completion, and has it in the total.
    let output = output.max(usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(prompt));
    Tokens::from_inclusive(
        prompt,
        cache_read,
        details["cache_write_tokens"].as_u64().unwrap_or(0),
        output,
    )
}
