//! The one function that both the grader and an audit's rescoring call.

use benchproof_objects::Files;

use super::gate::gated;
use super::{EdgesScore, FailingTest, TestsScore, score_edges, score_tests};
use crate::patch::created_file;
use crate::records::{Cause, Counts, Fault, Outcome, Score, Scorer, Tests};
use crate::reports::{Edges, RewardError, StatedReward, TestLists};
use crate::task::{ANSWER_FILE, ANSWER_KEY_FILE, LISTS_FILE, PATCH_ARTIFACT};
use crate::{Fraction, ScorerVersion};

/// An outcome, with what explains it.
#[derive(Clone, Debug, PartialEq)]
pub struct Scoring {
    pub outcome: Outcome,
    /// More about the outcome, a sentence a line; often empty. It may give hidden tests away.
    pub reason: String,
    pub failing: Vec<FailingTest>,
}

impl Scoring {
    pub(super) fn scored(reward: Fraction, cause: Option<Cause>, counts: Option<Counts>) -> Self {
        let outcome = Outcome::Scored(Score { reward, cause, counts });
        Self { outcome, reason: String::new(), failing: Vec::new() }
    }

    pub(super) fn error(fault: Fault, reason: String) -> Self {
        Self { outcome: Outcome::Error(fault), reason, failing: Vec::new() }
    }
}

/// Scores one grading. `tests_files` is the content of `tests/`, `artifacts` is what was
/// submitted, and `output` is what the tests left in /logs/verifier, with any gate's verdict.
pub fn score(
    version: ScorerVersion,
    tests: &Tests,
    tests_files: &Files,
    artifacts: &Files,
    output: &Files,
) -> Scoring {
    let own_tests = || by_scorer(version, tests, tests_files, artifacts, output);
    if tests.gate.is_some() { gated(output, own_tests) } else { own_tests() }
}

fn by_scorer(
    version: ScorerVersion,
    tests: &Tests,
    tests_files: &Files,
    artifacts: &Files,
    output: &Files,
) -> Scoring {
    let scoring = match tests.scorer {
        Scorer::TestLists => by_lists(version, tests_files, output),
        Scorer::RewardFile => by_reward_file(version, output),
        Scorer::Edges => by_edges(tests_files, artifacts),
        Scorer::Gate if tests.gate.is_some() => Ok(Scoring::scored(Fraction::from(1), None, None)),
        Scorer::Gate => Err((Fault::BadConfig, "the scorer is a gate, but there is none".into())),
    };
    let mut scoring = scoring.unwrap_or_else(|(fault, reason)| Scoring::error(fault, reason));
    if let Outcome::Scored(score) = &mut scoring.outcome
        && tests.files.is_withheld()
    {
        score.counts = None;
        if version.rounds_beside_withheld_tests() && tests.scorer.runs_tests() {
            score.reward = score.reward.to_hundredths();
        }
    }
    scoring
}

type Scored = Result<Scoring, (Fault, String)>;

/// `may_pass` is false if the reports show that the reward is 0.
fn stated_reward(
    version: ScorerVersion,
    output: &Files,
    may_pass: bool,
) -> Result<StatedReward, (Fault, String)> {
    // Otherwise a patch could hide the 0 in one file by planting the other.
    let is_alone = output.file("reward.json").is_none() || output.file("reward.txt").is_none();
    let may_be_ours = version.owns_what_it_cannot_read() && may_pass && is_alone;
    StatedReward::read(version, output).map_err(|error| {
        let fault = match error {
            RewardError::OutOfRange { value, .. }
                if may_be_ours && value > 1.0 && value.is_finite() =>
            {
                Fault::UnreadableReport
            }
            RewardError::Missing => Fault::NoReward,
            RewardError::Disagree => Fault::RewardsDisagree,
            _ => Fault::BadReward,
        };
        (fault, error.to_string())
    })
}

fn apply_failed(stated: &StatedReward) -> Option<Cause> {
    let failed = stated.number("apply_failed") == Some(1.0) && stated.reward.is_zero();
    failed.then_some(Cause::ApplyFailed)
}

fn bad_config(file: &str, fault: impl std::fmt::Display) -> (Fault, String) {
    (Fault::BadConfig, format!("tests/{file}: {fault}"))
}

