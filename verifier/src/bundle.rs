//! The audit of a bundle that proves one result.

use benchproof_objects::{AnyLink, Bundle, Id, Objects, Source, closure};
use benchproof_rules::records::{Body, Grade, GradeId, Kind, Replay, TaskId};
use benchproof_rules::{Ledger, Verified};
use benchproof_signer::Receipt;

use crate::file::audit_checkpoint;
use crate::replay::{Candidate, blames_patch};
use crate::report::{Cause, EntryFlaw, ProvenGrade, ProvenResult};
use crate::rescore::rescore;
use crate::{Audit, Error, Failure, Flaw, Report, Result, Warning, tasks};

/// Where a bundle holds the receipt for one of its roots.
pub fn receipt_path(attestation: Id) -> String {
    format!("receipts/{attestation}.tlog-proof")
}

pub(crate) fn audit(
    audit: &mut Audit<'_>,
    name: &str,
    bundle: &Bundle,
    report: &mut Report,
) -> Result<()> {
    let receipts = read_receipts(bundle).map_err(Error::bad(name))?;
    let Some(first) = receipts.first() else { return Err(Error::bad(name)(Flaw::NoReceipt)) };
    let key = audit_checkpoint(audit, name, &first.checkpoint, report)?;
    receipts.iter().try_for_each(|receipt| receipt.verify(&key)).map_err(Error::bad(name))?;

    let mut ledger = Ledger::new(key.name());
    let mut entries = Vec::new();
    for receipt in &receipts {
        match admit(&mut ledger, &bundle.objects, receipt) {
            Ok(entry) => entries.push((receipt.index, entry)),
            Err(cause) => return report.note_entry(receipt.index, cause),
        }
    }
    check_closure(&bundle.objects, &entries, report)?;
    if !report.ok() {
        return Ok(());
    }
    match link_up(&bundle.objects, &entries) {
        Err(reason) => report.failures.push(Failure::NoResult { reason }),
        Ok((result, task, candidates)) => {
            (report.result, report.checked.entries) = (Some(result), entries.len() as u64);
            report.warnings.push(Warning::OnlyOneResult);
            tasks::check_statements(&bundle.objects, &[task], report)?;
            if audit.rescore {
                let all: Vec<_> =
                    candidates.iter().map(|found| (found.index, found.grade)).collect();
                rescore(&bundle.objects, |_| None, all, report)?;
            }
            if let Some(replay) = &mut audit.replay {
                let is_open = report.unseen.withheld == 0;
                replay.run(
                    &bundle.objects,
                    candidates.into_iter().filter(|_| is_open).collect(),
                    report,
                )?;
            }
        }
    }
    Ok(())
}

/// In log order, and all under one checkpoint, so that they cannot come from two histories.
fn read_receipts(bundle: &Bundle) -> Result<Vec<Receipt>, Flaw> {
    let mut receipts: Vec<Receipt> = Vec::new();
    for root in &bundle.roots {
        let text = bundle.attachments.file(&receipt_path(*root)).ok_or(Flaw::NoReceipt)?;
        let receipt: Receipt = String::from_utf8_lossy(text).parse()?;
        let follows =
            |last: &Receipt| last.index < receipt.index && last.checkpoint == receipt.checkpoint;
        if receipt.leaf.attestation != *root || !receipts.last().is_none_or(follows) {
            return Err(Flaw::NoReceipt);
        }
        receipts.push(receipt);
    }
    Ok(receipts)
}

/// The entries that give roles are admitted as in the log. Of the rest, only the role can be told.
fn admit(ledger: &mut Ledger, objects: &Objects, receipt: &Receipt) -> Result<Verified, Cause> {
    let entry = Verified::read(objects, receipt.leaf.attestation)?;
    match entry.record.body.kind() {
        _ if ledger.size() == 0 && receipt.index > 0 => {
            return Err(EntryFlaw::NoFirstEntry.into());
        }
        Kind::Charter | Kind::Rules | Kind::Enrolment | Kind::Grant => {
            ledger.admit(&entry, receipt.leaf.time, objects, &|_| [0; 32])?;
        }
        _ if entry.record.origin.as_ref().is_some_and(|origin| origin != ledger.origin()) => {
            return Err(EntryFlaw::OtherLog.into());
        }
        kind => ledger.check_signer(kind, entry.record.signer)?,
    }
    Ok(entry)
}

/// A blob may be absent, since it may have been removed. The report says so.
fn check_closure(
    objects: &Objects,
    entries: &[(u64, Verified)],
    report: &mut Report,
) -> Result<()> {
    for (index, entry) in entries {
        match closure(objects, [AnyLink::Node(entry.id)]) {
            Err(error) => report.note_entry(*index, error)?,
            Ok(linked) => {
                let whole = linked.blobs.iter().all(|id| objects.contains(*id).unwrap_or(false));
                report.unseen.entries_without_blobs += u64::from(!whole);
            }
        }
        if let Body::Grade(grade) = &entry.record.body
            && !objects.contains(grade.output.id())?
            && objects
                .node(grade.derivation)
                .and_then(|it| objects.node(it.tests))
                .is_ok_and(|tests| !tests.files.is_withheld())
        {
            report.warnings.push(Warning::WithheldOnPublicTask { grade: entry.id });
        }
        if let Body::Submission(submission) = &entry.record.body {
            report.unseen.withheld += u64::from(!objects.contains(submission.artifacts.id())?);
        }
    }
    for (_, size) in objects.sizes() {
        report.checked.objects += 1;
        report.checked.bytes += size;
    }
    Ok(())
}

type Linked = (ProvenResult, (u64, TaskId), Vec<Candidate>);

/// Checks that the grades are of this submission, under this task's tests.
fn link_up(objects: &Objects, entries: &[(u64, Verified)]) -> Result<Linked, &'static str> {
    let (mut tasks, mut submissions, mut grades) = (Vec::new(), Vec::new(), Vec::new());
    for (index, entry) in entries {
        match &entry.record.body {
            Body::Task(task) => tasks.push((*index, entry.id, task)),
            Body::Submission(submission) => submissions.push((entry.id, submission)),
            Body::Grade(grade) => grades.push((*index, entry.id, &**grade)),
            _ => {}
        }
    }
    let (&[(task_index, task_id, task)], &[(id, submission)], [_, ..]) =
        (&tasks[..], &submissions[..], &grades[..])
    else {
        return Err("it must hold one task, one submission and its grades");
    };
    if submission.statement != task.statement {
        return Err("the submission did not face the task's statement");
    }
    let graded = |(_, _, grade): &(_, _, &Grade)| {
        objects.node(grade.derivation).is_ok_and(|derivation| {
            (derivation.tests, derivation.artifacts) == (task.tests, submission.artifacts)
                && derivation.scorer().is_some()
                && task.replay == Replay::Possible { image: derivation.image }
        })
    };
    if !grades.iter().all(graded) {
        return Err("a grade is not of this submission under this task's tests");
    }
    let result = ProvenResult {
        task: task.name.to_string(),
        submission: id,
        model: submission.model.as_ref().map(ToString::to_string),
        grades: grades
            .iter()
            .map(|(_, id, grade)| ProvenGrade { id: *id, outcome: grade.outcome.to_string() })
            .collect(),
    };
    let candidates = grades.iter().map(|&(index, grade, body)| Candidate {
        index,
        grade: GradeId::new(grade),
        task: TaskId::new(task_id),
        can_be_rescored: !blames_patch(&body.outcome) && !body.output.is_withheld(),
    });
    Ok((result, (task_index, TaskId::new(task_id)), candidates.collect()))
}
