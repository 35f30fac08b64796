//! Checking a copy, and naming what it lacks.

use std::collections::{BTreeSet, HashSet};

use benchproof_archive::{Archive, ArchiveError, repair, shelves_in};
use benchproof_images::Digest;
use benchproof_objects::{AnyLink, Id, Objects, Source, outline};
use benchproof_rules::records::Kind;
use benchproof_store::Store;

use super::{Checked, Result};

/// An object that the log or a pin leads to, and that is not there.
#[derive(Debug, serde::Serialize)]
pub struct Lost {
    pub id: Id,
    pub withheld: bool,
    /// The first entry that leads to it. `None` if only a pin does.
    pub entry: Option<u64>,
    pub kind: Option<Kind>,
}

/// Erases what the log has removed, and then reads every byte and follows every link.
/// `lost_images` could not be copied, but it may have them from elsewhere.
pub(super) fn check(
    store: Store,
    gateway_key: bool,
    mut lost_images: Vec<Digest>,
) -> Result<Checked> {
    for shelf in shelves_in(store.root()) {
        let there = shelf.images().map_err(ArchiveError::from)?;
        lost_images.retain(|image| !there.contains(image));
    }
    let (mut check, _) = repair::check(&store)?;
    if !check.damaged.is_empty() {
        // Copying has made up for these packs as far as it could. They would stop the erasing.
        store.repair(Vec::new(), &Objects::new(), &Objects::new())?;
        (check, _) = repair::check(&store)?;
    }
    let archive = Archive::over(store)?;
    archive.erase_removed()?;
    check.missing.retain(|id| !archive.store().is_removed(*id));
    let lost = name(&archive, check.missing);
    let (log_size, objects) = (archive.log().size(), check.objects);
    let ok = lost.is_empty() && lost_images.is_empty();
    Ok(Checked { ok, log_size, objects, gateway_key, lost, lost_images })
}

fn name(archive: &Archive, mut missing: BTreeSet<Id>) -> Vec<Lost> {
    let (store, mut lost, mut seen) = (archive.store(), Vec::new(), HashSet::new());
    for (index, entry) in (0..).zip(archive.ledger().entries().iter()) {
        let mut waiting = vec![(false, AnyLink::Node(entry.id))];
        while let Some((withheld, link)) = waiting.pop().filter(|_| !missing.is_empty()) {
            let (id, withheld) = (link.id(), withheld || matches!(link, AnyLink::Withheld(_)));
            if missing.remove(&id) {
                lost.push(Lost { id, withheld, entry: Some(index), kind: Some(entry.kind) });
            } else if !matches!(link, AnyLink::Blob(_)) && seen.insert((withheld, id)) {
                let bytes = if withheld { store.withheld().get(id) } else { store.get(id) };
                let links = bytes.ok().and_then(|bytes| outline(&bytes).ok().map(|it| it.links));
                waiting.extend(links.into_iter().flatten().map(|link| (withheld, link)));
            }
        }
    }
    let pinned =
        missing.into_iter().map(|id| Lost { id, withheld: false, entry: None, kind: None });
    lost.into_iter().chain(pinned).collect()
}
