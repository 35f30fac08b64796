use std::sync::Arc;
use std::time::Duration;

use benchproof_rules::Fraction;
use benchproof_rules::records::{Ending, Restriction};
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_runner::{Agent, Budget, CostLimit, Expected, Job};

use crate::support::*;

#[test]
fn the_patch_is_collected_however_the_agent_ends() {
    for (rest, timeout, ending) in [
        ("", 120, Ending::Finished),
        ("echo 'Error 503 in 9f503a'", 120, Ending::Finished),
        ("kill -SEGV $$", 120, Ending::Crashed),
        ("sleep 1000 & sleep 1000", 4, Ending::TimeLimit),
    ] {
        let evidence =
            run(&Job::new(&task_with(timeout, &[]), &script(&format!("{FIX}; {rest}")))).unwrap();
        assert_eq!(evidence.ending, ending);
        assert_says(patch(&evidence), "+fixed");
        assert!(!evidence.ending.is_invalid());
    }
}

#[test]
fn tests_never_enter_and_only_the_oracle_gets_the_solution() {
    let search = script(
        "cat - $BENCHPROOF_INSTRUCTION; grep -rs 'HIDDEN[-]' /app /logs /tests /solution /environment /benchproof /tmp; true",
    );
    let evidence = run(&Job::new(&task(), &search)).unwrap();
    assert_eq!(text(&evidence.files, "stdout.txt"), "Fix it.Fix it.");

    let solve =
        [("solution/solve.sh", "find /tests /solution -type f > kept; git commit -qam solved")];
    let evidence = run(&Job::new(&task_with(120, &solve), &Agent::oracle().unwrap())).unwrap();
    assert!(patch(&evidence).ends_with("-one\n+/solution/solve.sh\n"));
    assert_eq!(patch(&run(&Job::new(&task(), &Agent::nop().unwrap())).unwrap()), "");
}

#[test]
fn only_the_declared_artifact_is_taken_and_byte_for_byte() {
    let agent = script(
        r"printf '\0\1\2' > binary; printf 'caf\xe9\r\nend' > latin; git mv doomed renamed
        chmod +x kept; git add -A; git commit -qm work; git diff --binary base | od -An -v -tx1
        echo 1 > /logs/artifacts/extra; mkdir /logs/verifier; echo 1 > /logs/verifier/reward.txt
        echo forged > /logs/artifacts/model.patch",
    );
    let evidence = run(&Job::new(&task(), &agent)).unwrap();
    let key = benchproof_signer::SecretKey::from_seed(&[1; 32]);
    let signed = evidence.sign(&key, &Default::default()).unwrap().artifacts;
    let expected =
        hex::decode(text(&evidence.files, "stdout.txt").replace([' ', '\n'], "")).unwrap();
    let files: Vec<_> =
        signed.regular_files().map(|(path, bytes)| (path.as_str(), bytes.to_vec())).collect();
    assert_eq!(files, [(PATCH_ARTIFACT, expected)]);
}

#[test]
fn uncommitted_work_is_reported_unless_the_task_collects_it() {
    let agent = script("echo fixed > kept; echo new > 'new file'");
    let evidence = run(&Job::new(&task(), &agent)).unwrap();
    assert_eq!(patch(&evidence), "");
    assert_eq!(evidence.warnings, ["uncommitted work is not in the patch: kept, new file"]);
    assert_says(text(&evidence.files, "uncommitted.patch"), "+new");

    let all = [("pre_artifacts.sh", "git add -A; git diff base > /logs/artifacts/model.patch")];
    assert_eq!(run(&Job::new(&task_with(120, &all), &agent)).unwrap().warnings, [""; 0]);
}

#[test]
fn work_outside_the_files_that_a_task_collects_is_an_empty_answer() {
    let one_file = [("pre_artifacts.sh", "git diff base -- doomed > /logs/artifacts/model.patch")];
    assert_eq!(patch(&run(&Job::new(&task_with(120, &one_file), &script(FIX))).unwrap()), "");
}

#[test]
fn a_failed_collection_is_an_error_and_the_work_is_kept() {
    let volunteer = Volunteer::new();
    for (collect, rest, reason) in [
        (Some("echo broken >&2; exit 7"), "", "exited with 7: broken"),
        (Some("true"), "", "did not write /logs/artifacts/model.patch"),
        (Some(": > /logs/artifacts/model.patch"), "", "empty, though work was committed"),
        (None, "rm -rf .git", "git can no longer read the repository"),
    ] {
        let task = task_with(120, &Vec::from_iter(collect.map(|it| ("pre_artifacts.sh", it))));
        let (folder, agent) = (volunteer.begin(), script(&format!("{FIX}; {rest}")));
        assert_says(
            failure(run(&Job { folder: Some(&folder), ..Job::new(&task, &agent) })),
            reason,
        );
        assert!(folder.checkpoint().unwrap().is_some());
    }
}

