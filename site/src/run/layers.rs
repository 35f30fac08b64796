//! What a run changed in its containers.

use benchproof_analysis::layers_of;
use benchproof_rules::LoggedSubmission;

use super::evidence::note_absent;
use crate::cache::Cache;
use crate::page::{Block, Page, Table, diff, plain};

/// For a run whose artifacts are public. Returns whether it has any layers.
pub(super) fn add_layers(
    page: &mut Page,
    cache: &Cache<'_>,
    submission: &LoggedSubmission,
) -> bool {
    let Ok(layers) = layers_of(cache.archive, submission) else {
        note_absent(page);
        return true;
    };
    for layer in &layers {
        page.heading(layer.title());
        let mut table = Table::new(&["Path", "Now"]);
        layer.changes.iter().flatten().for_each(|it| table.row([plain(&it.path), plain(&it.what)]));
        layer
            .processes
            .iter()
            .for_each(|command| table.row([plain(command), plain("left running")]));
        if layer.changes.iter().flatten().next().is_some() || !layer.processes.is_empty() {
            page.table(table);
        }
        layer.notes().into_iter().for_each(|note| page.note(note));
        if !layer.diff.is_empty() {
            page.add(Block::Diff(diff::runs(&layer.diff)));
        }
    }
    !layers.is_empty()
}
