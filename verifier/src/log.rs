//! The audit of a whole log. Each stage runs only if those before it found nothing wrong.

use std::collections::BTreeSet;

use benchproof_objects::{AnyLink, Id, Objects};
use benchproof_rules::Ledger;
use benchproof_rules::records::{GradeId, Kind, TaskId};
use benchproof_signer::Leaves;
use rayon::prelude::*;

use crate::links::{LEFT_BEHIND, Links, REMOVED};
use crate::memory::{Memory, Progress};
use crate::opened::{Form, Opened};
use crate::packs::{NamedPack, Packs};
use crate::replay::{Candidate, blames_patch};
use crate::report::EntryFlaw;
use crate::rescore::rescore;
use crate::{Audit, Error, Failure, Report, Result, Warning, tasks};

pub(crate) fn audit(audit: &mut Audit<'_>, target: Opened, report: &mut Report) -> Result<()> {
    report.vouch(audit.trust, &target.key, &target.checkpoint, &target.form.checkpoint_file())?;
    let memory = audit.memory.as_ref().map(|folder| Memory::of(folder, &target.key));
    if let Some(memory) = &memory {
        memory.meet(&target, report)?;
    }

    let Opened { key, leaves, packs, spill, form, .. } = target;
    let resumed = memory.as_ref().filter(|_| audit.incremental).and_then(|m| m.resume(&leaves));
    let (progress, ledger) =
        resumed.unwrap_or_else(|| (Progress::default(), Ledger::new(key.name())));
    let packs = Packs::new(packs, spill)?;
    let mut stages = Stages { leaves: &leaves, packs: &packs, form, first: ledger.size(), ledger };
    report.unseen.earlier_entries = stages.first;

    stages.hash_packs(&progress.packs, report)?;
    for stage in [Stages::admit, Stages::follow_links, Stages::derive_board] {
        if report.ok() {
            stage(&mut stages, report)?;
        }
    }
    if !report.ok() {
        return Ok(());
    }
    tasks::check_statements(
        &packs,
        &stages.standing(Kind::Task, TaskId::new, stages.first),
        report,
    )?;
    let mut rescored = progress.rescored;
    if audit.rescore {
        // A reveal opens grades that could not be rescored before.
        let from = if stages.has_since(Kind::Reveal, rescored) { 0 } else { rescored };
        rescore(
            &packs,
            |id| packs.frame_of(id),
            stages.standing(Kind::Grade, GradeId::new, from),
            report,
        )?;
        rescored = leaves.size();
    }
    if let Some(replay) = &mut audit.replay {
        replay.run(&packs, stages.grades_on_board(&report.unseen.removed), report)?;
    }

    // An audit that lacked blobs, or saw less than an earlier one, is nothing to resume from.
    let behind = report.warnings.iter().any(|warning| matches!(warning, Warning::Behind { .. }));
    if let Some(memory) =
        memory.filter(|_| report.ok() && !behind && !stages.form.is_records_only())
    {
        let names = packs.all().iter().map(|pack| pack.name).collect();
        let ledger = stages.ledger;
        drop(packs);
        memory.save(Progress { packs: names, rescored }, &ledger, &leaves)?;
    }
    Ok(())
}

struct Stages<'a> {
    leaves: &'a Leaves,
    packs: &'a Packs,
    form: Form,
    /// The first entry that no earlier audit has covered.
    first: u64,
    ledger: Ledger,
}

