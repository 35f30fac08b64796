use benchproof_objects::{Files, Id};
use benchproof_rules::records::{ClaimId, Ending};
use benchproof_runner::{Destination, Stated, seal_patch, seal_trial};
use benchproof_signer::SecretKey;
use serde_json::{Value, json};

use crate::support::*;

const PATCH: &str =
    "diff --git a/kept b/kept\n--- a/kept\n+++ b/kept\n@@ -1 +1 @@\n-one\n+ada@example.org\n";

fn trial(volunteer: &Volunteer, change: impl FnOnce(&mut Value)) -> std::path::PathBuf {
    let mut result = json!({
        "task_name": "someone/small",
        "trial_uri": "file:///home/ada/jobs/small__x",
        "agent_info": {"name": "codex", "version": "0.1.0", "model_info": {"name": "gpt"}},
        "agent_result": {"n_input_tokens": 100, "n_cache_tokens": 60, "n_output_tokens": 7},
        "verifier_result": {"rewards": {"reward": 1.0}},
        "config": {"timeout_multiplier": 1.0, "agent": {"env": {"LOGIN": "plain password"}}},
    });
    change(&mut result);
    volunteer.write("trial/result.json", result.to_string());
    volunteer.write("trial/artifacts/model.patch", PATCH);
    volunteer.write("trial/artifacts/extra", "extra");
    volunteer
        .write("trial/agent/trajectory.json", r#"{"steps": [{"message": "ada@example.org"}]}"#);
    volunteer.path("trial")
}

#[test]
fn a_trial_is_sealed_without_its_reward_or_private_parts() {
    let (volunteer, task) = (Volunteer::new(), task());
    let evidence = seal_trial(&task, &trial(&volunteer, |_| {}), Stated::default()).unwrap();
    let sealed = evidence.sign(&SecretKey::from_seed(&[1; 32]), &Destination::default()).unwrap();
    let (submission, objects) = (&sealed.submission, &sealed.bundle.objects);
    assert_eq!((patch(&evidence).as_str(), &sealed.artifacts), (PATCH, &evidence.artifacts));
    assert_eq!(sealed.artifacts.regular_files().count(), 1);
    assert_eq!(
        (submission.model.as_deref(), submission.limits),
        (Some("gpt"), Some(task.agent().limits))
    );
    assert_eq!((submission.image, submission.usage.map(|it| it.total.input)), (None, Some(40)));

    let files: Files = submission.evidence.files(objects, objects).unwrap();
    let all = text(&files, "run.json") + &text(&files, "trajectory.json");
    assert!(!["ada", "reward", "plain password"].iter().any(|it| all.contains(it)), "{all}");
    let redactions = submission.redactions.iter().map(|it| format!("{} {}", it.file, it.what));
    assert_eq!(Vec::from_iter(redactions), ["run.json home_path", "trajectory.json email"]);
}

#[test]
fn a_trials_limits_and_ending_are_carried_over() {
    let (volunteer, task) = (Volunteer::new(), task());
    let seal = |change: &dyn Fn(&mut Value)| {
        seal_trial(&task, &trial(&volunteer, change), Stated::default())
    };
    let longer = seal(&|result| result["config"]["timeout_multiplier"] = json!(2.5)).unwrap();
    assert_eq!(longer.limits.unwrap().timeout_ms, Some(300_000));
    let with = |config: Value| seal(&|result| result["config"] = config.clone()).unwrap();
    let says = |warnings: &[String], name| warnings.iter().any(|it| it.ends_with(name));
    let slower = with(json!({"environment": {"override_cpus": 0.25}}));
    assert_eq!(slower.limits.unwrap().millicpus, Some(250));
    assert!(says(&slower.warnings, "sets environment.override_cpus"));
    let helped = with(json!({"extra_instructions": ["See line 3"], "agent": {"skills": ["a"]}}));
    assert!(helped.drifted && says(&helped.warnings, "sets extra_instructions, agent.skills"));
    let same =
        with(json!({"agent": {"override_timeout_sec": 120}, "verifier": {"env": {"A": "1"}}}));
    assert!(!same.drifted && !same.warnings.iter().any(|it| it.contains("comparable")));
    assert_eq!(same.limits, Some(task.agent().limits));
    for (exception, ending) in [
        ("AgentTimeoutError", Ending::TimeLimit),
        ("NonZeroAgentExitCodeError", Ending::Crashed),
        ("VerifierTimeoutError", Ending::Finished),
        ("ApiRateLimitError", Ending::QuotaSpent),
        ("ApiOverloadedError", Ending::ProviderFailed),
        ("ModelNotFoundError", Ending::ProviderFailed),
        ("AgentSetupTimeoutError", Ending::Cancelled),
        ("RuntimeError", Ending::Cancelled),
        ("AgentSafetyRefusalError", Ending::Crashed),
        ("ContextLengthExceededError", Ending::Crashed),
    ] {
        let evidence =
            seal(&|result| result["exception_info"] = json!({"exception_type": exception}));
        assert_eq!(evidence.unwrap().ending, ending);
    }
    assert_says(
        failure(seal(&|result| result["task_name"] = json!("large"))),
        r#"a trial of "large""#,
    );
}

#[test]
fn a_bad_trial_or_patch_is_named() {
    let (volunteer, task) = (Volunteer::new(), task());
    let folder = trial(&volunteer, |_| {});
    std::fs::remove_file(folder.join("artifacts/model.patch")).unwrap();
    let as_harbor_keeps_it = volunteer.write("trial/artifacts/logs/artifacts/model.patch", PATCH);
    assert_eq!(patch(&seal_trial(&task, &folder, Stated::default()).unwrap()), PATCH);
    std::fs::remove_file(as_harbor_keeps_it).unwrap();
    assert_says(
        failure(seal_trial(&task, &folder, Stated::default())),
        "none of the task's artifacts",
    );
    volunteer.write("trial/result.json", "{");
    assert_says(
        failure(seal_trial(&task, &folder, Stated::default())),
        "result.json is not JSON: EOF",
    );
    let stated = Stated { agent: "me".parse().ok(), ..Stated::default() };
    let notes = volunteer.write("notes.txt", "I fixed it.");
    assert_says(
        failure(seal_patch(&task, &notes, stated)),
        "notes.txt cannot be sealed: it is not a unified diff",
    );
}

#[test]
fn withheld_evidence_is_only_committed_to() {
    let stated = Stated { agent: "me".parse().ok(), ..Stated::default() };
    let evidence = seal_patch(&task(), &Volunteer::new().write("a.patch", PATCH), stated).unwrap();
    let claim = Some(ClaimId::new(Id::of(b"a claim")));
    let destination = Destination {
        claim,
        origin: Some("log.invalid".into()),
        withhold: true,
        on_probation: false,
    };
    let sealed = evidence.sign(&SecretKey::from_seed(&[1; 32]), &destination).unwrap();
    let holds_patch =
        |objects: &benchproof_objects::Objects| objects.iter().any(|(_, it)| it == PATCH);
    assert_eq!(
        (holds_patch(&sealed.bundle.objects), holds_patch(&sealed.bundle.withheld)),
        (false, true)
    );
    assert_eq!(sealed.submission.claim, claim);
}
