//! The whole log, in order and by id.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};

use benchproof_analysis::{self as analysis, Named};
use benchproof_objects::Id;
use benchproof_rules::Ledger;
use benchproof_rules::records::Kind;

use crate::cache::Cache;
use crate::numbers::grouped;
use crate::page::{Block, Check, Page, Span, Table, link, link_to, parts, plain, styled};
use crate::paths::Place;
use crate::plan::{Plan, digest, digest_of_entries};
use crate::{Result, words};

const PER_PART: usize = 500;
/// On average. Anyone can grind ids that begin alike, so no part lists more than twice this.
const IDS_PER_PART: u64 = 2500;
const MOST_LINKS: usize = 500;

pub(crate) fn link_to_entry(index: u64, text: impl Display) -> Span {
    link_to(
        format!("{}#entry-{index}", Place::Entries.path_of_part(index as usize / PER_PART)),
        text,
    )
}

/// How many of an id's first digits choose its part of the index.
fn digits(ledger: &Ledger) -> usize {
    (0..8).find(|digits| ledger.size() >> (4 * digits) <= IDS_PER_PART).unwrap_or(8)
}

fn part_of(id: Id, digits: usize) -> usize {
    let start = id.as_bytes()[..4].iter().fold(0, |start, byte| start << 8 | u64::from(*byte));
    (start >> (32 - 4 * digits)) as usize
}

pub(super) fn plan(cache: &Cache<'_>, plan: &mut Plan) {
    let (ledger, digits) = (cache.ledger, digits(cache.ledger));
    let parts = parts(ledger.entries().len(), PER_PART);
    for part in 0..parts {
        let indexes = (part * PER_PART) as u64..ledger.size().min(((part + 1) * PER_PART) as u64);
        plan.stamped_part(
            Place::Entries,
            part,
            digest((parts, digest_of_entries(ledger, indexes))),
        );
    }
    let mut hashers = vec![DefaultHasher::new(); 1 << (4 * digits)];
    for (index, entry) in ledger.entries().iter().enumerate() {
        index.hash(&mut hashers[part_of(entry.id, digits)]);
    }
    for (part, hasher) in hashers.iter().enumerate() {
        plan.stamped_part(Place::Ids, part, digest((digits, hasher.finish())));
    }
}

/// The box for the script, and links that do the same without it.
pub(super) fn add_look_up(page: &mut Page, ledger: &Ledger) {
    let (size, digits) = (ledger.size(), digits(ledger));
    page.add(Block::LookUp { size, per_part: PER_PART, digits });
    let parts = parts(size as usize, PER_PART);
    let starts = (0..parts).step_by(parts.div_ceil(MOST_LINKS));
    let by_position = starts.map(|part| {
        vec![link_to(Place::Entries.path_of_part(part), grouped((part * PER_PART) as u64))]
    });
    page.add(Block::Index("By position, from", by_position.collect()));
    let parts: usize = 1 << (4 * digits);
    let name =
        |part: usize| if digits == 0 { "All ids".to_owned() } else { format!("{part:0digits$x}") };
    let by_id = (0..parts)
        .step_by(parts.div_ceil(MOST_LINKS))
        .map(|part| vec![link_to(Place::Ids.path_of_part(part), name(part))]);
    page.add(Block::Index("By the first digits of an id", by_id.collect()));
}

fn check_entry(ledger: &Ledger, index: Option<u64>) -> Check {
    let id = index.and_then(|index| ledger.entry(index)).map(|entry| entry.id);
    let commands = ["log".to_owned()].into_iter().chain(id.map(|id| format!("show {id}")));
    Check {
        commands: commands.collect(),
        prints: Vec::from_iter(id.map(|id| ("latest entry here", id))),
    }
}

pub(crate) fn page(cache: &Cache<'_>, part: usize) -> Result<Option<Page>> {
    let size = cache.ledger.entries().len();
    let Some(first) = part.checked_mul(PER_PART).filter(|first| *first < size) else {
        return Ok(None);
    };
    let last = size.min(first + PER_PART) as u64 - 1;
    let title = format!("Entries {} to {}", grouped(first as u64), grouped(last));
    let mut page = Page::new(title, check_entry(cache.ledger, Some(last)))
        .under(vec![link(Place::Log, "The log")]);
    page.part(size, PER_PART, part);
    page.add(Block::Pager);
    page.table(table(cache, first as u64..=last, true)?.named("entries"));
    page.add(Block::Pager);
    Ok(Some(page))
}

pub(crate) fn by_id(cache: &Cache<'_>, part: usize) -> Option<Page> {
    let (ledger, digits) = (cache.ledger, digits(cache.ledger));
    let own =
        (0..).zip(ledger.entries().iter()).filter(|(_, entry)| part_of(entry.id, digits) == part);
    let mut own: Vec<(Id, u64)> = own.map(|(index, entry)| (entry.id, index)).collect();
    let title = if digits == 0 {
        "Entries by id".to_owned()
    } else {
        format!("Ids that begin with {part:0digits$x}")
    };
    let check = check_entry(ledger, own.last().map(|(_, index)| *index));
    let mut page = Page::new(title, check).under(vec![link(Place::Log, "The log")]);
    page.part(1 << (4 * digits), 1, part)?;
    if own.len() > 2 * IDS_PER_PART as usize {
        own.truncate(2 * IDS_PER_PART as usize);
        page.note(
            "There are too many to list, so these are the oldest. `benchproof show ID` finds any.",
        );
    }
    own.sort_unstable();
    let mut table = Table::new(&["Id", ">Entry"]).class("ids");
    own.iter().for_each(|(id, index)| table.row([plain(id.short()), link_to_entry(*index, index)]));
    page.add(Block::Pager);
    page.table(table);
    Some(page)
}

/// `is_the_log` where these are the rows that links to entries lead to.
pub(crate) fn table(
    cache: &Cache<'_>,
    indexes: impl IntoIterator<Item = u64>,
    is_the_log: bool,
) -> Result<Table> {
    let ledger = cache.ledger;
    let mut table =
        Table::new(&[">Entry", "=Kind?", "Says", "Id", "~Signed by", "~=Logged"]).class("entries");
    for (index, entry) in
        indexes.into_iter().filter_map(|index| Some((index, ledger.entry(index)?)))
    {
        let says =
            words::clipped(&analysis::summary(&cache.archive.entry(index)?.record.body), 200);
        let cells = [
            link_to_entry(index, index),
            if ledger.is_void(index) {
                styled("bad", format!("{} (void)", entry.kind))
            } else {
                plain(entry.kind)
            },
            if entry.kind == Kind::Submission {
                link(Place::Run(entry.id, 0), says)
            } else {
                plain(says)
            },
            styled("id", entry.id),
            plain(Named::of(ledger, entry.signer)),
            styled("soft", words::moment(entry.time)),
        ];
        if is_the_log {
            table.row_called(format!("entry-{index}"), cells)
        } else {
            table.row(cells)
        }
    }
    Ok(table)
}
