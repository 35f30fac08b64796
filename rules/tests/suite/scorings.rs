use std::process::Command;

use benchproof_objects::{Files, Held, Id};
use benchproof_rules::ScorerVersion;
use benchproof_rules::records::{Counts, Limits, Outcome, Scorer, Tests};
use benchproof_rules::scorers::{Scoring, score};
use benchproof_store::FilesIo;

use crate::tests_scorer::{config, ctrf, files};

pub(crate) fn tests(scorer: Scorer) -> Tests {
    Tests {
        files: Held::Public(Id::of(b"")),
        scorer,
        placements: Vec::new(),
        artifacts: Vec::new(),
        limits: Limits::default(),
        env: Vec::new(),
        user: None,
        workdir: None,
        gate: None,
        network: Default::default(),
        container: None,
    }
}

pub(crate) fn summary(scoring: &Scoring) -> String {
    match &scoring.outcome {
        Outcome::Error(fault) => fault.to_string(),
        Outcome::Scored(score) => match score.cause {
            Some(cause) => format!("{} {cause}", score.reward.decimal()),
            None => score.reward.decimal(),
        },
    }
}

#[test]
fn a_reward_file_gives_a_score_only_if_it_is_sound() {
    let (text, json, huge) = ("reward.txt", "reward.json", "0".repeat(100_000));
    for (output, expected) in [
        (&[(text, "1\r\n")][..], "1"),
        (&[(text, "2.5e-1"), (json, r#"{"reward": 0.25, "note": "x"}"#)], "0.250000"),
        (&[(json, r#"{"accuracy": 0.5}"#)], "0.500000"),
        (&[(json, r#"{"reward": 0, "apply_failed": 1}"#)], "0 apply_failed"),
        (&[], "no_reward"),
        (&[("reports/reward.txt", "1")], "no_reward"),
        (&[(text, "-1")], "bad_reward"),
        (&[(text, "nan")], "bad_reward"),
        (&[(text, "")], "bad_reward"),
        (&[(text, "1e999")], "bad_reward"),
        (&[(text, "1.01")], "bad_reward"),
        (&[(text, &huge)], "bad_reward"),
        (&[(json, r#"{"reward": NaN}"#)], "bad_reward"),
        (&[(json, r#"{"reward": "1"}"#)], "bad_reward"),
        (&[(json, r#"{"a": 1, "b": 1}"#)], "bad_reward"),
        (&[(text, "-1"), (json, r#"{"reward": 1}"#)], "bad_reward"),
        (&[(text, "0"), (json, r#"{"reward": 1}"#)], "rewards_disagree"),
    ] {
        let none = Files::new();
        let scoring =
            score(ScorerVersion::V1, &tests(Scorer::RewardFile), &none, &none, &files(output));
        assert_eq!(summary(&scoring), expected, "{output:.60?}");
    }
}

fn by_lists(tests: &Tests, results: &[(&str, &str)], reward: &str) -> Scoring {
    let config = files(&[("config.json", &config("ctrf", "name", &["new"], &["old"]))]);
    let output = files(&[("reports/new", &ctrf(results)), ("reward.json", reward)]);
    score(ScorerVersion::V1, tests, &config, &Files::new(), &output)
}

#[test]
fn the_tasks_own_reward_must_match_its_reports() {
    let solved = [("new", "passed"), ("old", "passed")];
    let broken = [("new", "passed"), ("old", "failed")];
    for (results, reward, expected) in [
        (&solved[..], r#"{"reward": 1, "f2p_passed": 1}"#, "1"),
        (&broken, r#"{"reward": 0, "p2p_passed": 0}"#, "0"),
        (&[], r#"{"reward": 0, "f2p_passed": 0, "apply_failed": 1}"#, "0 apply_failed"),
        (&broken, r#"{"reward": 1}"#, "rewards_disagree"),
        (&solved, r#"{"reward": 0, "apply_failed": 1}"#, "rewards_disagree"),
        (&broken, r#"{"reward": 0, "p2p_passed": 1}"#, "rewards_disagree"),
        (&solved, r#"{"reward": -1}"#, "bad_reward"),
    ] {
        let scoring = by_lists(&tests(Scorer::TestLists), results, reward);
        assert_eq!(summary(&scoring), expected, "{reward}");
    }
}

#[test]
fn counts_stay_out_of_the_outcome_while_the_tests_are_withheld() {
    let public = tests(Scorer::TestLists);
    let withheld = Tests { files: Held::Withheld(Id::of(b"")), ..public.clone() };
    let counts = |tests| by_lists(tests, &[], r#"{"reward": 0}"#).outcome.score().unwrap().counts;
    assert!(counts(&public).is_some());
    assert_eq!(counts(&withheld), None);
}

/// The verdict on a real git patch that adds these files, against the edges AB, BC and CD.
fn by_edges(added: &[(&str, &str)]) -> Scoring {
    let repository = tempfile::tempdir().unwrap();
    files(added).write_folder(repository.path()).unwrap();
    let script = "git init -q && git add -A && git diff --cached --binary";
    let mut git = Command::new("bash");
    git.args(["-c", script]).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(repository.path());
    let patch = String::from_utf8(git.output().unwrap().stdout).unwrap();
    let key = files(&[("answer_key.json", &edges(&["AB", "BC", "CD"]))]);
    let artifacts = files(&[("logs/artifacts/model.patch", &patch)]);
    score(ScorerVersion::V1, &tests(Scorer::Edges), &key, &artifacts, &Files::new())
}

fn edges(pairs: &[&str]) -> String {
    let edge =
        |pair: &&str| format!(r#"{{"a": "{}", "b": "{}", "x": 0.5}}"#, &pair[..1], &pair[1..]);
    format!("{{\"edges\": [\r\n{}]}}", pairs.iter().map(edge).collect::<Vec<_>>().join(",\r\n"))
}

#[test]
fn edges_are_scored_by_exact_f1() {
    let answer = edges(&["BA", "AB", "CB", "AA", "AZ"]);
    let scoring =
        by_edges(&[("a.txt", "first"), ("model_answer.json", &answer), ("z.txt", "last")]);
    let score = scoring.outcome.score().unwrap();
    assert_eq!(score.reward, "4/7".parse().unwrap());
    assert_eq!(score.counts, Some(Counts::Edges { tp: 2, fp: 2, r#fn: 1 }));
    assert_eq!(summary(&by_edges(&[("model_answer.json", &edges(&["DC", "CB", "BA"]))])), "1");
    assert_eq!(summary(&by_edges(&[("model_answer.json", &edges(&[]))])), "0");
}

#[test]
fn an_unreadable_answer_scores_nothing_and_says_why() {
    let right = edges(&["AB", "BC", "CD"]);
    let disguised = format!("-- /dev/null\n++ b/model_answer.json\n@@ -0,0 +1 @@\n{right}");
    for (file, content, why) in [
        ("sub/model_answer.json", right.as_str(), "adds no model_answer.json"),
        ("notes.txt", &disguised, "adds no model_answer.json"),
        ("model_answer.json", "{\0", "adds no model_answer.json"),
        ("model_answer.json", "A-B", "not a JSON object"),
        ("model_answer.json", "{}", "no list at `edges`"),
        ("model_answer.json", r#"{"edges": [["A", "B"]]}"#, "edge 1 is not"),
    ] {
        let scoring = by_edges(&[(file, content)]);
        assert_eq!(summary(&scoring), "0 unreadable_answer");
        assert!(scoring.reason.contains(why), "{}", scoring.reason);
    }
}
