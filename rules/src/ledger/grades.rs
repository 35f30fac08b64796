//! Grades, by derivation.

use std::collections::HashMap;

use benchproof_objects::{Id, Source};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::refusal::require;
use crate::records::{Derivation, Grade, Outcome};
use crate::{Ledger, Refusal, SCORER_VERSION};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Grades(HashMap<Derivation, Vec<Verdict>>);

/// What the rules keep of a grade.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub index: u64,
    pub id: Id,
    pub grader: PublicKey,
    pub outcome: Outcome,
    pub host_image: bool,
}

impl Ledger {
    /// Every grade of a derivation that is neither void nor annulled, in log order.
    pub fn verdicts(&self, derivation: &Derivation) -> impl Iterator<Item = &Verdict> + use<'_> {
        let all = self.grades.0.get(derivation).into_iter().flatten();
        all.filter(|verdict| !self.is_void(verdict.index))
    }

    pub(crate) fn admit_grade(
        &mut self,
        at: Place,
        grade: &Grade,
        nodes: &impl Source,
    ) -> Result<(), Refusal> {
        let derivation = nodes.node(grade.derivation)?;
        require(derivation.scorer_version == SCORER_VERSION, "its scorer is not the one in force")?;
        let task = self.task_graded_by(&derivation);
        let Some(version) = task.filter(|_| self.attempts.has_artifacts(derivation.artifacts))
        else {
            let expected = "the derivation of a task and a submission";
            return Err(Refusal::UnknownTarget { id: grade.derivation.id(), expected });
        };
        let score = grade.outcome.score();
        require(score.is_none_or(|score| score.reward.is_reward()), "a reward lies from 0 to 1")?;
        let tells =
            !grade.output.is_withheld() || score.is_some_and(|score| score.counts.is_some());
        if tells && self.is_hidden(version.tests_files) {
            return Err(Refusal::MustWithhold(version.task.name.clone()));
        }
        self.disclosure.commit_fresh([grade.output])?;
        self.grades.0.entry(derivation).or_insert_with(|| Vec::with_capacity(1)).push(Verdict {
            index: at.index,
            id: at.id,
            grader: at.signer,
            outcome: grade.outcome.clone(),
            host_image: grade.sandbox.as_ref().is_some_and(|sandbox| sandbox.host_image),
        });
        Ok(())
    }
}
