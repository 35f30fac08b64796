//! A run's own files: its patch and its trajectory.

use benchproof_archive::Archive;
use benchproof_objects::{Files, Held, Id, Source};
use benchproof_rules::records::TRAJECTORY_FILE;

use crate::page::{Block, Page, Passage, Table, plain, short, styled};
use crate::{diff, trajectory};

/// Larger files are listed with their ids, and not shown.
const MAX_PATCH_BYTES: usize = 4 << 20;
const MAX_TRAJECTORY_BYTES: usize = 32 << 20;
const MAX_FILES_LISTED: usize = 100;

/// The tree's files; or `None`, after saying why not. Pages never read the private area.
pub(crate) fn public_files(page: &mut Page, archive: &Archive, tree: Held) -> Option<Files> {
    let store = archive.store();
    if archive.ledger().is_hidden(tree) {
        page.note("Withheld, since it would give the task's hidden tests away.");
        return None;
    }
    let files = tree.tree(store).and_then(|tree| store.files(tree));
    if files.is_err() {
        page.note("Not in this copy: it has been removed, or was not fetched.");
    }
    files.ok()
}

/// The first patch that is small enough to show.
pub(crate) fn patch_in(files: &Files) -> Option<Block> {
    let is_patch = |name: &str, size| name.ends_with(".patch") && size <= MAX_PATCH_BYTES;
    let (_, patch) =
        files.regular_files().find(|(path, bytes)| is_patch(path.as_str(), bytes.len()))?;
    Some(match patch[..] {
        [] => Block::Paragraph(vec![styled("soft", "The patch is empty.")]),
        _ => Block::Diff(diff::runs(&String::from_utf8_lossy(patch))),
    })
}

pub(crate) fn add_trajectory(page: &mut Page, evidence: &Files) {
    let mut files =
        evidence.regular_files().filter(|(path, _)| path.file_name() == TRAJECTORY_FILE);
    match evidence.file(TRAJECTORY_FILE).or_else(|| files.next().map(|(_, bytes)| bytes)) {
        None => page.note("This run has no trajectory."),
        Some(bytes) if bytes.len() > MAX_TRAJECTORY_BYTES => page.note("It is too long to show."),
        Some(bytes) => match trajectory::steps(bytes) {
            Some(steps) => steps.into_iter().for_each(|step| page.add(Block::Step(step))),
            None => {
                let text = String::from_utf8_lossy(bytes);
                page.add(Block::Passage(Passage::new("It is not ATIF", &text).folded()));
            }
        },
    }
    add_listing(page, evidence);
}

pub(crate) fn add_listing(page: &mut Page, files: &Files) {
    let mut table = Table::new(&["File", ">Bytes", "Id, for store cat"]).unsortable();
    for (path, bytes) in files.regular_files().take(MAX_FILES_LISTED) {
        table.row([plain(path), plain(bytes.len()), short(Id::of(bytes))]);
    }
    page.table_or(table, "There are no files.");
}
