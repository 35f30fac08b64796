//! A run's own files: its patch and its trajectory.

use benchproof_analysis::Explanation;
use benchproof_archive::Archive;
use benchproof_objects::{Error, Held};
use benchproof_rules::records::{Grade, TRAJECTORY_FILE};

use crate::listing::Listing;
use crate::page::{Block, Page, Passage, Table, or_dash, plain, short, styled};
use crate::{diff, trajectory};

/// Larger files are listed with their ids, and not shown.
const MAX_PATCH_BYTES: u64 = 4 << 20;
const MAX_PATCH_LINES: usize = 100_000;
const MAX_TRAJECTORY_BYTES: u64 = 32 << 20;
const MAX_TRAJECTORY_VALUES: usize = 500_000;
const MAX_FILES_LISTED: usize = 100;
/// Of a grade's artifacts, and of its output.
const MAX_EXPLAINED_BYTES: u64 = 64 << 20;

const ABSENT: &str = "Not in this copy: it has been removed, or was not fetched.";
const TOO_LONG: &str = "It is too long to show.";

/// The tree's files; or `None`, after saying why not. Pages never read the private area.
pub(crate) fn public_files<'a>(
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
        Err(_) => page.note(ABSENT),
    }
    listing.ok()
}

/// Whether a page may show what a tree holds.
pub(crate) fn may_show(archive: &Archive, tree: Held) -> bool {
    !archive.ledger().is_hidden(tree) && Listing::of(archive, tree).is_ok()
}

/// What a grade saw. `tests` are the operator's, and so are read whatever their size.
pub(crate) fn explain(archive: &Archive, grade: &Grade, tests: Held) -> Result<Explanation, Error> {
    let files = |tree| match tree == tests {
        true => tests.files(archive.store(), &benchproof_objects::Objects::new()),
        false => Listing::of(archive, tree)?.read_all(MAX_EXPLAINED_BYTES),
    };
    Explanation::read(archive.store(), files, grade)
}

/// The first patch that is small enough to show.
pub(crate) fn patch_in(listing: &Listing<'_>) -> Option<Block> {
    let patches = listing.files.iter().filter(|(path, _)| path.as_str().ends_with(".patch"));
    let mut patches = patches.take(MAX_FILES_LISTED);
    let patch = patches.find_map(|(_, id)| listing.read(*id, MAX_PATCH_BYTES).ok())?;
    let lines = patch.iter().filter(|byte| **byte == b'\n').count();
    Some(match patch[..] {
        [] => Block::Paragraph(vec![styled("soft", "The patch is empty.")]),
        _ if lines > MAX_PATCH_LINES => Block::Paragraph(vec![styled("soft", TOO_LONG)]),
        _ => Block::Diff(diff::runs(&String::from_utf8_lossy(&patch))),
    })
}

pub(crate) fn add_trajectory(page: &mut Page, evidence: &Listing<'_>) {
    let named = evidence.files.iter().filter(|(path, _)| path.file_name() == TRAJECTORY_FILE);
    let topmost = named.min_by_key(|(path, _)| path.as_str() != TRAJECTORY_FILE);
    match topmost.map(|(_, id)| evidence.read(*id, MAX_TRAJECTORY_BYTES)) {
        None => page.note("This run has no trajectory."),
        Some(Err(Error::PastLimit { .. })) => page.note(TOO_LONG),
        Some(Err(_)) => page.note(ABSENT),
        Some(Ok(bytes)) if values_in(&bytes) > MAX_TRAJECTORY_VALUES => page.note(TOO_LONG),
        Some(Ok(bytes)) => match trajectory::steps(&bytes) {
            Some(steps) => steps.into_iter().for_each(|step| page.add(Block::Step(step))),
            None => {
                let text = String::from_utf8_lossy(&bytes);
                page.add(Block::Passage(Passage::new("It is not ATIF", &text).folded()));
            }
        },
    }
    add_listing(page, evidence);
}

/// About how many values a JSON text has. Two bytes can be one, which takes hundreds to show.
fn values_in(json: &[u8]) -> usize {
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

pub(crate) fn add_listing(page: &mut Page, listing: &Listing<'_>) {
    let mut table = Table::new(&["File", ">Bytes", "Id, for store cat"]).unsortable();
    for (path, id) in listing.files.iter().take(MAX_FILES_LISTED) {
        table.row([plain(path), or_dash(listing.size_of(*id)), short(*id)]);
    }
    page.table_or(table, "There are no files.");
}
