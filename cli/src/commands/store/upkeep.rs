use benchproof_store::{Stats, Store};
use indicatif::DecimalBytes;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::table::Table;
use crate::ui::count;

#[derive(Serialize)]
struct Areas {
    #[serde(flatten)]
    public: Stats,
    withheld: Stats,
    pins: usize,
}

#[derive(Serialize)]
struct Packed {
    bytes_before: u64,
    bytes_after: u64,
}

#[derive(Serialize)]
struct Collected {
    objects: u64,
    bytes: u64,
    dry_run: bool,
}

pub(super) fn stats(context: &Context) -> Result {
    let store = context.store()?;
    let (public, withheld) = (store.stats()?, store.withheld().stats()?);
    let json = Areas { public, withheld, pins: store.pins()?.len() };
    context.ui.result(&json, || {
        let mut table =
            Table::new(&["area", ">objects", ">content", ">packs", ">packed", ">index"]);
        for (area, it) in [("public", public), ("withheld", withheld)] {
            let [content, packed, index] = [it.object_bytes, it.pack_bytes, it.index_bytes]
                .map(|n| DecimalBytes(n).to_string());
            table.row([
                area.into(),
                it.objects.to_string(),
                content,
                it.packs.to_string(),
                packed,
                index,
            ]);
        }
        table
    })
}

fn bytes_on_disk(store: &Store) -> Result<u64> {
    let areas = [store.stats()?, store.withheld().stats()?];
    Ok(areas.iter().map(|area| area.pack_bytes + area.index_bytes).sum())
}

pub(super) fn pack(context: &Context, all: bool) -> Result {
    let store = context.store()?;
    let before = bytes_on_disk(&store)?;
    store.pack(all)?;
    let after = bytes_on_disk(&store)?;
    context.ui.result(&Packed { bytes_before: before, bytes_after: after }, || {
        format!("Packed {} into {}", DecimalBytes(before), DecimalBytes(after))
    })
}

pub(super) fn gc(context: &Context, dry_run: bool) -> Result {
    let (store, mut archive) = (context.store()?, context.archive()?);
    if !dry_run {
        // In case a `remove` was cut short.
        archive.erase_removed()?;
    }
    let dead = store.gc(|| Ok::<_, Failure>(archive.roots()?), dry_run)?;
    let json = Collected { objects: dead.objects, bytes: dead.bytes, dry_run };
    context.ui.result(&json, || {
        let verb = if dry_run { "Would delete" } else { "Deleted" };
        format!("{verb} {} of {}", count(dead.objects, "object"), DecimalBytes(dead.bytes))
    })
}
