//! Runs the `oracle` and `nop` agents, and grades them, just as it would be done for a volunteer.

use std::num::NonZeroU32;

use benchproof_analysis::failing;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::Files;
use benchproof_rules::records::TESTS_LOG_FILE;
use benchproof_rules::reports::TestLists;
use benchproof_rules::task::LISTS_FILE;
use benchproof_rules::{Fraction, ScorerVersion};
use benchproof_runner::{Agent, Job};
use benchproof_sandbox::Sandbox;

use super::candidate::Roots;
use super::error::{IntakeError, Result};
use super::event::{Event, Tell, Warning};
use super::{Gradings, giveaway, work_tree};
use crate::{Replayed, replay};

const TESTS_SHOWN: usize = 20;
const LINES_SHOWN: usize = 3;
const LOG_LINES_SHOWN: usize = 15;

/// Grades each answer `repeat` times. Gives what the oracle handed in.
pub(super) fn self_check(
    sandbox: &dyn Sandbox,
    folder: &TaskFolder,
    roots: &Roots,
    scorer: ScorerVersion,
    repeat: NonZeroU32,
    tell: Tell<'_>,
) -> Result<Files> {
    if folder.solution_files().get("solve.sh").is_none() {
        return Err(IntakeError::NoSolution);
    }
    let run = |agent: Agent| benchproof_runner::run(sandbox, &Job::new(folder, &agent));
    let grade = |artifacts: &Files| -> Result<(Replayed, Gradings)> {
        let (inputs, mut all) =
            (roots.inputs(folder, scorer, artifacts.clone())?, Gradings::default());
        let first = replay(sandbox, &inputs)?;
        all.add(&first);
        for _ in 1..repeat.get() {
            all.add(&replay(sandbox, &inputs)?);
        }
        Ok((first, all))
    };

    let (evidence, untouched) = (run(Agent::oracle()?)?, run(Agent::nop()?)?.artifacts);
    for warning in &evidence.warnings {
        tell(Event::Warning(Warning::Run { task: &folder.name, warning }));
    }
    let image = roots.start_agents(sandbox, folder)?;
    work_tree::check(&image, folder, tell)?;
    giveaway::check(&image, folder, [&evidence.artifacts, &untouched], tell)?;
    drop(image);

    let (solved, of_solution) = grade(&evidence.artifacts)?;
    if !solved.passed() && !of_solution.differ() {
        let why = why_not_passed(&solved)?;
        return Err(IntakeError::SolutionFails { got: solved.scoring.outcome.into(), why });
    }
    let (empty, of_nothing) = grade(&untouched)?;
    if of_solution.differ() || of_nothing.differ() {
        return Err(IntakeError::Flaky([of_solution, of_nothing].into()));
    }
    let why = match empty.scoring.outcome.reward().map(Fraction::is_zero) {
        Some(true) => return Ok(evidence.artifacts),
        Some(false) => passing_already(folder),
        None => why_not_passed(&empty)?,
    };
    Err(IntakeError::EmptyAnswerIsNotZero { got: empty.scoring.outcome.into(), why })
}

/// What the oracle hands in, ungraded. A task can be added without it, so a failure only warns.
pub(super) fn oracles_artifacts(
    sandbox: &dyn Sandbox,
    folder: &TaskFolder,
    tell: Tell<'_>,
) -> Option<Files> {
    let ran = Agent::oracle()
        .and_then(|agent| benchproof_runner::run(sandbox, &Job::new(folder, &agent)));
    let warn = |error| tell(Event::Warning(Warning::NoReference { task: &folder.name, error }));
    ran.map(|evidence| evidence.artifacts).map_err(warn).ok()
}

/// The failing tests; or, where no report names any, the end of what the tests printed.
fn why_not_passed(replayed: &Replayed) -> Result<String> {
    let scoring = &replayed.scoring;
    let is_unexplained = scoring.failing.iter().all(|test| test.status == "absent");
    let mut why = failing::text(&scoring.into(), TESTS_SHOWN, LINES_SHOWN);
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
