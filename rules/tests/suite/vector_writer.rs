//! Writes a test's log as a test vector, in the form that docs/format.md gives.

use std::collections::BTreeSet;
use std::path::Path;

use benchproof_archive::{Archive, Upload};
use benchproof_objects::{AnyLink, Id, Layered, Objects, Source, closure};
use benchproof_rules::records::{Policy, Volunteers};
use benchproof_rules::{Attested, Ledger};
use serde_json::json;

/// Longer logs add size, and no rule.
const MAX_ENTRIES: u64 = 80;

/// `refused` has the log's size and the time of each upload.
pub(super) fn write(folder: &Path, archive: &Archive, refused: &[(u64, u64, Upload)]) {
    let log = archive.log();
    if log.size() > MAX_ENTRIES {
        return;
    }
    let (mut ledger, roots) = (Ledger::new(log.origin()), |size| log.root_at(size));
    let (mut nodes, mut offers) = (BTreeSet::new(), Vec::new());
    let mut offer = |entry: &Attested, time: u64, brought: &Objects| {
        let objects = Layered(brought, archive.store());
        for id in closure(&objects, [AnyLink::Node(entry.id)]).unwrap().nodes {
            nodes.insert(String::from_utf8(objects.get(id).unwrap().into()).unwrap());
        }
        let refusal = ledger.admit(entry, time, &objects, &roots).err().map(|it| it.to_string());
        let board = |policy: Policy| Objects::new().put_node(&ledger.leaderboard(&policy, &roots));
        let open = Policy { volunteers: Volunteers::Anyone, ..ledger.policy() };
        let boards =
            refusal.is_none().then(|| [ledger.policy(), open].map(|it| board(it).unwrap().id()));
        offers.push(json!({
            "record": entry.id, "attestation": entry.attestation, "time": time,
            "refused": refusal, "boards": boards,
        }));
    };
    for (index, leaf) in (0..).zip(log.leaves().iter()) {
        offer(&archive.entry(index).unwrap(), leaf.time, &Objects::new());
        for (_, time, upload) in refused.iter().filter(|(size, ..)| *size == index + 1) {
            offer(&upload.entry, leaf.time.max(*time), &upload.objects);
        }
    }
    let name = std::thread::current().name().unwrap_or("a log").to_owned();
    let line = json!({"name": name, "origin": log.origin(), "nodes": nodes, "offers": offers});
    let file = format!("{name}-{}.jsonl", Id::of(&roots(log.size())).short());
    std::fs::write(folder.join(file), format!("{line}\n")).unwrap();
}
