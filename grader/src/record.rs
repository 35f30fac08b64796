//! From a result to the record that states it.

use benchproof_evidence::records::{Derivation, Grade};
use benchproof_ledger::{Draft, Ledger};
use benchproof_store::{Files, Held, Result};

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
            outcome: self.verdict.outcome.clone(),
            output: keep(&self.output()?, hidden, &mut draft)?,
        };
        Ok((grade, draft))
    }
}

pub(crate) fn keep(files: &Files, hidden: bool, draft: &mut Draft) -> Result<Held> {
    if hidden {
        Held::withhold(files, &mut draft.withheld)
    } else {
        draft.objects.put_files(files).map(Held::from)
    }
}
