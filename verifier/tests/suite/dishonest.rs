//! Logs that are whole and properly signed by their operator, and still wrong.

use benchproof_archive::Draft;
use benchproof_archive::publish::LockedFolder;
use benchproof_objects::{Id, Objects, Source};
use benchproof_rules::records::{
    Board, Cause, Decision, Fault, Grade, Outcome, Policy, Review, ReviewedId, Score, SubmissionId,
};
use benchproof_signer::{SecretKey, attest};
use benchproof_verifier::ReplayJob;

use crate::records::{self, grader, operator};
use crate::world::{World, assert_fails, passed, volunteer};

#[test]
fn a_grade_by_a_key_without_the_role() {
    let mut world = World::new();
    let submission = world.task.submission("model", "patch", "");
    let grade = world.task.grade(submission.0.artifacts, true);
    world.log_with(&volunteer(), submission);
    world.force(&volunteer(), grade);
    for target in ["public", "store"] {
        assert_fails(&world.audit(target), "entry 5 does not hold");
        assert_fails(&world.audit(target), "grader");
    }
}

#[test]
fn a_board_that_leaves_a_logged_grade_out() {
    let mut world = World::new();
    world.trial("good", true);
    let flattering = world.archive.leaderboard(&Policy::default());
    world.trial("bad", false);
    let mut board = world.archive.leaderboard(&Policy::default());
    board.rows = flattering.rows;
    let mut draft = Draft::default();
    let leaderboard = draft.objects.put_node(&board).unwrap();
    world.force(&operator(), (Board { leaderboard }, draft));
    assert_fails(&world.audit("public"), "entry 8 does not hold");
    assert_fails(&world.audit("public"), "board");
}

#[test]
fn a_record_in_the_name_of_a_key_that_did_not_sign_it() {
    let world = World::new();
    let upload = Draft::default().sign(&operator(), records::ORIGIN, Policy::default()).unwrap();
    let mut objects = upload.objects.clone();
    let record = objects.get(upload.entry.id).unwrap();
    let envelope = objects.put_blob(attest(&volunteer(), "policy", &record).unwrap());
    world.archive.store().put(&objects).unwrap();
    world.force_leaf(envelope.id());
    assert_fails(&world.audit("public"), "the signature is not a valid one");
}

#[test]
fn a_record_that_enters_twice() {
    let mut world = World::new();
    world.trial("patch", true);
    world.force_leaf(world.archive.log().leaves()[4].attestation);
    assert_fails(&world.audit("public"), "entry 6 does not hold");
}

#[test]
fn a_blob_that_is_left_out_with_no_remove_entry() {
    let mut world = World::new();
    world.trial("embarrassing", true);
    let left_out = [Id::of(b"embarrassing")].into();
    benchproof_archive::publish::Publication::new(
        world.archive.log(),
        world.archive.store(),
        &left_out,
    )
    .write_to(&LockedFolder::create(world.path("public")).unwrap())
    .unwrap();
    assert_fails(&world.audit("public"), &format!("object {} is missing", Id::of(b"embarrassing")));
}

#[test]
fn a_task_whose_files_are_not_its_statement() {
    let (mut edited, other) = (records::task("parser", false), records::task("lexer", false));
    edited.task.files = other.task.files;
    edited.draft.objects.merge(other.draft.objects);
    assert_fails(&World::with_task(edited).audit("store"), "the statement of the task parser");
}

#[test]
fn a_wrong_reward_is_caught_by_rescoring_until_it_is_voided() {
    let mut world = World::new();
    world.trial("honest", false);
    let submission = world.task.submission("model", "fails", "");
    let (mut grade, draft) = world.task.grade(submission.0.artifacts, false);
    grade.outcome = world.task.grade(submission.0.artifacts, true).0.outcome;
    world.log_with(&volunteer(), submission);
    let target = world.log_with(&grader(), (grade, draft));
    let rescored = |world: &World| world.auditor().rescore(true).run(world.path("store")).unwrap();

    passed(world.audit("store"));
    assert_fails(&rescored(&world), &format!("grade {target} states reward 1"));
    assert_eq!(rescored(&world).checked.rescored, 1);

    let mut objects = Objects::new();
    let review = Review {
        target: ReviewedId::new(target),
        decision: Decision::Void,
        reason: objects.put_blob("wrong"),
    };
    world.log_with(&operator(), (review, Draft { objects, ..Draft::default() }));
    passed(rescored(&world));
}

#[test]
fn a_zero_cannot_be_blamed_on_a_patch_whose_reports_pass() {
    let mut world = World::new();
    let submission = world.task.submission("model", "passes", "");
    let (mut grade, mut draft) = world.task.grade(submission.0.artifacts, true);
    grade.outcome =
        Outcome::Scored(Score { reward: 0.into(), cause: Some(Cause::BrokeTests), counts: None });
    world.log_with(&volunteer(), submission);
    let no_reports = draft.objects.put_files(&records::files(&[])).unwrap().into();
    world.log_with(&grader(), (Grade { output: no_reports, ..grade.clone() }, draft.clone()));
    passed(world.auditor().rescore(true).run(world.path("store")).unwrap());

    world.log_with(&grader(), (grade, draft));
    let report = world.auditor().rescore(true).run(world.path("store")).unwrap();
    assert_fails(&report, "its reports give reward 1");
}

#[test]
fn forged_reports_are_caught_by_replay_and_stay_off_a_board_of_two_graders() {
    let mut world = World::new();
    let forged = world.trial("fails", true);
    let artifacts =
        world.archive.ledger().submission(SubmissionId::new(forged.submission)).unwrap().artifacts;
    let truth = world.task.grade(artifacts, false);
    passed(world.auditor().rescore(true).run(world.path("store")).unwrap());

    for outcome in [truth.0.outcome.clone(), Outcome::Error(Fault::NoReward)] {
        let mut run = |_: &ReplayJob<'_>| Ok(outcome.clone());
        let report = world.auditor().replay(1, b"seed", &mut run).run(world.path("store")).unwrap();
        assert_fails(&report, &format!("grade {} states reward 1", forged.grade));
    }

    let second = SecretKey::from_seed(&[9; 32]);
    world.log(&operator(), records::grading_role(&second));
    world.log_with(&second, truth);
    let row = &world.archive.leaderboard(&Policy { graders: 2, ..Policy::default() }).rows[0];
    assert_eq!((row.samples, row.left_out.disputed), (0, 1));
}

#[test]
fn the_seed_alone_decides_which_grades_are_replayed() {
    let mut world = World::new();
    (0..8).for_each(|number| _ = world.trial(&format!("patch {number}"), true));
    let picked = |seed: u8, count| {
        let mut picked = Vec::new();
        let mut run = |job: &ReplayJob<'_>| {
            picked.push(job.id);
            Ok(job.grade.outcome.clone())
        };
        let report = world.auditor().replay(count, &[seed], &mut run).run(world.path("store"));
        assert_eq!(passed(report.unwrap()).checked.replayed, picked.len() as u64);
        picked
    };
    assert_eq!(picked(0, 3), picked(0, 100)[..3]);
    assert_eq!(picked(0, 100).len(), 8);
    assert!((1..4).any(|seed| picked(seed, 8) != picked(0, 8)));
}
