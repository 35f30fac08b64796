//! An audit says what it could not see.

use std::collections::BTreeSet;

use benchproof_archive::publish::{LockedFolder, Publication};
use benchproof_archive::{Draft, Log};
use benchproof_objects::{AnyLink, Id, Link, Objects, closure};
use benchproof_rules::records::Reveal;
use benchproof_store::Store;
use benchproof_verifier::ReplayJob;

use crate::publishing::published_objects;
use crate::records::{self, operator};
use crate::world::{World, assert_fails, passed};

#[test]
fn each_submission_that_lost_a_blob_is_listed() {
    let mut world = World::new();
    world.trial("clean", true);
    let hit = [world.trial("secret", true), world.trial("secret", true)].map(|t| t.submission);
    world.publish();
    passed(world.remembering().run(world.path("public")).unwrap());
    let rows = world.archive.leaderboard(&Default::default()).rows;
    world.remove("secret");
    world.publish();

    assert!(!published_objects(&world).contains(&Id::of(b"secret")));
    assert_eq!(world.archive.leaderboard(&Default::default()).rows, rows);
    for incremental in [true, false] {
        let audit = world.remembering().incremental(incremental).rescore(true);
        let report = passed(audit.run(world.path("public")).unwrap());
        assert_eq!(report.unseen.removed, hit);
        assert_eq!(report.checked.rescored, 3);
    }

    // Every passing run has this reward file.
    world.remove("1");
    world.publish();
    let report = passed(world.auditor().rescore(true).run(world.path("public")).unwrap());
    assert_eq!((report.unseen.removed.len(), report.unseen.not_rescored), (3, 3));
}

#[test]
fn a_copy_that_keeps_a_removed_blob_fails() {
    let mut world = World::new();
    world.trial("secret", true);
    world.publish();
    world.remove("secret");
    Publication::new(world.archive.log(), world.archive.store(), &BTreeSet::new())
        .write_to(&LockedFolder::create(world.path("public")).unwrap())
        .unwrap();
    assert_fails(&world.audit("public"), "is still in the copy");
}

#[test]
fn a_withheld_reward_is_the_graders_word_until_the_reveal() {
    let mut world = World::with_task(records::task("parser", true));
    world.trial("hidden patch", true);
    world.publish();
    let rescored = |world: &World| {
        passed(
            world.remembering().incremental(true).rescore(true).run(world.path("public")).unwrap(),
        )
    };
    let report = rescored(&world);
    assert_eq!((report.unseen.withheld, report.unseen.not_rescored), (1, 1));
    for secret in ["hidden patch", "I wrote hidden patch", "# The tests of parser\n"] {
        assert!(!published_objects(&world).contains(&Id::of(secret.as_bytes())));
    }

    let store = world.archive.store();
    let records = world.archive.ledger().entries().iter().map(|entry| AnyLink::Node(entry.id));
    let commitments = closure(store, records).unwrap().withheld;
    let opened = closure(store.withheld(), commitments.iter().copied().map(AnyLink::Node)).unwrap();
    let mut draft = Draft::default();
    draft.objects.copy(store.withheld(), opened.ids()).unwrap();
    let openings = commitments.into_iter().map(Link::new).collect();
    world.log_with(&operator(), (Reveal { openings }, draft));
    world.publish();
    let report = rescored(&world);
    assert_eq!((report.unseen.withheld, report.checked.rescored), (0, 1));
}

#[test]
fn only_a_store_that_was_copied_without_blobs_may_lack_them() {
    let mut world = World::new();
    world.trial("patch", true);
    let (log, source) = (world.archive.log(), world.archive.store());
    let records = world.archive.ledger().entries().iter().map(|entry| AnyLink::Node(entry.id));
    let envelopes = log.leaves().iter().map(|leaf| leaf.attestation);
    let mut objects = Objects::new();
    objects
        .copy(source, closure(source, records).unwrap().nodes.into_iter().chain(envelopes))
        .unwrap();
    let clone = Store::create(world.path("clone")).unwrap();
    clone.put(&objects).unwrap();
    Log::create_copy(
        world.path("clone/log"),
        log.verifier_key(),
        &Vec::from_iter(log.leaves().iter().copied()),
        log.checkpoint(),
    )
    .unwrap();
    assert_fails(&world.audit("clone"), "is missing");

    clone.set_promisor(Some("elsewhere")).unwrap();
    let report = passed(world.auditor().rescore(true).run(world.path("clone")).unwrap());
    assert_eq!(report.board, world.audit("store").board);
    let unseen = report.unseen;
    assert_eq!((unseen.entries_without_blobs, unseen.tasks, unseen.not_rescored), (3, 1, 1));
}

#[test]
fn a_grade_that_cannot_be_replayed_is_named_with_the_reason() {
    let mut world = World::new();
    let grade = world.trial("patch", true).grade;
    let mut run = |_: &ReplayJob<'_>| Err("no such image".to_owned());
    let report = world.auditor().replay(5, b"", &mut run).run(world.path("store")).unwrap();
    let missed = &passed(report).unseen.not_replayed[0];
    assert_eq!((missed.grade, missed.reason.as_str()), (grade, "no such image"));
}
