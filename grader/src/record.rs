//! From a result to the record that states it.

use benchproof_archive::Draft;
use benchproof_objects::Result;
use benchproof_rules::Ledger;
use benchproof_rules::records::{Derivation, Grade};

use crate::Replayed;

impl Replayed {
    /// The grade to sign, with the objects that it links.
    pub fn grade(&self, ledger: &Ledger, derivation: &Derivation) -> Result<(Grade, Draft)> {
        // The first rules let a volunteer hide a patch on a public task, and output can quote it.
        let guards_patch =
            !ledger.rules().withholds_only_for_tests() && ledger.is_hidden(derivation.artifacts);
        let hidden = ledger.hides_output(derivation) || guards_patch;
        let mut draft = Draft::default();
        let grade = Grade {
            derivation: draft.objects.put_node(derivation)?,
            sandbox: self.sandbox.clone(),
            outcome: self.scoring.outcome.clone(),
            output: draft.hold_with(&self.output()?, &self.traffic.fetched, hidden)?,
        };
        Ok((grade, draft))
    }
}
