use std::fs;

use benchproof_archive::{ArchiveError, export};
use benchproof_objects::{Bundle, Id};
use benchproof_verifier::Report;

use crate::world::{World, assert_fails, passed};

fn export(world: &World, id: Id) -> Bundle {
    export::bundle(&world.archive, world.archive.store(), id).unwrap()
}

fn audit(world: &World, bundle: &Bundle) -> Report {
    let path = world.path("result.bundle");
    fs::write(&path, bundle.to_bytes().unwrap()).unwrap();
    world.remembering().rescore(true).run(path).unwrap()
}

#[test]
fn one_file_proves_one_result() {
    let mut world = World::new();
    world.trial("another", false);
    let trial = world.trial("patch", true);
    let bundle = export(&world, trial.submission);
    assert_eq!(export(&world, trial.grade), bundle);
    assert!(bundle.objects.iter().all(|(id, _)| id != Id::of(b"another")));

    let report = passed(audit(&world, &bundle));
    let result = report.result.unwrap();
    assert_eq!((result.submission, result.grades[0].id), (trial.submission, trial.grade));
    assert_eq!((report.checked.entries, report.checked.rescored), (5, 1));
    assert_fails(&audit(&World::new(), &bundle), "not signed by");
}

#[test]
fn no_record_and_no_receipt_can_be_left_out() {
    let mut world = World::new();
    let trial = world.trial("patch", true);
    let whole = export(&world, trial.grade);
    for left_out in 0..whole.roots.len() {
        let mut bundle = whole.clone();
        bundle.roots.remove(left_out);
        assert!(!audit(&world, &bundle).ok(), "record {left_out}");
    }
    let bare = Bundle { attachments: Default::default(), ..whole };
    assert_fails(&audit(&world, &bare), "lacks the receipts");
}

#[test]
fn one_submission_cannot_borrow_the_grade_of_another() {
    let mut world = World::new();
    let (bad, good) = (world.trial("bad", false), world.trial("good", true));
    let (mut bundle, donor) = (export(&world, bad.grade), export(&world, good.grade));
    *bundle.roots.last_mut().unwrap() = *donor.roots.last().unwrap();
    bundle.objects.merge(donor.objects);
    let receipt = format!("receipts/{}.tlog-proof", donor.roots.last().unwrap());
    bundle
        .attachments
        .add_file(&receipt, donor.attachments.file(&receipt).unwrap().clone())
        .unwrap();
    assert_fails(&audit(&world, &bundle), "a grade is not of this submission");
}

#[test]
fn a_bundle_from_another_history_exposes_the_fork() {
    let mut world = World::new();
    let mut other = world.fork();
    let only_there = other.trial("elsewhere", true);
    world.trial("here", true);
    passed(world.remembering().run(world.path("store")).unwrap());
    assert_fails(&audit(&world, &export(&other, only_there.grade)), "two histories");
}

#[test]
fn a_damaged_bundle_is_named() {
    let mut world = World::new();
    let trial = world.trial("patch", true);
    let bytes = export(&world, trial.grade).to_bytes().unwrap();
    fs::write(world.path("cut.bundle"), &bytes[..bytes.len() - 1]).unwrap();
    assert_fails(&world.audit("cut.bundle"), "cut.bundle fails");
}

#[test]
fn only_a_graded_submission_is_a_result() {
    let world = World::new();
    let task = world.archive.ledger().entries()[3].id;
    let refused = export::bundle(&world.archive, world.archive.store(), task);
    assert!(matches!(refused, Err(ArchiveError::NoResult { .. })));
}
