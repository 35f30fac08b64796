//! A run's own files, on its page: its patch, its trajectory, and the list of all.

use benchproof_analysis::Explanation;
use benchproof_archive::Archive;
use benchproof_objects::{Error, Held, Id, RelativePath};
use benchproof_rules::records::{Grade, TRAJECTORY_FILE};

use super::{files, trajectory};
use crate::listing::Listing;
use crate::page::{Block, Page, Passage, Table, diff, link_to, or_dash, short, styled};
use crate::paths::Place;

/// Larger files are listed with their ids, and not shown.
const MAX_PATCH_BYTES: u64 = 4 << 20;
const MAX_PATCH_LINES: usize = 100_000;
const MAX_TRAJECTORY_BYTES: u64 = 32 << 20;
/// In one JSON text.
pub(super) const MOST_VALUES: usize = 500_000;
pub(super) const MAX_FILES_LISTED: usize = 100;
const MAX_FAILURES_SHOWN: usize = 200;
/// Of a grade's artifacts, and of its output.
const MAX_EXPLAINED_BYTES: u64 = 64 << 20;

const TOO_LONG: &str = "It is too long to show.";

pub(crate) fn note_absent(page: &mut Page) {
    page.is_incomplete = true;
    page.note("Not in this copy: it has been removed, or was not fetched.");
}

/// The tree's files; or `None`, after saying why not. Pages never read the private area.
pub(super) fn public_files<'a>(
    page: &mut Page,
    archive: &'a Archive,
    tree: Held,
) -> Option<Listing<'a>> {
    if archive.ledger().is_hidden(tree) {
        page.note("Withheld, since it would give the task's hidden tests away.");
        return None;
    }
    let listing = Listing::of(archive, tree);
    match &listing {
        Ok(_) => {}
        Err(Error::PastLimit { .. }) => page.note("It names too many files to show."),
        Err(_) => note_absent(page),
    }
    listing.ok()
}

/// The tree's files, if a page may show them.
pub(super) fn listing(archive: &Archive, tree: Held) -> Option<Listing<'_>> {
    (!archive.ledger().is_hidden(tree)).then(|| Listing::of(archive, tree).ok())?
}

/// What a grade saw. `tests` are the operator's, and so are read whatever their size.
pub(super) fn explain(archive: &Archive, grade: &Grade, tests: Held) -> Result<Explanation, Error> {
    let files = |tree| match tree == tests {
        true => tests.files(archive.store(), &benchproof_objects::Objects::new()),
        false => Listing::of(archive, tree)?.read_all(MAX_EXPLAINED_BYTES),
    };
    Explanation::read(archive.store(), files, grade)
}

pub(super) struct Failure {
    pub(super) title: String,
    pub(super) reason: String,
}

/// `whole` is where the rest can be read.
pub(super) fn add_failures(page: &mut Page, failures: Vec<Failure>, whole: &str) {
    for Failure { title, reason } in failures.iter().take(MAX_FAILURES_SHOWN) {
        page.add(Block::Passage(Passage::new(title, reason).folded().class("failure")));
    }
    if let Some(more @ 1..) = failures.len().checked_sub(MAX_FAILURES_SHOWN) {
        page.note(format!("And {more} more, which {whole} lists."));
    }
}

fn is_patch(path: &RelativePath) -> bool {
    benchproof_formats::is_patch(path.as_str())
}

/// The first patch that is small enough to show.
fn shown_patch(listing: &Listing<'_>) -> Option<Id> {
    let mut patches =
        listing.files.iter().filter(|(path, _)| is_patch(path)).take(MAX_FILES_LISTED);
    patches
        .find(|(_, id)| listing.size_of(**id).is_none_or(|size| size <= MAX_PATCH_BYTES))
        .map(|(_, id)| *id)
}

pub(super) fn patch_in(page: &mut Page, listing: &Listing<'_>) -> Option<Block> {
    let patch = listing
        .read(shown_patch(listing)?, MAX_PATCH_BYTES)
        .inspect_err(|_| note_absent(page))
        .ok()?;
    let lines = patch.iter().filter(|byte| **byte == b'\n').count();
    Some(match patch[..] {
        [] => Block::Paragraph(vec![styled("soft", "The patch is empty.")]),
        _ if lines > MAX_PATCH_LINES => Block::Paragraph(vec![styled("soft", TOO_LONG)]),
        _ => Block::Diff(diff::runs(&String::from_utf8_lossy(&patch))),
    })
}

pub(super) fn add_trajectory(page: &mut Page, evidence: &Listing<'_>) {
    match evidence.topmost(TRAJECTORY_FILE).map(|id| evidence.read(id, MAX_TRAJECTORY_BYTES)) {
        None => page.note("This run has no trajectory."),
        Some(Err(Error::PastLimit { .. })) => page.note(TOO_LONG),
        Some(Err(_)) => note_absent(page),
        Some(Ok(bytes)) if values_in(&bytes) > MOST_VALUES => page.note(TOO_LONG),
        Some(Ok(bytes)) => match trajectory::steps(&bytes) {
            Some(steps) => page.add(Block::Steps(steps)),
            None => page.note("It is not ATIF. The list of files below opens it as text."),
        },
    }
}

/// About how many values a JSON text has. Two bytes can be one, which takes hundreds to show.
pub(super) fn values_in(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Each file opens on the page at `opened`. None is read here.
pub(super) fn add_listing(page: &mut Page, listing: &Listing<'_>, opened: Place) {
    let mut table = Table::new(&["File", ">Bytes", "=Id, for store cat"]);
    for (path, id) in listing.files.iter().take(MAX_FILES_LISTED) {
        let size = listing.size_of(*id);
        page.is_incomplete |= size.is_none();
        let name = link_to(format!("{}#{}", opened.path(), files::anchor(*id)), path);
        table.row([name, or_dash(size), short(*id)]);
    }
    page.table_or(table, "There are no files.");
    if let Some(more @ 1..) = listing.files.len().checked_sub(MAX_FILES_LISTED) {
        page.note(format!("And {more} more, which `benchproof store checkout` gives."));
    }
}
