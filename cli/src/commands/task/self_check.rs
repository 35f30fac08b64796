//! Runs the `oracle` and `nop` agents, and grades them, just as it would be done for a volunteer.

use benchproof_analysis::Explanation;
use benchproof_formats::task::TaskFolder;
use benchproof_grader::{Replayed, Roots, replay};
use benchproof_rules::records::TESTS_LOG_FILE;
use benchproof_rules::reports::TestLists;
use benchproof_rules::task::LISTS_FILE;
use benchproof_rules::{Fraction, ScorerVersion};
use benchproof_runner::{Agent, Job};
use benchproof_sandbox::Sandbox;

use crate::context::Context;
use crate::failing;
use crate::failure::{Failure, Result};

const TESTS_SHOWN: usize = 20;
const LINES_SHOWN: usize = 3;
const LOG_LINES_SHOWN: usize = 15;

pub(super) fn self_check(
    context: &Context,
    sandbox: &dyn Sandbox,
    folder: &TaskFolder,
    roots: &Roots,
    scorer: ScorerVersion,
) -> Result {
    if folder.solution_files().get("solve.sh").is_none() {
        return Err(Failure::input("solution/solve.sh is missing, so there is no self-check")
            .hint("add the reference solution, or pass --skip-self-check"));
    }
    let grade = |agent: Agent, warn: bool| -> Result<Replayed> {
        let evidence = benchproof_runner::run(sandbox, &Job::new(folder, &agent))?;
        for warning in evidence.warnings.iter().filter(|_| warn) {
            context.ui.warn(format!("{}: {warning}", folder.name));
        }
        Ok(replay(sandbox, &roots.inputs(folder, scorer, evidence.artifacts)?)?)
    };
    let solved = grade(Agent::oracle()?, true)?;
    if !solved.passed() {
        return Err(failed("the reference solution", 1, &solved, &why_not_passed(&solved)?));
    }
    let empty = grade(Agent::nop()?, false)?;
    match empty.scoring.outcome.reward().map(Fraction::is_zero) {
        Some(true) => Ok(()),
        Some(false) => Err(failed("an empty answer", 0, &empty, &passing_already(folder))),
        None => Err(failed("an empty answer", 0, &empty, &why_not_passed(&empty)?)),
    }
}

fn failed(what: &str, wanted: u8, replayed: &Replayed, why: &str) -> Failure {
    let got = &replayed.scoring.outcome;
    let message =
        format!("the self-check failed: {what} must score {wanted}, but got {got}\n{why}");
    Failure::check(message.trim_end())
}

/// The failing tests; or, where no report names any, the end of what the tests printed.
fn why_not_passed(replayed: &Replayed) -> Result<String> {
    let scoring = replayed.scoring.clone();
    let is_unexplained = scoring.failing.iter().all(|test| test.status == "absent");
    let explanation = Explanation { reason: scoring.reason, failing: scoring.failing };
    let mut why = failing::text(&explanation, TESTS_SHOWN, LINES_SHOWN);
    if let Some(log) = replayed.output()?.file(TESTS_LOG_FILE).filter(|_| is_unexplained) {
        let log = String::from_utf8_lossy(log);
        let skipped = log.lines().count().saturating_sub(LOG_LINES_SHOWN);
        why.extend(log.lines().skip(skipped).map(|line| format!("  | {line:.500}\n")));
    }
    Ok(why)
}

fn passing_already(folder: &TaskFolder) -> String {
    let config = folder.tests_files().file(LISTS_FILE);
    let lists = config.and_then(|config| TestLists::parse(config).ok()?);
    let ids = lists.map(|lists| lists.fail_to_pass).unwrap_or_default();
    ids.iter().take(TESTS_SHOWN).map(|id| format!("  passes already (f2p): {id}\n")).collect()
}
