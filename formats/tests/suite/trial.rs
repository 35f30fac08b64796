use std::fs;
use std::path::Path;

use benchproof_formats::atif::Trajectory;
use benchproof_formats::reported::{Collection, Keep, Options};
use benchproof_formats::trial::{Trial, TrialError};
use benchproof_rules::Ledger;
use benchproof_rules::records::{Ending, Tokens};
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
        (timed_out.reward, timed_out.exception.map(|it| it.ending)),
        (Some(1.0), Some(Ending::TimeLimit))
    );
    assert_eq!(timed_out.agent_millis, Some(1500));
    assert_eq!(
        timed_out.tokens,
        Some(Tokens { input: 40, cache_read: 60, cache_write: 0, output: 7 })
    );
    assert_eq!((crashed.reward, crashed.tokens, crashed.agent_version), (None, None, None));
    assert_eq!(crashed.model.as_deref(), Some("gpt-5"));
    assert!(crashed.departures.all().is_empty() && crashed.warnings.is_empty());
    assert!(matches!(Trial::read(&job), Err(TrialError::Job { .. })));
}

/// Whether it has a reward, whether it is comparable, and the warnings.
fn imported(more: Value) -> (bool, bool, String) {
    let job = tempfile::tempdir().unwrap();
    let mut result = result(more);
    result["agent_info"]["model_info"] = json!({"name": "m"});
    result["verifier_result"] = json!({"rewards": {"reward": 0}});
    write(&job.path().join("trial/result.json"), result);
    let (ledger, options) = (Ledger::new("example.org/log"), Options::new(&"b".parse().unwrap()));
    let mut collection = Collection::new(&ledger, &options, Keep::Nothing, &|_| {});
    collection.read(job.path()).unwrap();
    let collection = collection.finish().unwrap();
    let trial = &collection.offers[0].trials[0];
    (trial.reward.is_some(), trial.comparable, collection.warnings.keys().cloned().collect())
}

fn raised(name: &str) -> Value {
    json!({"exception_info": {"exception_type": name}})
}

#[test]
fn only_the_agents_own_failure_is_imported_as_a_zero() {
    for name in
        ["AgentSafetyRefusalError", "ContextWindowExceededError", "OutputTokenExceededError"]
    {
        assert_eq!(imported(raised(name)), (true, true, String::new()), "{name}");
    }
    for name in ["ModelNotFoundError", "AgentSetupTimeoutError", "VerifierTimeoutError", "KeyError"]
    {
        let (has_reward, _, warnings) = imported(raised(name));
        assert!(!has_reward && warnings.contains(name), "{name}: {warnings}");
    }
    let mut in_a_step = raised("AgentTimeoutError");
    in_a_step["step_results"] = json!([{}, raised("ApiOverloadedError")]);
    assert!(!imported(in_a_step).0);
    let mut in_setup = raised("NonZeroAgentExitCodeError");
    assert!(imported(in_setup.clone()).0);
    in_setup["agent_setup"] = json!({});
    assert!(!imported(in_setup).0);
}

#[test]
fn a_trial_that_departs_from_its_task_is_imported_as_not_comparable() {
    for (config, name) in [
        (json!({"extra_instructions": ["The bug is in parse()"]}), "extra_instructions"),
        (json!({"agent": {"skills": ["hints"]}}), "agent.skills"),
        (json!({"agent": {"extra_allowed_hosts": ["example.org"]}}), "agent.extra_allowed_hosts"),
        (json!({"environment": {"override_cpus": 0.5}}), "environment.override_cpus"),
        (json!({"environment": {"mounts": [{"target": "/tests"}]}}), "environment.mounts"),
        (json!({"environment": {"mounts_json": ["/a:/home/../app"]}}), "environment.mounts"),
        (json!({"verifier": {"import_path": "lenient:Verifier"}}), "verifier.import_path"),
        (json!({"timeout_multiplier": 2, "agent_timeout_multiplier": 1}), "timeout_multiplier"),
    ] {
        let warning = format!("it is not comparable, since its config sets {name}");
        assert_eq!(imported(json!({"config": config})), (true, false, warning));
    }
    let plain = json!({
        "extra_instructions": [], "agent_setup_timeout_multiplier": 3,
        "agent": {"skills": [], "resume_trajectory": false, "env": {"KEY": "${KEY}"}},
        "environment": {"env": {}, "mounts_json": ["/src/agent:/home/user/agent:ro"]},
    });
    assert_eq!(imported(json!({"config": plain})), (true, true, String::new()));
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
    #[ignore = "needs Harbor"]
    fn an_exception_leaves_a_reward_just_where_harbor_says_so() {
        let script = "from harbor.models.trial.error_policy import ERROR_POLICIES as all\n\
                      for name, it in all.items(): print(name, it.has_valid_reward)";
        let output = std::process::Command::new("python3").args(["-c", script]).output().unwrap();
        let listed = String::from_utf8(output.stdout).unwrap();
        assert!(listed.lines().count() > 50, "{}", String::from_utf8_lossy(&output.stderr));
        for (name, is_valid) in listed.lines().filter_map(|line| line.split_once(' ')) {
            assert_eq!(imported(raised(name)).0, is_valid == "True", "{name}");
        }
    }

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
