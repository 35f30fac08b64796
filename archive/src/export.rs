//! Proofs for someone who has no copy of the log.

use std::collections::BTreeSet;

use benchproof_objects::{AnyLink, Bundle, Closure, Files, Id, Source};
use benchproof_rules::records::{Body, Kind};
use benchproof_rules::{Ledger, SubmittedRun};
use benchproof_verifier::receipt_path;

use crate::{Archive, ArchiveError, Result};

/// One record as tools that know nothing of benchproof check it: `envelope.json`, `subject`,
/// `key.pem`, `leaf` and `proof.tlog-proof`.
pub fn proof(archive: &Archive, record: Id) -> Result<Files> {
    let index = archive.ledger().position(record).ok_or(ArchiveError::NotLogged { id: record })?;
    let entry = archive.entry(index)?;
    let receipt = archive.log().receipt(index)?;
    let mut files = Files::new();
    files.add_file("envelope.json", archive.store().get(entry.attestation)?)?;
    files.add_file("subject", archive.store().get(record)?)?;
    files.add_file("key.pem", entry.record.signer.to_pem())?;
    files.add_file("leaf", receipt.leaf.encode().to_vec())?;
    files.add_file("proof.tlog-proof", receipt.to_string())?;
    Ok(files)
}

/// One result, named by its submission or a grade: the task, the submission and its grades, the
/// entries that gave their signers a role, and a receipt for each. `objects` holds their closure.
pub fn bundle(archive: &Archive, objects: &impl Source, id: Id) -> Result<Bundle> {
    let ledger = archive.ledger();
    let run = graded_run(ledger, id)?;
    let grades = ledger.grades_on(&run).map(|grade| grade.index);
    let mut wanted: BTreeSet<u64> =
        [0, run.task.index, run.submission.index].into_iter().chain(grades).collect();

    // Backwards, since a grant rests only on earlier ones.
    let signer = |index: &u64| ledger.entry(*index).map(|entry| entry.signer);
    let mut keys: BTreeSet<_> = wanted.iter().filter_map(signer).collect();
    for index in (0..wanted.last().copied().unwrap_or(0)).rev() {
        let kind = ledger.entry(index).map(|entry| entry.kind);
        if !matches!(kind, Some(Kind::Grant | Kind::Rules | Kind::Enrolment)) {
            continue;
        }
        let record = archive.entry(index)?.record;
        let gives_role = match &record.body {
            Body::Grant(grant) => keys.contains(&grant.key),
            Body::Enrolment(enrolment) => enrolment.open,
            _ => true,
        };
        if gives_role {
            wanted.insert(index);
            keys.insert(record.signer);
        }
    }

    let (mut bundle, mut linked) = (Bundle::default(), Closure::default());
    for index in wanted {
        let entry = archive.entry(index)?;
        let receipt = archive.log().receipt(index)?.to_string();
        bundle.roots.push(entry.attestation);
        bundle.attachments.add_file(&receipt_path(entry.attestation), receipt)?;
        linked.extend(objects, [AnyLink::Node(entry.id)])?;
    }
    let blobs = linked.blobs.difference(ledger.removed());
    let ids = linked.nodes.iter().chain(blobs).chain(&bundle.roots).copied();
    benchproof_store::Spool::default().copy(&mut bundle.objects, objects, ids)?;
    Ok(bundle)
}

fn graded_run(ledger: &Ledger, id: Id) -> Result<SubmittedRun<'_>> {
    ledger.position(id).ok_or(ArchiveError::NotLogged { id })?;
    let found = ledger.submitted_runs().find(|run| {
        let mut grades = ledger.grades_on(run);
        !ledger.is_void(run.submission.index)
            && grades.any(|grade| [grade.id.id(), run.submission.id.id()].contains(&id))
    });
    found.ok_or(ArchiveError::NoResult { id })
}