impl Stages<'_> {
    fn hash_packs(&self, known: &BTreeSet<Id>, report: &mut Report) -> Result<()> {
        for (pack, error) in self.packs.check(|name| !known.contains(&name)) {
            report.note::<()>(Err(Error::bad(&pack.file)(error)))?;
        }
        let hashed = self.packs.all().iter().filter(|pack| !known.contains(&pack.name));
        for (objects, size) in hashed.flat_map(NamedPack::sizes) {
            report.checked.objects += objects;
            report.checked.bytes = report.checked.bytes.saturating_add(size);
        }
        Ok(())
    }

    fn admit(&mut self, report: &mut Report) -> Result<()> {
        match self.ledger.verify_entries(self.leaves, self.packs) {
            Err(cause) => report.note_entry(self.ledger.size(), cause),
            Ok(()) if self.ledger.size() == 0 => report.note_entry(0, EntryFlaw::NoCharter),
            Ok(()) => Ok(()),
        }
    }

    fn follow_links(&mut self, report: &mut Report) -> Result<()> {
        if !self.is_plainly_whole() && !self.walk_links(report)? {
            return Ok(());
        }
        let ledger = &self.ledger;
        report.checked.entries = ledger.size() - self.first;
        let hidden =
            ledger.submissions().iter().filter(|submission| ledger.is_hidden(submission.artifacts));
        report.unseen.withheld = hidden.count() as u64;
        let unexplained = ledger.grades_hidden_in_public().filter_map(|index| ledger.entry(index));
        report
            .warnings
            .extend(unexplained.map(|entry| Warning::WithheldOnPublicTask { grade: entry.id }));
        Ok(())
    }

    /// Each entry from `first` on: its position, its attestation and its record.
    fn roots(&self, first: usize) -> impl ParallelIterator<Item = (usize, Id, Id)> {
        let (leaves, entries) = (self.leaves.all(), self.ledger.entries());
        let positions = (first..entries.len()).into_par_iter();
        positions.map(|index| (index, leaves[index].attestation, entries[index].id))
    }

    fn is_plainly_whole(&self) -> bool {
        let Packs { marks, places, .. } = self.packs;
        if self.first > 0 || !self.ledger.removed().is_empty() {
            return false;
        }
        self.roots(0).for_each(|(_, attestation, record)| {
            marks.note_link(AnyLink::Blob(attestation), places);
            marks.note_link(AnyLink::Node(record), places);
        });
        marks.show_whole(places, !matches!(self.form, Form::Copy))
    }

    /// False if an entry's closure does not hold.
    fn walk_links(&self, report: &mut Report) -> Result<bool> {
        let ledger = &self.ledger;
        // A removal reaches back to entries that were whole when they were audited.
        let from = if self.has_since(Kind::Remove, self.first) { 0 } else { self.first as usize };
        let links = Links::new(self.packs, ledger.removed(), self.form.is_records_only());
        let walk = |(index, attestation, id)| links.walk(attestation, id).map_err(|e| (index, e));
        let gaps: Vec<u8> = match self.roots(from).map(walk).collect() {
            Ok(gaps) => gaps,
            Err((index, error)) => return report.note_entry(index as u64, error).map(|()| false),
        };
        let unseen = &mut report.unseen;
        unseen.entries_without_blobs =
            gaps.iter().filter(|gaps| *gaps & LEFT_BEHIND != 0).count() as u64;

        if !ledger.removed().is_empty() {
            let lost = |index: u64| {
                let gaps = (index as usize).checked_sub(from).and_then(|at| gaps.get(at));
                gaps.is_some_and(|gaps| gaps & REMOVED != 0)
            };
            let affected = ledger.submissions().iter().filter(|submission| {
                let mut runs = ledger.runs_of(submission);
                lost(submission.index)
                    || runs.any(|run| ledger.grades_on(&run).any(|v| lost(v.index)))
            });
            unseen.removed = affected.map(|submission| submission.id.into()).collect();
        }
        // A store may also hold what is pinned, or waits for `gc`.
        if matches!(self.form, Form::Copy) && from == 0 {
            let (kept, strays) = links.strays();
            report.failures.extend(kept.into_iter().map(|blob| Failure::NotRemoved { blob }));
            if let Some(place) = strays.first() {
                let (count, example) = (strays.len() as u64, self.packs.id_at(*place)?);
                report.warnings.push(Warning::Strays { count, example });
            }
        }
        Ok(true)
    }

    fn derive_board(&mut self, report: &mut Report) -> Result<()> {
        let roots = |size| self.leaves.tree().root_at(size).unwrap_or_default();
        let board = self.ledger.leaderboard(&self.ledger.policy(), &roots);
        report.board = Some(Objects::new().put_node(&board)?.id());
        report.board_signed =
            self.ledger.entries().last().is_some_and(|last| last.kind == Kind::Board);
        Ok(())
    }

    fn has_since(&self, kind: Kind, index: u64) -> bool {
        self.ledger.entries().since(index as usize).any(|entry| entry.kind == kind)
    }

    /// The positions and ids of the records of one kind that still count. Voiding a false grade
    /// is how an operator mends it, so that must also mend the audit.
    fn standing<I>(&self, kind: Kind, typed: fn(Id) -> I, from: u64) -> Vec<(u64, I)> {
        let entries = (from..).zip(self.ledger.entries().since(from as usize));
        let standing =
            entries.filter(|(index, entry)| entry.kind == kind && !self.ledger.is_void(*index));
        standing.map(|(index, entry)| (index, typed(entry.id))).collect()
    }

    /// `removed` are the submissions that have lost part of their evidence, or of a grade's.
    fn grades_on_board(&self, removed: &[Id]) -> Vec<Candidate> {
        let ledger = &self.ledger;
        let hidden: BTreeSet<u64> = ledger.grades_hidden_in_public().collect();
        let removed: BTreeSet<&Id> = removed.iter().collect();
        let mut found = Vec::new();
        for run in ledger.submitted_runs().filter(|run| !ledger.is_hidden(run.submission.artifacts))
        {
            let new = ledger
                .grades_on(&run)
                .filter(|it| it.index >= self.first && it.outcome.score().is_some());
            found.extend(new.map(|grade| Candidate {
                index: grade.index,
                grade: grade.id,
                task: run.task.id,
                can_be_rescored: !blames_patch(&grade.outcome)
                    && !hidden.contains(&grade.index)
                    && !removed.contains(&run.submission.id.id()),
            }));
        }
        found
    }
}
