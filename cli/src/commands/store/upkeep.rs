use benchproof_archive::shelves_in;
use benchproof_grader::unpinned_images;
use benchproof_store::{Stats, Store};
use indicatif::DecimalBytes;
use serde::Serialize;

use crate::context::Context;
use crate::depot::reclaim;
use crate::failure::{Failure, Result};
use crate::table::Table;
use crate::ui::count;

#[derive(Serialize)]
struct Areas {
    #[serde(flatten)]
    public: Stats,
    withheld: Stats,
    pins: usize,
    shared_images: benchproof_images::Stats,
    private_images: benchproof_images::Stats,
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
    let store = context.own_store()?;
    let (public, withheld) = (store.stats()?, store.withheld().stats()?);
    let [shared_images, private_images] = image_stats(&store)?;
    let json = Areas { public, withheld, pins: store.pins()?.len(), shared_images, private_images };
    context.ui.result(&json, || {
        let mut table =
            Table::new(&["area", ">objects", ">content", ">packs", ">packed", ">index"]);
        let areas = [("public", public), ("withheld", withheld)].map(|(area, it)| {
            (
                area.to_owned(),
                [it.objects, it.packs],
                [it.object_bytes, it.pack_bytes, it.index_bytes],
            )
        });
        let shelves = [("shared image", shared_images), ("private image", private_images)];
        let shelves = shelves.into_iter().filter(|(_, it)| it.images > 0).map(|(what, it)| {
            (count(it.images, what), [it.objects, it.packs], [it.layer_bytes, it.pack_bytes, 0])
        });
        for (name, counts, sizes) in areas.into_iter().chain(shelves) {
            let [objects, packs] = counts.map(|it| it.to_string());
            let [content, packed, index] = sizes.map(|it| DecimalBytes(it).to_string());
            table.row([name, objects, content, packs, packed, index]);
        }
        table
    })
}

fn image_stats(store: &Store) -> Result<[benchproof_images::Stats; 2]> {
    let [shared, private] = shelves_in(store.root());
    Ok([shared.stats()?, private.stats()?])
}

fn bytes_on_disk(store: &Store) -> Result<u64> {
    let areas = [store.stats()?, store.withheld().stats()?];
    Ok(areas
        .iter()
        .map(|area| area.pack_bytes + area.index_bytes)
        .chain(image_stats(store)?.map(|it| it.pack_bytes))
        .sum())
}

pub(super) fn pack(context: &Context, all: bool) -> Result {
    let store = context.own_store()?;
    let before = bytes_on_disk(&store)?;
    store.pack(all)?;
    shelves_in(store.root()).iter().try_for_each(|shelf| shelf.remove(&[], true))?;
    let after = bytes_on_disk(&store)?;
    context.ui.result(&Packed { bytes_before: before, bytes_after: after }, || {
        format!("Packed {} into {}", DecimalBytes(before), DecimalBytes(after))
    })
}

pub(super) fn gc(context: &Context, dry_run: bool, all_images: bool) -> Result {
    let (store, mut archive) = (context.own_store()?, context.archive()?);
    if !dry_run {
        // In case a `remove` was cut short.
        archive.erase_removed()?;
        let [_, private] = archive.shelves();
        private.remove(&unpinned_images(&archive)?, false)?;
        reclaim(all_images)?.iter().for_each(|what| context.ui.note(format!("Removed {what}")));
    }
    let dead = store.gc(|| Ok::<_, Failure>(archive.roots()?), dry_run)?;
    let json = Collected { objects: dead.objects, bytes: dead.bytes, dry_run };
    context.ui.result(&json, || {
        let verb = if dry_run { "Would delete" } else { "Deleted" };
        format!("{verb} {} of {}", count(dead.objects, "object"), DecimalBytes(dead.bytes))
    })
}
