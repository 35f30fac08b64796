//! What must be withheld, and what must not be. No other module decides it.
//!
//! All that could give hidden tests away is withheld with them. Nothing else may be, since an
//! audit cannot check what it cannot see.

use benchproof_objects::Held;

use crate::records::{Derivation, Grade, Submission};
use crate::{Ledger, LoggedSubmission, Refusal, ScorerVersion, TaskVersion};

impl Ledger {
    /// Whether a run of this task has its artifacts and evidence withheld.
    pub fn hides_runs_of(&self, task: &TaskVersion) -> bool {
        self.is_hidden(task.tests_files)
    }

    /// Whether a grade of this derivation has its output withheld.
    pub fn hides_output(&self, derivation: &Derivation) -> bool {
        self.task_graded_by(derivation).is_some_and(|task| self.hides_runs_of(task))
    }

    /// Whether a flag on this submission has its details withheld.
    pub fn hides_details(&self, submission: &LoggedSubmission) -> bool {
        self.is_hidden(submission.artifacts)
    }

    /// Refuses a submission that withholds too little or too much. Its signer can reseal it.
    pub fn check_hiding(&self, submission: &Submission) -> Result<(), Refusal> {
        let tasks = self.tasks_for(submission)?;
        let trees = [submission.artifacts, submission.evidence];
        match tasks.iter().find(|task| self.hides_runs_of(task)) {
            Some(_) if trees.iter().all(|tree| tree.is_withheld()) => Ok(()),
            Some(hidden) => Err(Refusal::MustWithhold(hidden.task.name.clone())),
            None => trees.into_iter().try_for_each(|tree| self.check_public(tree)),
        }
    }

    pub(crate) fn check_grade_hiding(
        &self,
        grade: &Grade,
        task: &TaskVersion,
        scorer: ScorerVersion,
    ) -> Result<(), Refusal> {
        let score = grade.outcome.score();
        if !self.hides_runs_of(task) {
            self.check_public(grade.output)?;
        } else if !grade.output.is_withheld() || score.is_some_and(|score| score.counts.is_some()) {
            return Err(Refusal::MustWithhold(task.task.name.clone()));
        }
        let is_rounded = scorer.rounds_beside_withheld_tests()
            && task.tests_files.is_withheld()
            && task.scorer.runs_tests();
        match score {
            Some(score) if is_rounded && score.reward != score.reward.to_hundredths() => {
                Err(Refusal::RewardNotRounded)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_flag_hiding(
        &self,
        details: Held,
        of: &LoggedSubmission,
    ) -> Result<(), Refusal> {
        match self.hides_details(of) {
            true if details.is_withheld() => Ok(()),
            true => Err(Refusal::PublicFlagDetails),
            false => self.check_public(details),
        }
    }

    fn check_public(&self, tree: Held) -> Result<(), Refusal> {
        let is_refused = tree.is_withheld() && self.rules().withholds_only_for_tests();
        if is_refused { Err(Refusal::MustPublish) } else { Ok(()) }
    }
}
