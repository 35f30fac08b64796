//! Adding trials that others report.

use benchproof_formats::reported::Collected;
use benchproof_objects::Objects;
use benchproof_rules::records::{Benchmark, Import, Kind};
use benchproof_rules::{Label, Ledger, Verified};
use benchproof_signer::SecretKey;

use crate::novelty::{EditedTable, EqualRows, imports_of};
use crate::{Archive, Draft, Logged, Result, Upload};

/// What is new in a collection, ready to be signed.
pub struct ImportPlan {
    pub counts: ImportCounts,
    benchmark: Label,
    imports: Vec<Import>,
    evidence: Objects,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct ImportCounts {
    pub added: usize,
    /// Those of the added trials that have no reward.
    pub errors: usize,
    /// The trials that were imported before.
    pub known: usize,
    pub redactions: u64,
}

impl ImportPlan {
    pub fn new(
        ledger: &Ledger,
        collection: Collected,
        equal_rows: EqualRows,
    ) -> std::result::Result<Self, EditedTable> {
        let imports = imports_of(ledger, &collection.benchmark, &collection.offers, equal_rows)?;
        let trials = || imports.iter().flat_map(|import| &import.trials);
        let added = trials().count();
        let counts = ImportCounts {
            added,
            errors: trials().filter(|it| it.reward.is_none()).count(),
            known: collection.trial_count() - added,
            redactions: trials().flat_map(|it| &it.redactions).map(|it| it.count).sum(),
        };
        Ok(Self { counts, benchmark: collection.benchmark, imports, evidence: collection.evidence })
    }

    /// Makes the benchmark if it is new. Returns only the imports' entries.
    pub fn append(self, archive: &mut Archive, key: &SecretKey, now: u64) -> Result<Vec<Logged>> {
        let (ledger, mut uploads) = (archive.ledger(), Vec::new());
        if ledger.benchmark(&self.benchmark).is_none() {
            let record = Benchmark::new(self.benchmark);
            uploads.push(Draft::default().sign(key, ledger.origin(), record)?);
        }
        let made = uploads.len();
        // The nonce is the import's number, so the same import run twice at once gives one record.
        let earlier = ledger.entries().iter().filter(|entry| entry.kind == Kind::Import).count();
        for (number, import) in (earlier as u128..).zip(self.imports) {
            let (mut objects, origin) = (self.evidence.clone(), Some(ledger.origin()));
            let entry =
                Verified::sign_with_nonce(key, origin, import, number.to_be_bytes(), &mut objects)?;
            uploads.push(Upload { entry, objects, withheld: Objects::new() });
        }
        Ok(archive.append_all(uploads, now)?.split_off(made))
    }
}
