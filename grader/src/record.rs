//! From a result to the record that states it.

use benchproof_archive::Draft;
use benchproof_objects::Result;
use benchproof_rules::Ledger;
use benchproof_rules::records::{Derivation, Grade};

use crate::Replayed;

impl Replayed {
    /// The grade to sign, with the objects that it links.
    pub fn grade(&self, ledger: &Ledger, derivation: &Derivation) -> Result<(Grade, Draft)> {
        let tests = ledger.task_graded_by(derivation).map(|task| task.tests_files);
        let hidden =
            tests.into_iter().chain([derivation.artifacts]).any(|tree| ledger.is_hidden(tree));
        let mut draft = Draft::default();
        let grade = Grade {
            derivation: draft.objects.put_node(derivation)?,
            sandbox: self.sandbox.clone(),
            outcome: self.scoring.outcome.clone(),
            output: draft.hold(&self.output()?, hidden)?,
        };
        Ok((grade, draft))
    }
}
