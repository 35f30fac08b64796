//! The messages of one of Inspect's samples, as ATIF.

use benchproof_rules::records::Contestant;
use serde_json::{Value, json};

use super::items;

pub(super) fn as_atif(contestant: &Contestant, sample: &Value) -> Value {
    let mut steps: Vec<Value> = Vec::new();
    for message in items(&sample["messages"]) {
        let text = content(sample, &message["content"], "text");
        if message["role"] == "tool"
            && let Some(step) = steps.iter_mut().rfind(|step| step["source"] == "agent")
        {
            let error = message["error"]["message"].as_str().unwrap_or_default();
            let result =
                json!({"source_call_id": message["tool_call_id"], "content": text + error});
            let mut results = items(&step["observation"]["results"]).to_vec();
            results.push(result);
            step["observation"] = json!({"results": results});
            continue;
        }
        let source = match message["role"].as_str() {
            Some("assistant") => "agent",
            Some("user") => "user",
            _ => "system",
        };
        let mut step = json!({"step_id": steps.len() + 1, "source": source, "message": text});
        let reasoning = content(sample, &message["content"], "reasoning");
        if source == "agent" && !reasoning.is_empty() {
            step["reasoning_content"] = reasoning.into();
        }
        let calls: Vec<Value> = calls(message).collect();
        if source == "agent" && !calls.is_empty() {
            step["tool_calls"] = calls.into();
        }
        steps.push(step);
    }
    json!({
        "schema_version": "ATIF-v1.6",
        "session_id": sample["uuid"].as_str().unwrap_or("unknown"),
        "agent": {"name": contestant.agent, "version": "unknown", "model_name": contestant.model},
        "steps": steps,
    })
}

/// Those that Inspect ran, then those that the provider ran itself.
fn calls(message: &Value) -> impl Iterator<Item = Value> {
    let served = items(&message["content"]).iter().filter(|part| part["type"] == "tool_use");
    items(&message["tool_calls"]).iter().chain(served).map(|call| {
        let name = call.get("function").unwrap_or(&call["name"]);
        let arguments = match &call["arguments"] {
            Value::Object(_) => call["arguments"].clone(),
            other => json!({"arguments": other}),
        };
        json!({"tool_call_id": call["id"], "function_name": name, "arguments": arguments})
    })
}

/// The parts of one kind. Long text is kept apart in a sample, as an attachment.
fn content(sample: &Value, content: &Value, kind: &str) -> String {
    let whole = content.as_str().filter(|_| kind == "text");
    let parts = items(content).iter().filter(|part| part["type"] == kind);
    let texts = whole.into_iter().chain(parts.filter_map(|part| part[kind].as_str()));
    let attached = |text: &str| sample["attachments"][text.strip_prefix("attachment://")?].as_str();
    texts.map(|text| attached(text).unwrap_or(text)).collect::<Vec<_>>().join("\n")
}
