//! One imported trial that has evidence. A row of a table has none, and so no page.

use benchproof_objects::{Held, Id};
use benchproof_rules::Label;
use benchproof_rules::records::{ReportedTrial, Tier};

use super::evidence::{self, public_files};
use super::standing::{InCell, add_remarks, add_verdict, remarks};
use super::{effort_facts, harness};
use crate::cache::Cache;
use crate::ledger::entries;
use crate::page::{Block, Page, link, plain, styled, tier_tag};
use crate::paths::Place;
use crate::terms::Fate;
use crate::{Result, picture, words};

#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    record: Id,
    place: (u64, usize),
    benchmark: &'a Label,
    pub(super) trial: &'a ReportedTrial,
    pub(super) evidence: Held,
}

/// The positions of the entries that the pages of an import's trials rest on.
pub(super) fn chain(cache: &Cache<'_>, index: u64, record: Id) -> Result<Vec<u64>> {
    Ok([vec![0, index], cache.reviews.of(cache.archive, &[record])?].concat())
}

impl<'a> Trial<'a> {
    pub(super) fn find(cache: &Cache<'a>, record: Id, part: usize) -> Result<Option<Self>> {
        let Some(index) = cache.ledger.position(record) else { return Ok(None) };
        let found = match cache.ledger.is_void(index) {
            true => (cache.derived.void_imports()?.get(&index))
                .and_then(|import| Some((&import.benchmark, import.trials.get(part)?))),
            false => cache.trial(index, part),
        };
        let Some((benchmark, trial)) =
            found.filter(|(name, _)| cache.ledger.benchmark(name).is_some())
        else {
            return Ok(None);
        };
        let place = (index, part);
        Ok(trial.evidence.map(|tree| Self {
            record,
            place,
            benchmark,
            trial,
            evidence: tree.into(),
        }))
    }

    fn fate(&self, cache: &Cache<'_>) -> Fate {
        let Self { place, benchmark, trial: ReportedTrial { task, contestant, .. }, .. } = *self;
        let fate = match self.trial.reward {
            _ if cache.ledger.is_void(place.0) => Fate::Void,
            _ if cache.policy.comparable_only && !self.trial.comparable => Fate::NotComparable,
            Some(_) => Fate::Sample,
            None => Fate::Error,
        };
        InCell { tier: Tier::Reported, place, benchmark, task, contestant }
            .within_window(cache, fate)
    }

    pub(super) fn page(&self, cache: &Cache<'_>) -> Result<Page> {
        let (Self { record, place, benchmark, trial, .. }, fate) = (*self, self.fate(cache));
        let check = super::check(cache, Tier::Reported, record, fate != Fate::Void);
        let mut page = Page::new(&trial.task, check).under(vec![link(Place::Board, "Leaderboard")]);
        let caveat = " This result was imported as someone stated it. No grader has replayed it.";
        page.add(Block::Paragraph(vec![tier_tag(Tier::Reported), styled("soft", caveat)]));
        add_verdict(&mut page, benchmark, fate, trial.reward.as_ref(), None);
        let files = public_files(&mut page, cache.archive, self.evidence);
        files.iter().for_each(|files| harness::add_exception(&mut page, files));

        let name = words::contestant(&trial.contestant);
        let row = Place::row(Tier::Reported, benchmark, &trial.contestant);
        let facts = [
            ("Row", Some(if fate == Fate::Void { plain(name) } else { link(row, name) })),
            (
                "Task",
                Some(link(
                    Place::task(Tier::Reported, benchmark, &trial.task),
                    "Every row's runs of it",
                )),
            ),
            ("Agent version", trial.agent_version.as_ref().map(plain)),
            ("Finished", trial.finished_at.map(words::moment).map(plain)),
        ];
        page.facts(facts.into_iter().chain(effort_facts(
            trial.duration_ms,
            trial.steps,
            trial.usage.as_ref(),
        )));
        add_remarks(&mut page, cache, remarks(), &cache.reviews.of(cache.archive, &[record])?)?;
        if let Some(files) = &files {
            page.add(Block::Pictures(picture::within(files)));
            harness::add_tests(&mut page, files, trial.reward.as_ref());
            if let Some(patch) = evidence::patch_in(&mut page, files) {
                page.section("patch", "Patch");
                page.add(patch);
            }
            page.section("trajectory", "Trajectory");
            evidence::add_trajectory(&mut page, files);
            page.section("files", "Evidence");
            evidence::add_listing(&mut page, files, Place::Files(record, place.1));
        }
        page.section("signed", "Who signed what");
        page.table(entries::table(cache, chain(cache, place.0, record)?, false)?);
        Ok(page)
    }
}
