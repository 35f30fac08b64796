//! A run's files, as text. They have a page of their own, so that the run's page need not read
//! them, and none is ever served as what it claims to be.

use std::collections::HashSet;

use benchproof_objects::{Error, Held, Id};
use benchproof_rules::records::{Body, SubmissionId, Tier};

use super::evidence::{MAX_FILES_LISTED, note_absent, public_files};
use super::submission::first_public_grade;
use super::trial::Trial;
use crate::Result;
use crate::cache::Cache;
use crate::listing::Listing;
use crate::numbers::grouped;
use crate::page::{Block, Page, Passage, link, styled};
use crate::paths::Place;

/// Of a longer file, half of this is shown from each end.
const MOST_BYTES_SHOWN: usize = 256 << 10;
/// Of all files together.
const MOST_BYTES_READ: u64 = 16 << 20;

pub(super) fn anchor(blob: Id) -> String {
    format!("file-{}", blob.short())
}

pub(crate) fn page(cache: &Cache<'_>, record: Id, part: usize) -> Result<Option<Page>> {
    let (tier, task, trees): (_, _, Vec<Held>) =
        match cache.ledger.submission(SubmissionId::new(record)) {
            Some(logged) if part == 0 => {
                let Body::Submission(run) = cache.archive.entry(logged.index)?.record.body else {
                    return Ok(None);
                };
                let mut trees = vec![run.artifacts, run.evidence];
                if let Some(index) = first_public_grade(cache, logged)
                    && let Body::Grade(grade) = cache.archive.entry(index)?.record.body
                {
                    trees.push(grade.output);
                }
                (Tier::Regraded, run.task, trees)
            }
            _ => match Trial::find(cache, record, part)? {
                Some(found) => (Tier::Reported, found.trial.task.clone(), vec![found.evidence]),
                None => return Ok(None),
            },
        };
    let trail = vec![link(Place::Board, "Leaderboard"), link(Place::Run(record, part), "The run")];
    let mut page =
        Page::new(format!("Files of a run of {task}"), super::check(cache, tier, record, false))
            .under(trail);
    let (mut shown, mut allowance) = (HashSet::new(), MOST_BYTES_READ);
    for tree in trees {
        let Some(listing) = public_files(&mut page, cache.archive, tree) else { continue };
        let mut files: Vec<_> = listing.files.iter().take(MAX_FILES_LISTED).collect();
        // So that one large file does not use up what all the others need.
        files.sort_by_cached_key(|(_, id)| {
            listing.size_of(**id).is_some_and(|it| it > MOST_BYTES_SHOWN as u64)
        });
        for (path, id) in files.iter().filter(|(_, id)| shown.insert(**id)) {
            let names = files.iter().filter(|(_, other)| other == id).skip(1);
            page.section(anchor(**id), path);
            names.for_each(|(name, _)| {
                page.add(Block::Paragraph(vec![styled("soft", format!("Also as {name}."))]))
            });
            add_file(&mut page, &listing, **id, &mut allowance);
        }
    }
    Ok(Some(page))
}

fn add_file(page: &mut Page, listing: &Listing<'_>, id: Id, allowance: &mut u64) {
    let whole = format!("`benchproof store cat {}` gives all of it.", id.short());
    let bytes = match listing.read(id, *allowance) {
        Ok(bytes) => bytes,
        Err(Error::PastLimit { .. }) => {
            return page.note(format!("It is too long to show. {whole}"));
        }
        Err(_) => return note_absent(page),
    };
    *allowance = allowance.saturating_sub(bytes.len() as u64);
    let text = |bytes: &[u8]| {
        Block::Passage(Passage::new("", &String::from_utf8_lossy(bytes)).class("file"))
    };
    match bytes.len().saturating_sub(MOST_BYTES_SHOWN) {
        _ if bytes.is_empty() => page.note("It is empty."),
        _ if bytes.iter().take(8000).any(|byte| *byte == 0) => {
            page.note(format!("It is not text. {whole}"))
        }
        0 => page.add(text(&bytes)),
        left_out => {
            page.add(text(&bytes[..MOST_BYTES_SHOWN / 2]));
            page.note(format!("{} bytes are left out here. {whole}", grouped(left_out as u64)));
            page.add(text(&bytes[MOST_BYTES_SHOWN / 2 + left_out..]));
        }
    }
}
