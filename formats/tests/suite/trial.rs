use std::fs;
use std::path::Path;

use benchproof_formats::atif::Trajectory;
use benchproof_formats::trial::{Trial, TrialError};
use benchproof_rules::records::Tokens;
use serde_json::{Value, json};

fn write(path: &Path, content: impl ToString) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

fn result(more: Value) -> Value {
    let mut result = json!({
        "task_name": "datacurve/dateutil-rfc5545-timezone-interop",
        "agent_info": {"name": "codex", "version": "unknown", "model_info": null},
        "agent_result": null,
        "config": {"timeout_multiplier": 1.0, "agent": {"model_name": "openai/gpt-5"}},
    });
    result.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    result
}

#[test]
fn a_job_gives_its_trials_whatever_they_lack() {
    let jobs = tempfile::tempdir().unwrap();
    let job = jobs.path().join("job");
    write(&job.join("result.json"), json!({"n_total_trials": 2}));
    let timed_out = result(json!({
        "verifier_result": {"rewards": {"reward": 1.0, "f2p_total": 3}},
        "exception_info": {"exception_type": "AgentTimeoutError"},
        "agent_result": {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7},
        "agent_execution": {"started_at": "2026-04-01T02:00:00", "finished_at": "2026-04-01T10:00:01.5+08:00"},
    }));
    write(&job.join("dateutil-rfc5545-timezone-intero__a/result.json"), timed_out);
    let crashed = result(json!({"exception_info": {"exception_type": "RuntimeError"}}));
    write(&job.join("dateutil-rfc5545-timezone-intero__b/result.json"), crashed);

    let folders = Trial::find(jobs.path()).unwrap();
    let [timed_out, crashed] = [0, 1].map(|index| Trial::read(&folders[index]).unwrap());
    assert_eq!(folders.len(), 2);
    assert_eq!(timed_out.task, "datacurve/dateutil-rfc5545-timezone-interop");
    assert_eq!(
        (timed_out.reward, timed_out.exception.as_deref()),
        (Some(1.0), Some("AgentTimeoutError"))
    );
    assert_eq!(timed_out.agent_millis, Some(1500));
    assert_eq!(
        timed_out.tokens,
        Some(Tokens { input: 40, cache_read: 60, cache_write: 0, output: 7 })
    );
    assert_eq!((crashed.reward, crashed.tokens, crashed.agent_version), (None, None, None));
    assert_eq!(crashed.model.as_deref(), Some("gpt-5"));
    assert!(crashed.overrides.is_empty() && crashed.warnings.is_empty());
    assert!(matches!(Trial::read(&job), Err(TrialError::Job { .. })));
}

#[cfg(unix)]
#[test]
fn a_file_is_never_read_through_a_link_out() {
    let top = tempfile::tempdir().unwrap();
    let folder = top.path().join("trial");
    write(&folder.join("result.json"), result(json!({})));
    write(&folder.join("artifacts/pier.patch"), "pier");
    write(&top.path().join("private"), "private");
    std::os::unix::fs::symlink("../../private", folder.join("artifacts/link")).unwrap();

    let trial = Trial::read(&folder).unwrap();
    let artifact = |name| trial.file(&format!("artifacts/{name}"));
    assert_eq!(artifact("pier.patch").unwrap().unwrap(), b"pier");
    assert_eq!(artifact("absent").unwrap(), None);
    assert!(matches!(artifact("link"), Err(TrialError::LeavesFolder { .. })));
}

#[test]
fn an_untidy_trajectory_is_read_with_warnings() {
    let text = r#"{"schema_version": "ATIF-v1.2", "novel": NaN, "agent": {"name": "a", "version": 2},
      "steps": [
        {"source": "user", "message": [{"type": "text", "text": "cut \ud83d, whole \ud83d\ude00, NaN"}]},
        {"source": "agent", "metrics": {"prompt_tokens": "12", "cached_tokens": 2, "completion_tokens": 3}},
        {"source": "agent", "is_copied_context": true, "metrics": {"prompt_tokens": 12}},
        {"source": "agent", "metrics": {"prompt_tokens": "many"}}]}"#;
    let trajectory = Trajectory::read(text.as_bytes()).unwrap();
    assert_eq!(
        trajectory.tokens(),
        Some(Tokens { input: 10, cache_read: 2, cache_write: 0, output: 3 })
    );
    assert_eq!((trajectory.agent_steps, trajectory.calls_complete), (2, false));
    assert_eq!(
        trajectory.warnings,
        [
            "the field \"novel\" is unknown",
            "`metrics.prompt_tokens` is text, where a number belongs",
            "`metrics.prompt_tokens` is not a number, and is left out",
        ]
    );
    assert!(Trajectory::read(b"[]").is_err());
}

mod with_tools {
    use super::*;

    #[test]
    #[ignore = "needs ../shared/data"]
    fn harbors_own_trajectories_are_read_without_a_warning() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/trajectories");
        let read = |path: &Path| Trajectory::read(&fs::read(path).unwrap()).unwrap();
        for entry in fs::read_dir(&folder).unwrap() {
            assert_eq!(read(&entry.unwrap().path()).warnings, [""; 0]);
        }
        let with_subagents =
            read(&folder.join("hello-world-context-summarization.trajectory.json"));
        assert!(!with_subagents.calls_complete);
        assert_eq!(with_subagents.tokens().unwrap().prompt(), 7802);
    }
}