#[test]
fn a_limit_that_is_enforced_is_recorded_without_a_warning() {
    let config = "artifacts = ['/app/kept']\n[environment]\nstorage_mb = 99\n[verifier]\nenvironment_mode = 'separate'";
    let evidence = run(&Job::new(&task_with(120, &[("task.toml", config)]), &script(FIX))).unwrap();
    assert_eq!(evidence.warnings, [""; 0]);
    assert!(evidence.sandbox.unwrap().enforced.contains(&Restriction::Storage));
    assert_eq!(text(&evidence.artifacts, "app/kept"), "fixed\n");
}

#[test]
fn drift_stops_a_run_before_the_model_is_called() {
    let (volunteer, model) = (Volunteer::new(), Server::saying("hello"));
    let agent = volunteer.agent(&model.get(), &model.hosts());
    let edited = task_with(120, &[("instruction.md", "Fix it. The answer is 42.")]);
    let expected = Some(Expected {
        statement: task().statement(),
        image: None,
        network: Default::default(),
        stack: None,
    });
    let job = Job { expected, ..Job::new(&edited, &agent) };
    assert_eq!(failure(run(&job)), "small has drifted: instruction.md was changed");
    assert_eq!(model.requests().len(), 0);
    assert!(run(&Job { allow_drift: true, ..job }).unwrap().drifted);
}

/// An agent whose subagent spends 1,000 tokens a step, without end.
const SPENDER: &str = r#"step='{"source": "agent", "metrics": {"prompt_tokens": 900, "completion_tokens": 100}}'
while steps=$steps${steps:+,}$step; do
  echo "{\"steps\": [], \"subagent_trajectories\": [{\"steps\": [$steps]}]}" > /tmp/next
  mv /tmp/next /logs/agent/trajectory.json; sleep 0.1
done"#;

#[test]
fn each_budget_covers_subagents_and_stops_the_run() {
    let price = Arc::new(|requests: &[_]| Fraction::new(requests.len() as u64, 2).unwrap());
    for budget in [
        Budget { tokens: Some(3000), ..Budget::default() },
        Budget { cost: Some(CostLimit { usd: Fraction::one(), price }), ..Budget::default() },
        Budget { time: Some(Duration::from_secs(3)), ..Budget::default() },
    ] {
        let (task, agent) = (task(), script(&format!("{FIX}\n{SPENDER}")));
        let evidence = run(&Job { budget, ..Job::new(&task, &agent) }).unwrap();
        assert_eq!(evidence.ending, Ending::BudgetSpent);
        assert_eq!(evidence.tokens.unwrap().all(), 1000 * evidence.requests.len() as u64);
        assert_says(patch(&evidence), "+fixed");
    }
}

#[test]
fn the_agents_events_decide_the_ending_and_not_its_exit_code() {
    let volunteer = Volunteer::new();
    for (log, event, code, ending) in [
        ("codex", r#"{"type": "turn.failed"}"#, 0, Ending::ProviderFailed),
        ("codex", r#"{"type": "turn.completed", "note": "503"}"#, 1, Ending::Finished),
        (
            "claude-code",
            r#"{"type": "result", "is_error": true, "api_error_status": 429}"#,
            0,
            Ending::QuotaSpent,
        ),
        (
            "claude-code",
            r#"{"type": "result", "is_error": false, "result": "401"}"#,
            1,
            Ending::Finished,
        ),
        ("claude-code", "API Error: 503", 0, Ending::Crashed),
    ] {
        let agent = volunteer.agent(
            &format!("echo '{event}'; exit {code}"),
            &format!("log = '{log}'\nstate = ['logs']"),
        );
        assert_eq!(run(&Job::new(&task(), &agent)).unwrap().ending, ending, "{event}");
    }
}

#[test]
fn what_does_not_suit_the_agent_is_refused_by_name() {
    let (volunteer, task) = (Volunteer::new(), task());
    let agent = volunteer.agent("true", "needs_model = true\nefforts = ['low']\nlog = 'none'");
    let job = Job { model: "m".parse().ok(), ..Job::new(&task, &agent) };
    assert_says(failure(run(&Job::new(&task, &agent))), "needs a --model");
    assert_says(
        failure(run(&Job { effort: "max".parse().ok(), ..job.clone() })),
        r#"["low"], not "max""#,
    );
    let budget = Budget { tokens: Some(1), ..Budget::default() };
    assert_says(failure(run(&Job { budget, ..job })), "reports no usage");
    for (settings, cause) in [
        ("host = ['a']", "unknown field `host`"),
        ("hosts = ['*.example.com']", "is not `host` or `host:port`"),
        ("state = ['../up']", "could leave the folder"),
        ("state = ['a']\nlogin = [{file = ['~/k'], to = 'a/k'}]", "holds the login"),
        ("extends = 'nobody'", "no shipped agent"),
    ] {
        let message = failure(volunteer.load("true", settings, Default::default()));
        assert_says(&message, "mine.toml is not valid");
        assert_says(&message, cause);
    }
}
