use std::collections::BTreeSet;

use benchproof_archive::mirror::Location;
use benchproof_archive::{repair, shelves_in};
use benchproof_objects::Id;
use benchproof_store::Repair;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result, with_causes};
use crate::ui::count;

const MOST_LISTED: usize = 20;

#[derive(Serialize)]
struct Checked<'a> {
    ok: bool,
    packs: u64,
    objects: u64,
    damaged: &'a [String],
    missing: &'a BTreeSet<Id>,
    left_behind: u64,
}

#[derive(Serialize)]
struct Repaired<'a> {
    ok: bool,
    packs_set_aside: u64,
    restored: u64,
    lost: &'a BTreeSet<Id>,
}

fn listed(what: &str, ids: &BTreeSet<Id>) -> String {
    let lines = ids.iter().take(MOST_LISTED).map(|id| format!("{what}: {id}\n"));
    let more = ids.len().saturating_sub(MOST_LISTED);
    lines.chain((more > 0).then(|| format!("and {more} more, which --json lists\n"))).collect()
}

pub(super) fn check(context: &Context) -> Result {
    let store = context.local_store()?;
    let (check, log_damage) = repair::check(&store)?;
    let mut damaged: Vec<_> = check.damaged.iter().map(|it| it.error.to_string()).collect();
    damaged.extend(log_damage.map(|error| with_causes(&error)));
    for shelf in shelves_in(store.root()) {
        damaged.extend(
            shelf
                .check()?
                .iter()
                .map(|(image, it)| format!("the image {image}: {}", with_causes(it))),
        );
    }
    let ok = damaged.is_empty() && check.missing.is_empty();
    let (packs, objects, left_behind) = (check.packs, check.objects, check.left_behind);
    let json =
        Checked { ok, packs, objects, damaged: &damaged, missing: &check.missing, left_behind };
    context.ui.result(&json, || {
        let mut text: String = damaged.iter().map(|fault| format!("damaged: {fault}\n")).collect();
        text += &listed("missing", &check.missing);
        if left_behind > 0 {
            text += &format!("{} not fetched yet\n", count(left_behind, "blob"));
        }
        let sound = format!("{} in {}: sound", count(objects, "object"), count(packs, "pack"));
        if ok { text + &sound } else { text }
    })?;
    if ok {
        return Ok(());
    }
    Err(Failure::check(format!("the store {} is damaged", store.root().display()))
        .hint("`benchproof store repair --from MIRROR` mends it, and so does adding the same public content again"))
}

pub(super) fn repair(context: &Context, from: Option<Location>) -> Result {
    let note = || context.ui.note("The log's entries are damaged, and are taken from the mirror");
    let store = context.local_store()?;
    let Repair { packs_set_aside, restored, lost, .. } = repair::repair(&store, from, note)?;
    for shelf in shelves_in(store.root()) {
        for image in shelf.drop_damaged()? {
            context.ui.warn(format!("the image {image} was damaged, and is deleted; `task add` or `image share` stores it again"));
        }
    }
    context.ui.result(
        &Repaired { ok: lost.is_empty(), packs_set_aside, restored, lost: &lost },
        || {
            let (packs, objects) =
                (count(packs_set_aside, "damaged pack"), count(restored, "object"));
            format!("{}Set {packs} aside, and restored {objects}", listed("lost", &lost))
        },
    )?;
    if lost.is_empty() {
        return Ok(());
    }
    Err(Failure::check(format!("{} could not be restored", count(lost.len(), "object")))
        .hint("try another --from; pinned and withheld content is only in backups of the store"))
}
