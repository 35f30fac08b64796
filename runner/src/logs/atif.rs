//! Writes conversations as ATIF 1.7.

use benchproof_rules::records::Tokens;
use serde::Serialize;
use serde_json::Value;

use super::conversation::{Call, Conversation, Step};
use crate::json::sorted;

#[derive(Serialize)]
struct Trajectory<'a> {
    schema_version: &'static str,
    session_id: &'a str,
    trajectory_id: String,
    agent: Agent<'a>,
    steps: Vec<AtifStep<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    final_metrics: Option<FinalMetrics>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    subagent_trajectories: Vec<Self>,
}

#[derive(Serialize)]
struct Agent<'a> {
    name: &'a str,
    version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<&'a str>,
}

#[derive(Serialize)]
struct AtifStep<'a> {
    step_id: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    timestamp: Option<&'a str>,
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    message: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    reasoning_content: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observation: Option<Observation<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics: Option<Metrics>,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    tool_call_id: &'a str,
    function_name: &'a str,
    arguments: Arguments<'a>,
}

/// ATIF wants an object, so any other value is wrapped in one.
#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Object(&'a Value),
    Wrapped { input: &'a Value },
}

#[derive(Serialize)]
struct Observation<'a> {
    results: Vec<ToolResult<'a>>,
}

#[derive(Serialize)]
struct ToolResult<'a> {
    source_call_id: &'a str,
    content: &'a str,
}

/// ATIF's prompt includes the cached tokens.
#[derive(Serialize)]
struct Metrics {
    prompt_tokens: u64,
    completion_tokens: u64,
    cached_tokens: u64,
    extra: Extra,
}

#[derive(Serialize)]
struct Extra {
    cache_creation_input_tokens: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_creation: Option<CacheCreation>,
}

#[derive(Serialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: u64,
}

#[derive(Serialize)]
struct FinalMetrics {
    total_prompt_tokens: u64,
    total_completion_tokens: u64,
    total_cached_tokens: u64,
    extra: FinalExtra,
}

#[derive(Serialize)]
struct FinalExtra {
    total_cache_creation_input_tokens: u64,
}

/// The totals cover the subagents too.
pub(super) fn write(main: &Conversation, subagents: &[Conversation]) -> Vec<u8> {
    let steps = [main].into_iter().chain(subagents).flat_map(|conversation| &conversation.steps);
    let total = steps.filter_map(|step| step.tokens).reduce(|sum, tokens| sum + tokens);
    let subagent = |(number, it)| trajectory(it, format!("subagent-{number}"));
    let root = Trajectory {
        final_metrics: total.map(final_metrics),
        subagent_trajectories: (1..).zip(subagents).map(subagent).collect(),
        ..trajectory(main, "main".to_owned())
    };
    sorted(&root).to_string().into_bytes()
}

fn trajectory(conversation: &Conversation, trajectory_id: String) -> Trajectory<'_> {
    Trajectory {
        schema_version: "ATIF-v1.7",
        session_id: &conversation.id,
        trajectory_id,
        agent: Agent {
            name: &conversation.agent,
            version: conversation.version.as_deref().unwrap_or_default(),
            model_name: conversation.steps.iter().find_map(|step| step.model.as_deref()),
        },
        steps: (1..).zip(&conversation.steps).map(|(id, it)| step(id, it)).collect(),
        final_metrics: None,
        subagent_trajectories: Vec::new(),
    }
}

fn step(step_id: usize, step: &Step) -> AtifStep<'_> {
    let results = step.calls.iter().filter_map(|call| {
        Some(ToolResult { source_call_id: &call.id, content: call.result.as_ref()? })
    });
    let results: Vec<_> = results.collect();
    AtifStep {
        step_id,
        timestamp: step.time.as_deref(),
        source: step.source,
        model_name: step.model.as_deref(),
        reasoning_effort: step.effort.as_deref(),
        message: &step.message,
        reasoning_content: &step.reasoning,
        tool_calls: step.calls.iter().map(tool_call).collect(),
        observation: (!results.is_empty()).then_some(Observation { results }),
        metrics: step.tokens.map(|tokens| metrics(tokens, step.cache_write_1h)),
    }
}

fn tool_call(call: &Call) -> ToolCall<'_> {
    let arguments = match &call.arguments {
        object @ Value::Object(_) => Arguments::Object(object),
        input => Arguments::Wrapped { input },
    };
    ToolCall { tool_call_id: &call.id, function_name: &call.name, arguments }
}

fn metrics(tokens: Tokens, one_hour: u64) -> Metrics {
    let cache_creation =
        (one_hour > 0).then_some(CacheCreation { ephemeral_1h_input_tokens: one_hour });
    Metrics {
        prompt_tokens: tokens.prompt(),
        completion_tokens: tokens.output,
        cached_tokens: tokens.cache_read,
        extra: Extra { cache_creation_input_tokens: tokens.cache_write, cache_creation },
    }
}

fn final_metrics(total: Tokens) -> FinalMetrics {
    FinalMetrics {
        total_prompt_tokens: total.prompt(),
        total_completion_tokens: total.output,
        total_cached_tokens: total.cache_read,
        extra: FinalExtra { total_cache_creation_input_tokens: total.cache_write },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_are_sorted_and_absent_values_left_out() {
        let call = |id: &str, arguments, result: Option<&str>| Call {
            id: id.into(),
            name: "f".into(),
            arguments,
            result: result.map(Into::into),
        };
        let reply = Step {
            source: "agent",
            time: Some("t".into()),
            model: Some("m".into()),
            effort: Some("e".into()),
            message: "hi".into(),
            reasoning: "r".into(),
            calls: vec![call("1", json!({"a": null}), Some("ok")), call("2", json!(null), None)],
            tokens: Some(Tokens { input: 1, cache_read: 2, cache_write: 4, output: 8 }),
            cache_write_1h: 0,
        };
        let of =
            |step| Conversation { agent: "a".into(), steps: vec![step], ..Conversation::default() };
        let written = write(&of(reply), &[of(Step { source: "user", ..Step::default() })]);

        let expected = json!({
            "schema_version": "ATIF-v1.7", "session_id": "", "trajectory_id": "main",
            "agent": {"name": "a", "version": "", "model_name": "m"},
            "steps": [{
                "step_id": 1, "timestamp": "t", "source": "agent", "model_name": "m",
                "reasoning_effort": "e", "message": "hi", "reasoning_content": "r",
                "tool_calls": [
                    {"tool_call_id": "1", "function_name": "f", "arguments": {"a": null}},
                    {"tool_call_id": "2", "function_name": "f", "arguments": {"input": null}},
                ],
                "observation": {"results": [{"source_call_id": "1", "content": "ok"}]},
                "metrics": {
                    "prompt_tokens": 7, "completion_tokens": 8, "cached_tokens": 2,
                    "extra": {"cache_creation_input_tokens": 4},
                },
            }],
            "final_metrics": {
                "total_prompt_tokens": 7, "total_completion_tokens": 8, "total_cached_tokens": 2,
                "extra": {"total_cache_creation_input_tokens": 4},
            },
            "subagent_trajectories": [{
                "schema_version": "ATIF-v1.7", "session_id": "", "trajectory_id": "subagent-1",
                "agent": {"name": "a", "version": ""},
                "steps": [{"step_id": 1, "source": "user", "message": ""}],
            }],
        });
        assert_eq!(String::from_utf8(written).unwrap(), expected.to_string());
    }
}
