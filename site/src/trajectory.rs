//! An ATIF trajectory, step by step.

use benchproof_formats::lenient::parse_json;
use serde_json::Value;

use crate::page::{Passage, Step};

/// `None` if it is not ATIF. The steps of embedded subagents follow their parent's.
pub(crate) fn steps(bytes: &[u8]) -> Option<Vec<Step>> {
    let root = parse_json(bytes).ok()?;
    root["steps"].as_array()?;
    let mut steps = Vec::new();
    add_steps(&root, "", &mut steps);
    Some(steps)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn add_steps(trajectory: &Value, prefix: &str, steps: &mut Vec<Step>) {
    for (number, step) in (1..).zip(list(&trajectory["steps"])) {
        let mut passages = Vec::new();
        let mut add = |title: &str, text: String| {
            if !text.trim().is_empty() {
                passages.push(Passage::new(title, &text));
            }
        };
        add("Reasoning", text(&step["reasoning_content"]));
        add("", text(&step["message"]));
        for call in list(&step["tool_calls"]) {
            add(
                &format!("Calls {:.100}", text(&call["function_name"])),
                arguments(&call["arguments"]),
            );
        }
        for result in list(&step["observation"]["results"]) {
            add("Result", text(&result["content"]));
        }
        let (source, time) = (text(&step["source"]), text(&step["timestamp"]));
        let title = format!("{prefix}{number}. {source:.40} {:.19}", time.replace('T', " "));
        steps.push(Step { title, by_agent: source == "agent", passages });
    }
    for (number, subagent) in (1..).zip(list(&trajectory["subagent_trajectories"])) {
        add_steps(subagent, &format!("{prefix}Subagent {number}: "), steps);
    }
}

/// A message is a string, or a list of parts.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        _ if value["text"].is_string() => text(&value["text"]),
        _ => value.to_string(),
    }
}

/// A line for each, so that commands and code read as they were written.
fn arguments(value: &Value) -> String {
    match value.as_object() {
        Some(fields) if fields.is_empty() => "(no arguments)".to_owned(),
        Some(fields) => {
            fields.iter().map(|(name, value)| format!("{name}: {}\n", text(value))).collect()
        }
        None => text(value),
    }
}
