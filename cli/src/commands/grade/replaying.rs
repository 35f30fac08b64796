//! Runs gradings side by side, and signs each as it ends, so that a stopped grader loses little.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use benchproof_evidence::Label;
use benchproof_evidence::records::{Derivation, Task};
use benchproof_evidence::task::TaskFolder;
use benchproof_grader::{Inputs, Replayed, judge};
use benchproof_ledger::{Archive, Trial};
use benchproof_runner::{Agent, Expected};
use benchproof_sandbox::{Kind, Sandbox};
use benchproof_store::{Files, Id, Source, Store};

use super::{Args, Pass};
use crate::context::Context;
use crate::failing::Explanation;
use crate::failure::{Failure, Result};
use crate::sandbox_choice::SandboxChoice;

/// Of a grade's failing tests; `show` has them all.
const TESTS_SHOWN: usize = 10;
const LINES_SHOWN: usize = 3;

pub(super) struct Job {
    derivation: Derivation,
    task: Task,
    allow_host_image: bool,
    /// The first submission that has this derivation.
    submission: Id,
    agent: Label,
}

impl Job {
    pub(super) fn new(derivation: Derivation, trial: &Trial<'_>) -> Self {
        Self {
            derivation,
            task: trial.task.task.clone(),
            allow_host_image: trial.benchmark.allow_host_image,
            submission: trial.attempt.id,
            agent: trial.attempt.contestant.agent.clone(),
        }
    }

    fn run(&self, store: &Store, choice: &SandboxChoice) -> Result<Replayed> {
        let inputs = Inputs::load(&self.task, self.derivation.artifacts, store, store.withheld())?;
        let usual = inputs.usual_sandbox();
        if choice.kind(usual) == Kind::Builtin && !self.allow_host_image && inputs.tests.runs_code()
        {
            let benchmark = &self.task.benchmark;
            let message = format!(
                "the benchmark {benchmark} does not allow the host's image, which the built-in sandbox uses"
            );
            return Err(Failure::input(message).hint("pass --sandbox docker"));
        }
        let (sandbox, mut failed) = (choice.open(usual)?, None);
        let reference = || {
            self.reference(store, sandbox).unwrap_or_else(|failure| {
                failed = Some(failure.about("cannot run the reference solution"));
                None
            })
        };
        let replayed = judge(sandbox, &inputs, reference)?;
        failed.map_or(Ok(replayed), Err)
    }

    /// What the `oracle` agent submits, if this store has the task's solution.
    fn reference(&self, store: &Store, sandbox: &dyn Sandbox) -> Result<Option<Files>> {
        let solution = match self.task.solution.map(|held| held.files(store, store.withheld())) {
            None | Some(Err(benchproof_store::Error::Missing { .. })) => return Ok(None),
            Some(solution) => solution?,
        };
        if solution.get("solve.sh").is_none() {
            return Ok(None);
        }
        let mut files = store.files(self.task.files)?;
        files.add_folder("solution", &solution)?;
        let (folder, oracle) = (TaskFolder::new(&self.task.name, files)?, Agent::oracle()?);
        let image = self.task.image.map(|image| store.node(image)).transpose()?;
        let expected = Some(Expected { statement: folder.statement(), image });
        let job =
            benchproof_runner::Job { expected, ..benchproof_runner::Job::new(&folder, &oracle) };
        Ok(Some(benchproof_runner::run(sandbox, &job)?.artifacts))
    }
}

pub(super) fn grade_all(
    context: &Context,
    archive: &mut Archive,
    args: &Args,
    jobs: &[Job],
    pass: &mut Pass,
    say: &dyn Fn(String),
) -> Result {
    let store = context.store()?;
    let progress = context.ui.progress("Grading", jobs.len() as u64);
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (finished, results) = mpsc::channel();
        for _ in 0..args.workers.map_or(1, usize::from).min(jobs.len()) {
            let (finished, store, next) = (finished.clone(), &store, &next);
            scope.spawn(move || {
                while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed))
                    && finished.send((job, job.run(store, &args.sandbox))).is_ok()
                {}
            });
        }
        drop(finished);
        for (job, result) in results {
            let title = format!("{}  {} by {}", job.submission.short(), job.task.name, job.agent);
            match result {
                Ok(replayed) => {
                    let (grade, draft) = replayed.grade(archive.ledger(), &job.derivation)?;
                    context.sign(archive, draft, grade)?;
                    pass.graded.insert(job.derivation);
                    let verdict = replayed.verdict;
                    let why = Explanation { reason: verdict.reason, failing: verdict.failing };
                    let text = format!(
                        "{title}: {}\n{}",
                        verdict.outcome,
                        why.text(TESTS_SHOWN, LINES_SHOWN)
                    );
                    progress.suspend(|| say(text.trim_end().to_owned()));
                }
                Err(failure) => {
                    let failure = failure.about(title);
                    progress.suspend(|| context.ui.report(&failure));
                    pass.failed.insert(job.derivation, failure);
                }
            }
            progress.inc(1);
        }
        Ok(())
    })
}
