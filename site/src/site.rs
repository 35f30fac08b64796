//! Which paths there are, and what each holds.

use benchproof_archive::Archive;
use benchproof_objects::Id;
use benchproof_rules::records::{Body, SubmissionId, Tier};
use benchproof_signer::SignedCheckpoint;

use crate::cache::Cache;
use crate::page::{BOARD, CELLS, LOG, Page, VOLUNTEERS};
use crate::{Result, board, cells, log, paths, row, submission, trial, volunteers};

const ASSETS: [(&str, &str, &str); 3] = [
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("site.css", "text/css; charset=utf-8", include_str!("../assets/site.css")),
    ("site.js", "text/javascript; charset=utf-8", include_str!("../assets/site.js")),
];
const TIERS: [Tier; 2] = [Tier::Regraded, Tier::Reported];

#[derive(Clone)]
pub struct File {
    pub content_type: &'static str,
    pub text: String,
}

/// The pages of a store at one moment.
pub struct Site<'a> {
    cache: Cache<'a>,
    now: u64,
    checkpoint: SignedCheckpoint,
}

impl<'a> Site<'a> {
    /// The folders that hold pages. Nothing else belongs in them.
    pub(crate) const FOLDERS: [&'static str; 3] = ["regraded", "reported", "runs"];

    /// `now` decides the cells' states, and the month for points.
    pub fn new(archive: &'a Archive, now: u64) -> Self {
        let checkpoint = archive.log().checkpoint().clone();
        Self { cache: Cache::new(archive), now, checkpoint }
    }

    pub(crate) fn archive(&self) -> &'a Archive {
        self.cache.archive
    }

    /// In place of the log's newest, which no witness may have seen yet.
    pub fn show_checkpoint(&mut self, checkpoint: SignedCheckpoint) {
        self.checkpoint = checkpoint;
    }

    /// Whether a path could be one of a site's, without looking at any store.
    pub fn claims(path: &str) -> bool {
        match path.split_once('/') {
            Some((folder, _)) => Self::FOLDERS.contains(&folder),
            None => Self::fixed_paths().any(|fixed| fixed == path),
        }
    }

    fn fixed_paths() -> impl Iterator<Item = &'static str> {
        ASSETS.iter().map(|(path, ..)| *path).chain([BOARD, CELLS, VOLUNTEERS, LOG])
    }

    pub fn paths(&self) -> Result<Vec<String>> {
        let ledger = self.cache.archive.ledger();
        let mut all: Vec<String> = Self::fixed_paths().map(str::to_owned).collect();
        for tier in TIERS {
            let rows = self.cache.tally(tier).rows.iter().map(|tally| &tally.row);
            all.extend(rows.map(|row| paths::row(tier, &row.benchmark, &row.contestant)));
        }
        let current = ledger
            .submissions()
            .iter()
            .filter(|submission| ledger.runs_of(submission).next().is_some());
        all.extend(current.map(|submission| paths::run(submission.id.into(), 0)));
        for (index, entry) in (0..).zip(ledger.entries()) {
            let Some(import) = self.cache.import(index)? else { continue };
            let with_evidence =
                import.trials.iter().enumerate().filter(|(_, trial)| trial.evidence.is_some());
            all.extend(with_evidence.map(|(part, _)| paths::run(entry.id, part)));
        }
        Ok(all)
    }

    /// `None` if there is no such path.
    pub fn file(&self, path: &str) -> Result<Option<File>> {
        if let Some((_, content_type, text)) = ASSETS.iter().find(|(name, ..)| *name == path) {
            return Ok(Some(File { content_type, text: (*text).to_owned() }));
        }
        let ledger = self.cache.archive.ledger();
        let page = match (path, paths::parse_run(path)) {
            (BOARD, _) => Some(board::page(&self.cache)?),
            (CELLS, _) => Some(cells::page(ledger, self.now)),
            (VOLUNTEERS, _) => Some(volunteers::page(self.cache.archive, self.now)?),
            (LOG, _) => Some(log::page(self.cache.archive, &self.checkpoint)?),
            (_, Some((record, part))) => self.run_page(record, part)?,
            (_, None) => self.row_page(path)?,
        };
        let text = page.map(|page| page.render(path, ledger)).transpose()?;
        Ok(text.map(|text| File { content_type: "text/html; charset=utf-8", text }))
    }

    fn row_page(&self, path: &str) -> Result<Option<Page>> {
        let Some(tier) = TIERS.into_iter().find(|tier| path.starts_with(&format!("{tier}/")))
        else {
            return Ok(None);
        };
        let mut rows = self.cache.tally(tier).rows.iter();
        let found = rows
            .find(|tally| paths::row(tier, &tally.row.benchmark, &tally.row.contestant) == path);
        found.map(|found| row::page(&self.cache, tier, found)).transpose()
    }

    fn run_page(&self, record: Id, part: usize) -> Result<Option<Page>> {
        let ledger = self.cache.archive.ledger();
        let Some(index) = ledger.position(record) else { return Ok(None) };
        if let Some(import) = self.cache.import(index)? {
            let trial = import.trials.get(part).filter(|trial| trial.evidence.is_some());
            return trial
                .map(|trial| trial::page(self.cache.archive, (index, record), &import, trial))
                .transpose();
        }
        let run = ledger
            .submission(SubmissionId::new(record))
            .and_then(|submission| ledger.runs_of(submission).next());
        match (run.filter(|_| part == 0), self.cache.archive.entry(index)?.record.body) {
            (Some(run), Body::Submission(submission)) => {
                submission::page(self.cache.archive, &run, &submission).map(Some)
            }
            _ => Ok(None),
        }
    }
}