fn by_reward_file(version: ScorerVersion, output: &Files) -> Scored {
    let stated = stated_reward(version, output, true)?;
    let cause = apply_failed(&stated);
    Ok(Scoring::scored(stated.reward, cause, None))
}

fn by_lists(version: ScorerVersion, tests_files: &Files, output: &Files) -> Scored {
    let lists = tests_files.file(LISTS_FILE).map_or(Ok(None), |config| TestLists::parse(config));
    let lists = lists.map_err(|fault| bad_config(LISTS_FILE, fault))?;
    let lists = lists.ok_or_else(|| bad_config(LISTS_FILE, "it lists no tests"))?;
    let score = score_tests(version, &lists, output);
    let stated = stated_reward(version, output, score.is_solved())?;
    let TestsScore { f2p_total, f2p_passed, p2p_total, p2p_passed, .. } = score;
    let reward = Fraction::from(u64::from(score.is_solved()));

    let disagree = |what: &str, theirs: String, ours: String| {
        let differ = format!("the tests state {what} {theirs}, but their reports give {ours}");
        let is_ours = version.owns_what_it_cannot_read()
            && is_lost_in_reading(&stated, &score, &lists, output);
        let fault = if is_ours { Fault::UnreadableReport } else { Fault::RewardsDisagree };
        (fault, [&[differ], &score.report_faults[..]].concat().join("\n"))
    };
    if stated.reward != reward {
        return Err(disagree("reward", stated.reward.decimal(), reward.decimal()));
    }
    let keys = ["f2p_total", "f2p_passed", "p2p_total", "p2p_passed"];
    let counts_must_agree = !(version.agrees_on_any_zero() && reward.is_zero());
    for (key, ours) in keys.into_iter().zip([f2p_total, f2p_passed, p2p_total, p2p_passed]) {
        if let Some(theirs) =
            stated.number(key).filter(|it| counts_must_agree && *it != ours as f64)
        {
            return Err(disagree(key, theirs.to_string(), ours.to_string()));
        }
    }

    let counts = Counts::Tests { f2p_total, f2p_passed, p2p_total, p2p_passed };
    let cause = apply_failed(&stated);
    let scoring = Scoring::scored(reward, cause, Some(counts));
    Ok(match cause {
        Some(_) => Scoring { reason: "the patch did not apply, so no test ran".into(), ..scoring },
        None => {
            Scoring { reason: score.report_faults.join("\n"), failing: score.failing, ..scoring }
        }
    })
}

/// Whether one side sees a pass, and the other's reader may be all that keeps it from agreeing.
/// A patch that fails cannot bring this about unless it can forge a pass.
fn is_lost_in_reading(
    stated: &StatedReward,
    score: &TestsScore,
    lists: &TestLists,
    output: &Files,
) -> bool {
    match (stated.reward.is_one(), score.is_solved()) {
        (true, true) => true,
        (true, false) => {
            score.has_unreadable_report && score.failing.iter().all(|it| it.status == "absent")
        }
        // The tests' own reader is likely to be as strict as scorer 1's.
        (false, true) => !score_tests(ScorerVersion::V1, lists, output).is_solved(),
        (false, false) => false,
    }
}

fn by_edges(tests_files: &Files, artifacts: &Files) -> Scored {
    let key = Edges::parse(tests_files.file(ANSWER_KEY_FILE).map_or(&[], |key| key));
    let key = key.and_then(Edges::into_key).map_err(|fault| bad_config(ANSWER_KEY_FILE, fault))?;
    let answer = artifacts.file(PATCH_ARTIFACT).and_then(|patch| created_file(patch, ANSWER_FILE));
    let answer = match answer {
        Some(answer) => Edges::parse(&answer).map_err(|fault| format!("{ANSWER_FILE}: {fault}")),
        None => Err(format!("the patch adds no {ANSWER_FILE} with text in it")),
    };
    let score = score_edges(answer.as_ref().unwrap_or(&Edges::default()), &key);
    let EdgesScore { true_positives: tp, false_positives: fp, false_negatives: missed } = score;
    let counts = Some(Counts::Edges { tp, fp, r#fn: missed });
    Ok(match answer {
        Ok(_) => Scoring { reason: score.to_string(), ..Scoring::scored(score.f1(), None, counts) },
        Err(reason) => Scoring {
            reason,
            ..Scoring::scored(Fraction::zero(), Some(Cause::UnreadableAnswer), counts)
        },
    })
}
