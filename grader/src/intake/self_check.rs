//! Runs the `oracle` and `nop` agents, and grades them, just as it would be done for a volunteer.

use std::num::NonZeroU32;

use benchproof_analysis::failing;
use benchproof_formats::layer::Layer;
use benchproof_formats::task::TaskFolder;
use benchproof_formats::{Bulk, Contents};
use benchproof_rules::records::{Container, MAIN_SERVICE, Outcome, Processes, TESTS_LOG_FILE};
use benchproof_rules::reports::TestLists;
use benchproof_rules::task::LISTS_FILE;
use benchproof_runner::Agent;
use benchproof_sandbox::{Sandbox, Stack};

use super::error::{IntakeError, Result};
use super::event::{Event, Tell, Warning};
use super::setting::Setting;
use super::{Gradings, giveaway, work_tree};
use crate::judge::cause_of;
use crate::{Inputs, Replayed, replay};

const TESTS_SHOWN: usize = 20;
const LINES_SHOWN: usize = 3;
const LOG_LINES_SHOWN: usize = 15;

pub(super) struct Check<'a> {
    pub(super) sandbox: &'a dyn Sandbox,
    pub(super) folder: &'a TaskFolder,
    pub(super) setting: &'a Setting,
    /// It gathers what the tests download, and whether they need the agent's processes.
    pub(super) inputs: Inputs<'static>,
}

impl Check<'_> {
    pub(super) fn recorded(&self) -> &Bulk<'static> {
        &self.inputs.recorded
    }

    pub(super) fn processes(&self) -> Processes {
        self.inputs.tests.container.map_or(Processes::Dropped, |it| it.processes)
    }

    fn set_processes(&mut self, processes: Processes) {
        let container = &mut self.inputs.tests.container;
        *container = container.map(|it| Container { processes, ..it });
    }

    fn run(&self, agent: Agent, tell: Tell<'_>) -> benchproof_runner::Result<Contents<'static>> {
        let is_told = **agent.name() == *benchproof_rules::ORACLE;
        let evidence = self.setting.run(self.sandbox, self.folder, agent)?;
        for warning in evidence.warnings.iter().filter(|_| is_told) {
            tell(Event::Warning(Warning::Run { task: &self.folder.name, warning }));
        }
        Ok(Contents { files: evidence.artifacts, bulk: evidence.bulk })
    }

    fn with(&self, answer: &Contents<'static>) -> Inputs<'static> {
        Inputs {
            artifacts: answer.files.clone(),
            layers: answer.bulk.clone(),
            ..self.inputs.clone()
        }
    }

    fn grade(&mut self, answer: &Contents<'static>) -> Result<Replayed> {
        let replayed = replay(self.sandbox, &self.with(answer))?;
        self.inputs.recorded.extend(replayed.traffic.fetched.clone());
        Ok(replayed)
    }

    fn again(
        &mut self,
        answer: &Contents<'static>,
        first: &Replayed,
        repeat: NonZeroU32,
    ) -> Result<Gradings> {
        let mut all = Gradings::default();
        all.add(first);
        for _ in 1..repeat.get() {
            all.add(&self.grade(answer)?);
        }
        Ok(all)
    }

    /// First without its processes, since most tasks need none.
    fn grade_solution(&mut self, answer: &Contents<'static>) -> Result<Replayed> {
        let layer = Layer::read(&answer.bulk, MAIN_SERVICE).map_err(crate::Error::from)?;
        let has_processes = layer.is_some_and(|it| !it.running.processes.is_empty())
            || self.inputs.stack.as_ref().is_some_and(Stack::starts_in_main);
        self.set_processes(Processes::Dropped);
        let mut solved = self.grade(answer)?;
        if !solved.passed() && has_processes {
            self.set_processes(Processes::Watched);
            solved = self.grade(answer)?;
            (!solved.touches.is_empty()).then(|| self.set_processes(Processes::Unwatched));
        }
        Ok(solved)
    }

    /// Grades each answer `repeat` times. Gives what the oracle handed in, if there is a solution.
    pub(super) fn check(
        &mut self,
        repeat: NonZeroU32,
        tell: Tell<'_>,
    ) -> Result<Option<Contents<'static>>> {
        let (folder, has_solution) =
            (self.folder, self.folder.solution_files().get("solve.sh").is_some());
        let solution = has_solution.then(|| self.run(Agent::oracle()?, tell)).transpose()?;
        let untouched = self.run(Agent::nop()?, tell)?;
        let image = self.setting.start_agents(self.sandbox, folder)?;
        work_tree::check(&image, folder, tell)?;
        let solved = solution.as_ref().unwrap_or(&untouched);
        giveaway::check(&image, folder, [&solved.files, &untouched.files], tell)?;
        drop(image);

        let mut of_solution = Gradings::default();
        if let Some(solution) = &solution {
            let solved = self.grade_solution(solution)?;
            of_solution = self.again(solution, &solved, repeat)?;
            if !solved.passed() && !of_solution.differ() {
                let why = why_not_passed(&solved)?;
                return Err(IntakeError::SolutionFails { got: solved.scoring.outcome.into(), why });
            }
        }
        let empty = self.grade(&untouched)?;
        let of_nothing = self.again(&untouched, &empty, repeat)?;
        if of_solution.differ() || of_nothing.differ() {
            return Err(IntakeError::Flaky([of_solution, of_nothing].into()));
        }
        self.check_empty(empty, has_solution)?;
        if let Some(solution) = solution.as_ref().filter(|_| !self.recorded().is_empty()) {
            let offline = replay(self.sandbox, &Inputs { machine: None, ..self.with(solution) })?;
            if !offline.passed() {
                let why = why_not_passed(&offline)?;
                return Err(IntakeError::NeedsNetwork { got: offline.scoring.outcome.into(), why });
            }
        }
        Ok(solution)
    }

    fn check_empty(&self, empty: Replayed, has_solution: bool) -> Result<()> {
        let in_container = self.folder.shares_container();
        let why = match &empty.scoring.outcome {
            Outcome::Scored(it) if it.reward.is_zero() || in_container && !it.reward.is_one() => {
                return Ok(());
            }
            Outcome::Scored(_) => passing_already(self.folder),
            // Many such tests end early with no reward, which a grader makes a 0.
            Outcome::Error(fault) if in_container && has_solution && cause_of(*fault).is_some() => {
                return Ok(());
            }
            Outcome::Error(_) => why_not_passed(&empty)?,
        };
        let must = if in_container { "less than 1" } else { "0" };
        Err(IntakeError::EmptyAnswerScores { must, got: empty.scoring.outcome.into(), why })
    }

    /// Only records what the tests download, since no grading of hidden tests may fetch.
    pub(super) fn record(
        &mut self,
        answer: Option<&Contents<'static>>,
        tell: Tell<'_>,
    ) -> Result<()> {
        let untouched = self.run(Agent::nop()?, tell)?;
        answer.into_iter().chain([&untouched]).try_for_each(|answer| self.grade(answer).map(drop))
    }

    /// What the oracle hands in, ungraded. A task can be added without it, so a failure only warns.
    pub(super) fn oracles_answer(&self, tell: Tell<'_>) -> Option<Contents<'static>> {
        let ran = Agent::oracle().and_then(|agent| self.run(agent, &mut |_| {}));
        let task = &self.folder.name;
        ran.map_err(|error| tell(Event::Warning(Warning::NoReference { task, error }))).ok()
    }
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
