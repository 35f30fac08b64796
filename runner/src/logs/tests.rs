//! Shapes of logs that the real agents in the end-to-end tests do not write.

use benchproof_rules::records::Tokens;
use serde_json::json;

use super::*;

fn log(events: &[Value]) -> Log {
    Log { events: events.to_vec(), is_damaged: false }
}

fn count(total: u64, last: u64) -> Value {
    let usage =
        |n| json!({"input_tokens": n, "cached_input_tokens": n / 2, "output_tokens": n / 10});
    let info = json!({"total_token_usage": usage(total), "last_token_usage": usage(last)});
    json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
}

fn of_codex(logs: &[Log]) -> Trajectory {
    Transcript::of_conversations(codex::conversations(logs), logs).trajectory
}

#[test]
fn an_older_codex_counts_a_repeated_or_inherited_request_once() {
    let meta = |source| json!({"type": "session_meta", "payload": {"id": "a", "source": source}});
    let main = log(&[meta(json!("exec")), count(100, 100), count(100, 100), count(300, 200)]);
    let subagent = log(&[meta(json!({"subagent": {}})), count(100, 100), count(500, 400)]);
    let trajectory = of_codex(&[subagent, main]);
    let total = Tokens { input: 350, cache_read: 350, cache_write: 0, output: 70 };
    assert_eq!((trajectory.tokens(), trajectory.model_calls.len()), (Some(total), 3));
    assert!(trajectory.calls_complete);
}

#[test]
fn a_missing_request_or_a_damaged_line_makes_usage_incomplete() {
    assert!(!of_codex(&[log(&[count(100, 100), count(600, 200)])]).calls_complete);
    let aborted = json!({"type": "event_msg", "payload": {"type": "turn_aborted"}});
    assert!(!of_codex(&[log(&[count(100, 100), aborted])]).calls_complete);
    let cut_short = of_codex(&[Log::parse(format!("{}\n{{\"type\":", count(100, 100)).as_bytes())]);
    assert_eq!((cut_short.model_calls.len(), cut_short.calls_complete), (1, false));
}

#[test]
fn claude_code_counts_a_reply_once_across_its_lines_and_a_fork() {
    let line = |uuid: &str, id: &str, output: u64| {
        let usage =
            json!({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": output});
        let message = json!({"id": id, "content": [], "usage": usage});
        json!({"type": "assistant", "uuid": uuid, "isSidechain": uuid == "fork", "message": message})
    };
    let logs = [
        log(&[line("fork", "a", 7), line("3", "b", 5)]),
        log(&[line("1", "a", 1), line("2", "a", 7)]),
    ];
    let trajectory = Transcript::of_conversations(claude::conversations(&logs), &logs).trajectory;
    let total = Tokens { input: 20, cache_read: 180, cache_write: 0, output: 12 };
    assert_eq!(trajectory.tokens(), Some(total));
}
