//! Forms of each protocol that the real agents in the end-to-end tests do not use.

use benchproof_rules::records::Tokens;
use serde_json::{Value, json};

use super::*;

/// The reply arrives a byte at a time.
fn call(recorder: &Arc<Recorder>, path: &str, request: &Value, status: u16, reply: &str) -> Call {
    let (uri, headers): (Uri, _) = (path.parse().unwrap(), HeaderMap::new());
    let mut call = recorder
        .begin(Api::at(path).unwrap(), &uri, &headers, request.to_string().as_bytes())
        .unwrap();
    call.begin_reply(status, &headers);
    reply.bytes().for_each(|byte| call.feed(&[byte]));
    call.end();
    recorder.calls().pop().unwrap()
}

fn answer(path: &str, status: u16, reply: &str) -> Call {
    call(&Arc::default(), path, &json!({}), status, reply)
}

fn stream(events: &[Value]) -> String {
    events.iter().map(|event| format!(": ping\r\ndata: {event}\r\n\r\n")).collect()
}

#[test]
fn each_protocols_counters_come_out_disjoint() {
    let gemini = json!({
        "modelVersion": "m", "candidates": [{"finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 30, "cachedContentTokenCount": 20, "candidatesTokenCount": 3, "thoughtsTokenCount": 4},
    });
    let chat = |usage: Value| {
        let end =
            json!({"id": "c", "model": "m", "choices": [{"delta": {}, "finish_reason": "stop"}]});
        stream(&[end, json!({"choices": [], "usage": usage})]) + "data: [DONE]"
    };
    let anthropic = json!({"input_tokens": 10, "cache_read_input_tokens": 20, "output_tokens": 7});
    let openai = json!({"input_tokens": 30, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 7});
    for (path, reply) in [
        ("/m:generateContent", gemini.to_string()),
        ("/m:streamGenerateContent", json!([{"candidates": []}, gemini]).to_string()),
        ("/m:streamGenerateContent", stream(&[json!({"response": gemini})])),
        (
            "/chat/completions",
            chat(
                json!({"prompt_tokens": 30, "prompt_cache_hit_tokens": 20, "completion_tokens": 7}),
            ),
        ),
        (
            "/chat/completions",
            chat(
                json!({"prompt_tokens": 30, "cached_tokens": 20, "completion_tokens": 2, "total_tokens": 37}),
            ),
        ),
        ("/messages", json!({"type": "message", "model": "m", "usage": anthropic}).to_string()),
        (
            "/responses",
            json!({"model": "m", "error": null, "output": [], "usage": openai}).to_string(),
        ),
    ] {
        let call = answer(path, 200, &reply);
        let tokens = Tokens { input: 10, cache_read: 20, cache_write: 0, output: 7 };
        assert_eq!(
            (call.outcome, call.model.as_deref(), call.tokens),
            (Outcome::Answered, Some("m"), Some(tokens)),
            "{reply}"
        );
    }
}

#[test]
fn an_error_is_the_models_own_only_if_it_declined_or_outgrew_its_context() {
    use Outcome::*;
    for (status, error, outcome) in [
        (400, json!({"message": "Your credit balance is too low"}), QuotaSpent),
        (400, json!({"message": "You have reached your specified API usage limits"}), QuotaSpent),
        (403, json!({"code": "project_spend_limit_exceeded"}), QuotaSpent),
        (429, json!({"message": "Request too large for this rate"}), QuotaSpent),
        (400, json!({"message": "API key not valid"}), LoginFailed),
        (404, json!({"code": "model_not_found"}), ProviderFailed),
        (400, json!({"message": "Unsupported parameter"}), ProviderFailed),
        (529, json!({"type": "overloaded_error"}), ProviderFailed),
        (200, json!({"type": "overloaded_error"}), ProviderFailed),
        (400, json!({"message": "prompt is too long: 201000 tokens"}), TooLong),
        (200, json!({"code": "context_length_exceeded"}), TooLong),
        (400, json!({"code": "cyber_policy"}), Refused),
    ] {
        let body = json!({"type": "error", "error": error});
        let reply = if status == 200 { stream(&[body]) } else { body.to_string() };
        assert_eq!(answer("/messages", status, &reply).outcome, outcome, "{reply}");
    }
    let about_errors =
        json!({"type": "message", "content": [{"type": "text", "text": "503 quota"}]});
    assert_eq!(answer("/messages", 200, &about_errors.to_string()).outcome, Answered);
    assert_eq!(answer("/messages", 200, "<html>Sign in</html>").outcome, ProviderFailed);
    assert_eq!(
        answer("/m:generateContent", 200, r#"{"promptFeedback": {"blockReason": "SAFETY"}}"#)
            .outcome,
        Refused
    );
}

#[test]
fn a_reply_names_the_model_that_served_it_and_the_tools_inside_exec() {
    let exec =
        json!({"type": "custom_tool_call", "name": "exec", "input": "await tools.web__run({})"});
    let events = [
        json!({"type": "response.created", "response": {"model": "big", "headers": {"OpenAI-Model": "small"}}}),
        json!({"type": "response.output_item.done", "item": exec}),
        json!({"type": "response.output_item.done", "item": {"type": "web_search_call"}}),
        json!({"type": "response.completed", "response": {"model": "big"}}),
    ];
    let tools = json!([{"type": "namespace", "name": "functions", "tools": [{"type": "custom", "name": "exec"}]}]);
    let request = json!({"input": [{"type": "additional_tools", "tools": tools}]});
    let call = call(&Arc::default(), "/responses", &request, 200, &stream(&events));
    assert_eq!((call.model.unwrap(), call.tools), ("small".into(), vec!["functions.exec".into()]));
    assert_eq!(call.called, ["exec", "web__run", "web_search_call"]);
}

#[test]
fn conversations_are_told_apart_and_outlast_a_retry_and_a_resume() {
    let say = |recorder: &Arc<Recorder>, system: &str, turns: &[&str], has_tools: bool, status| {
        let roles = ["user", "assistant"].into_iter().cycle();
        let mut messages = vec![json!({"role": "system", "content": system})];
        messages
            .extend(roles.zip(turns).map(|(role, text)| json!({"role": role, "content": text})));
        let tools = Vec::from_iter(has_tools.then(|| json!({"function": {"name": "bash"}})));
        let reply = json!({"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]});
        call(
            recorder,
            "/chat/completions",
            &json!({"messages": messages, "tools": tools}),
            status,
            &reply.to_string(),
        );
    };
    let first = Arc::default();
    say(&first, "Make a title.", &["Fix it."], false, 200);
    say(&first, "Work.", &["Fix it."], true, 200);
    say(&first, "Explore.", &["Look."], true, 200);
    let second = Arc::new(Recorder::resumed(&first.to_files().unwrap()));
    say(&second, "Work.", &["Fix it.", "ok", "Go on."], true, 503);
    say(&second, "Work.", &["Fix it.", "ok", "Go on."], true, 200);
    say(&second, "Work.", &["A summary."], true, 200);

    assert_eq!(
        Vec::from_iter(second.calls().iter().map(|it| it.main)),
        [false, true, false, true, true, true]
    );
    let conversations = second.conversations("a", None);
    let main: Vec<_> = conversations[0].steps.iter().map(|step| &step.message).collect();
    assert_eq!(main, ["Work.", "Fix it.", "ok", "Go on.", "ok", "Work.", "A summary.", "ok"]);
    assert_eq!(conversations.len(), 3);
}

#[test]
fn a_dropped_reply_repeats_no_input_and_a_made_up_id_loses_no_result() {
    let recorder = Arc::default();
    let tool = |name| json!({"function": {"name": name, "arguments": "{}"}});
    let calling = json!({"tool_calls": [tool("first"), tool("second")]});
    let result = |text| json!({"role": "tool", "tool_call_id": "made-up", "content": text});
    let mut messages = vec![json!({"role": "user", "content": "Go."})];
    for (said, next) in [
        (json!({"content": "Hm."}), vec![json!({"role": "user", "content": "Use a tool."})]),
        (calling, vec![json!({"role": "assistant"}), result("one"), result("two")]),
        (json!({"content": "Done."}), vec![]),
    ] {
        let reply = json!({"id": "c", "choices": [{"message": said, "finish_reason": "stop"}]});
        let request = json!({"messages": messages});
        call(&recorder, "/chat/completions", &request, 200, &reply.to_string());
        messages.extend(next);
    }
    let steps = &threads::conversations(&locked(&recorder.0).exchanges, "agent", None)[0].steps;
    let said = Vec::from_iter(steps.iter().map(|step| &*step.message));
    assert_eq!(said, ["Go.", "Hm.", "Use a tool.", "", "Done."]);
    let results = Vec::from_iter(steps[3].calls.iter().map(|it| it.result.as_deref()));
    assert_eq!(results, [Some("one"), Some("two")]);
}
