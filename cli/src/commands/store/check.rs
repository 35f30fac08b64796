use std::collections::BTreeSet;

use benchproof_archive::mirror::{Location, MirroredObjects, Upstream};
use benchproof_archive::{Archive, Log};
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_objects::{Id, Objects, Source};
use benchproof_store::Store;
use serde_json::json;

use crate::context::Context;
use crate::failure::{About, Exit, Failure, Result};
use crate::ui::count;

const MOST_LISTED: usize = 20;

fn open_log(store: &Store) -> Result<Log> {
    Log::open(store.root().join(LOG_FOLDER)).map_err(|error| match Failure::from(error) {
        failure if failure.exit == Exit::BadInput => Failure::check(failure.message),
        failure => failure,
    })
}

fn listed(what: &str, ids: &BTreeSet<Id>) -> String {
    let lines = ids.iter().take(MOST_LISTED).map(|id| format!("{what}: {id}\n"));
    let more = ids.len().saturating_sub(MOST_LISTED);
    lines.chain((more > 0).then(|| format!("and {more} more, which --json lists\n"))).collect()
}

pub(super) fn check(context: &Context) -> Result {
    let store = context.local_store()?;
    let (roots, log_fault) = match open_log(&store) {
        Ok(log) => (Archive::readable_roots(&log, &[&store]), None),
        Err(failure) if failure.exit == Exit::CheckFailed => (Vec::new(), Some(failure.message)),
        Err(failure) => return Err(failure),
    };
    let check = store.check(roots)?;
    let damaged: Vec<_> =
        check.damaged.iter().map(|it| it.error.to_string()).chain(log_fault).collect();
    let ok = damaged.is_empty() && check.missing.is_empty();
    let json = json!({
        "ok": ok, "packs": check.packs, "objects": check.objects, "damaged": damaged,
        "missing": check.missing, "left_behind": check.left_behind,
    });
    context.ui.result(&json, || {
        let mut text: String = damaged.iter().map(|fault| format!("damaged: {fault}\n")).collect();
        text += &listed("missing", &check.missing);
        if check.left_behind > 0 {
            text += &format!("{} not fetched yet\n", count(check.left_behind, "blob"));
        }
        let sound =
            format!("{} in {}: sound", count(check.objects, "object"), count(check.packs, "pack"));
        if ok { text + &sound } else { text }
    })?;
    if ok {
        return Ok(());
    }
    Err(Failure::check(format!("the store {} is damaged", store.root().display()))
        .hint("`benchproof store repair --from MIRROR` mends it, and so does adding the same content again"))
}

pub(super) fn repair(context: &Context, from: Option<Location>) -> Result {
    let store = context.local_store()?;
    let from = match from {
        None => Upstream::of(&store)?.map(|upstream| upstream.location.parse()).transpose()?,
        given => given,
    };
    let backup = match &from {
        Some(Location::Folder(path)) => Store::open(path).ok(),
        _ => None,
    };
    let copy = from.clone().map(|from| MirroredObjects::new(from, &store)).transpose()?;
    let nothing = Objects::new();
    let (public, withheld): (&dyn Source, &dyn Source) = match (&backup, &copy) {
        (Some(backup), _) => (backup, backup.withheld()),
        (None, Some(copy)) => (copy, &nothing),
        (None, None) => (&nothing, &nothing),
    };

    let log = match (open_log(&store), &from) {
        (Err(failure), Some(from)) if failure.exit == Exit::CheckFailed => {
            let leaves = match &backup {
                Some(backup) => open_log(backup)?.leaves().to_vec(),
                None => from.open()?.leaves().about(from)?,
            };
            let restored = Log::restore(store.root().join(LOG_FOLDER), &leaves);
            let log = restored.map_err(|error| Failure::check(Failure::from(error).message));
            context.ui.note("The log's entries are damaged, and are taken from the mirror");
            log.about("the log cannot be mended from that mirror")?
        }
        (log, _) => log?,
    };
    let repair =
        store.repair(Archive::readable_roots(&log, &[&store, public]), public, withheld)?;
    let json = json!({
        "ok": repair.lost.is_empty(), "packs_set_aside": repair.packs_set_aside,
        "restored": repair.restored, "lost": repair.lost,
    });
    context.ui.result(&json, || {
        let (packs, objects) =
            (count(repair.packs_set_aside, "damaged pack"), count(repair.restored, "object"));
        format!("{}Set {packs} aside, and restored {objects}", listed("lost", &repair.lost))
    })?;
    if repair.lost.is_empty() {
        return Ok(());
    }
    Err(Failure::check(format!("{} could not be restored", count(repair.lost.len(), "object")))
        .hint("try another --from; pinned and withheld content is only in backups of the store"))
}
