//! Gemini's `generateContent`. Cached tokens are inside the prompt, and thoughts beside the output.

use benchproof_rules::records::Tokens;
use serde_json::Value;

use super::api::{Asked, Input, Reply, list, text};
use crate::logs::{string, text_of};

pub(super) fn request(request: &Value) -> Asked {
    // Code Assist, which a Google login uses, wraps both the request and the reply.
    let request = request.get("request").unwrap_or(request);
    let config = field(field(request, "generationConfig"), "thinkingConfig");
    let level = field(config, "thinkingLevel");
    let mut asked = Asked { effort: level.as_str().map(str::to_lowercase), ..Asked::default() };
    for (kind, tool) in list(&request["tools"]).iter().filter_map(Value::as_object).flatten() {
        match tool.as_array() {
            Some(functions) => {
                asked.tools.extend(functions.iter().filter_map(|it| string(&it["name"])))
            }
            None => asked.tools.push(kind.clone()),
        }
    }
    asked.message("system", text_of(&field(request, "systemInstruction")["parts"]));
    for content in list(&request["contents"]) {
        let parts = list(&content["parts"]);
        let results =
            parts.iter().map(|it| field(it, "functionResponse")).filter(|it| it.is_object());
        let result =
            |it: &Value| Input::ToolResult { call: call_id(it), text: text_of(&it["response"]) };
        asked.inputs.extend(results.map(result));
        asked.message(
            text(&content["role"]),
            parts.iter().map(|part| text(&part["text"])).collect(),
        );
    }
    asked
}

/// A request may also spell a name as `function_response`, and LiteLLM's do.
fn field<'a>(object: &'a Value, camel_case: &str) -> &'a Value {
    let mut members = object.as_object().into_iter().flatten();
    let is_it = |name: &str| name.replace('_', "").eq_ignore_ascii_case(camel_case);
    members.find(|(name, _)| is_it(name)).map_or(&Value::Null, |(_, value)| value)
}

/// Older models give a call no id.
fn call_id(call: &Value) -> String {
    text_of(call.get("id").unwrap_or(&call["name"]))
}

pub(super) fn event(reply: &mut Reply, event: &Value) {
    let event = event.get("response").unwrap_or(event);
    reply.name(&event["responseId"], &event["modelVersion"]);
    reply.tokens = tokens(&event["usageMetadata"]).or(reply.tokens);
    let candidate = &event["candidates"][0];
    for part in list(&candidate["content"]["parts"]) {
        let said = &mut reply.said;
        *(if part["thought"] == true { &mut said.reasoning } else { &mut said.text }) +=
            text(&part["text"]);
        if let Some(call) = part.get("functionCall") {
            reply.add_tool_call(call_id(call), text_of(&call["name"]), text_of(&call["args"]));
        }
    }
    let searches = &candidate["groundingMetadata"]["webSearchQueries"];
    for (name, used) in [
        ("google_search", searches),
        ("url_context", &candidate["urlContextMetadata"]["urlMetadata"]),
    ] {
        if !list(used).is_empty() {
            reply.add_tool_call(name.into(), name.into(), used.to_string());
        }
    }
    let (reason, is_blocked) =
        (text(&candidate["finishReason"]), event["promptFeedback"]["blockReason"].is_string());
    if is_blocked || !reason.is_empty() {
        let declined = ["SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII"];
        reply.is_refusal = is_blocked || declined.contains(&reason);
        reply.finish();
    }
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    Tokens::from_inclusive(
        usage["promptTokenCount"].as_u64()?.saturating_add(count("toolUsePromptTokenCount")),
        count("cachedContentTokenCount"),
        0,
        count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount")),
    )
}
