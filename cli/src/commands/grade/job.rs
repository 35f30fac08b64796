//! One derivation to grade.

use benchproof_formats::task::TaskFolder;
use benchproof_grader::{Inputs, Replayed, judge};
use benchproof_objects::{Files, Held, Source};
use benchproof_rules::SubmittedRun;
use benchproof_rules::records::{Derivation, Task};
use benchproof_runner::{Agent, Expected};
use benchproof_sandbox::{Kind, Sandbox};
use benchproof_store::Store;

use crate::failure::{Failure, Result};
use crate::sandbox_choice::SandboxChoice;

pub(super) struct Job {
    pub(super) derivation: Derivation,
    /// Names the first submission that has this derivation.
    pub(super) title: String,
    /// When it was found waiting.
    pub(super) log_size: u64,
    /// What a hub's grader must fetch.
    pub(super) trees: Vec<Held>,
    task: Task,
    allow_host_image: bool,
}

impl Job {
    pub(super) fn new(derivation: Derivation, run: &SubmittedRun<'_>, log_size: u64) -> Self {
        let (task, submission) = (run.task.task.clone(), run.submission);
        let trees = [task.files.into(), run.task.tests_files, derivation.artifacts];
        Self {
            derivation,
            title: format!(
                "{}  {} by {}",
                submission.id.short(),
                task.name,
                submission.contestant.agent
            ),
            log_size,
            trees: trees.into_iter().chain(task.solution).collect(),
            task,
            allow_host_image: run.benchmark.allow_host_image,
        }
    }

    pub(super) fn run(&self, store: &Store, choice: &SandboxChoice) -> Result<Replayed> {
        let inputs = Inputs::load(&self.task, &self.derivation, store, store.withheld())?;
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
            None | Some(Err(benchproof_objects::Error::Missing { .. })) => return Ok(None),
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
