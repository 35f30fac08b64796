//! The audit counts nothing as checked that it did not check, and replays that first.

use benchproof_archive::{Draft, export};
use benchproof_objects::{Files, Id};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;
use benchproof_signer::SecretKey;
use benchproof_verifier::{ReplayJob, Report, Warning};

use crate::records::{self, grader, operator};
use crate::world::{World, passed, volunteer};

/// A failing patch, with the grade that `change` makes of its true one.
fn graded_as(world: &mut World, change: impl FnOnce(&mut Grade, &mut Draft)) -> Id {
    let submission = world.task.submission("model", "odd", "I wrote it");
    let (mut grade, mut draft) = world.task.grade(submission.0.artifacts, false);
    let run = world.log_with(&volunteer(), submission);
    let run = world.archive.ledger().submission(SubmissionId::new(run)).unwrap();
    let derivation = world.archive.ledger().runs_of(run).next().unwrap().derivation().unwrap();
    grade.derivation = draft.objects.put_node(&derivation).unwrap();
    change(&mut grade, &mut draft);
    world.log_with(&grader(), (grade, draft))
}

fn scored(reward: u64, cause: Option<Cause>) -> Outcome {
    Outcome::Scored(Score { reward: reward.into(), cause, counts: None })
}

/// Among twenty grades that can be rescored, one is replayed, and gives `again`.
fn replay_one(world: &mut World, seed: u8, again: &Outcome) -> (Id, Report) {
    while world.archive.ledger().submissions().len() < 21 {
        world.trial(&format!("patch {}", world.archive.ledger().size()), true);
    }
    let mut picked = None;
    let mut run = |job: &ReplayJob<'_>| {
        picked = Some(job.id.id());
        Ok(again.clone())
    };
    let report =
        world.auditor().rescore(true).replay(1, &[seed], &mut run).run(world.path("store"));
    (picked.unwrap(), report.unwrap())
}

#[test]
fn a_grade_that_hides_its_reports_on_a_public_task_is_named_and_replayed_first() {
    let mut world = World::under(RulesVersion::V1, records::task("parser", false));
    let forged = graded_as(&mut world, |grade, draft| {
        (grade.outcome, grade.output) = (scored(1, None), draft.hold(&Files::new(), true).unwrap());
    });
    let bundle = export::bundle(&world.archive, world.archive.store(), forged).unwrap();
    std::fs::write(world.path("result.bundle"), bundle.to_bytes().unwrap()).unwrap();
    world.log(&operator(), Rules { rules: 2 });

    let warns = |report: &Report| {
        report
            .warnings
            .iter()
            .any(|it| matches!(it, Warning::WithheldOnPublicTask { grade, .. } if *grade == forged))
    };
    assert!(warns(&passed(world.audit("store"))) && warns(&passed(world.audit("result.bundle"))));
    for seed in 0..5 {
        let (picked, report) = replay_one(&mut world, seed, &scored(0, None));
        assert_eq!((picked, report.ok(), report.unseen.not_rescored), (forged, false, 1));
    }
}

#[test]
fn a_0_that_blames_the_patch_counts_as_checked_only_by_the_same_failure() {
    let mut world = World::new();
    let blamed = graded_as(&mut world, |grade, draft| {
        grade.outcome = scored(0, Some(Cause::BrokeTests));
        grade.output = draft.hold(&Files::new(), false).unwrap();
    });
    for (fault, replayed) in [(Fault::NoReward, 1), (Fault::Timeout, 0)] {
        let (picked, report) = replay_one(&mut world, 0, &Outcome::Error(fault));
        let Report { checked, unseen, .. } = passed(report);
        assert_eq!((picked, checked.rescored, unseen.not_rescored), (blamed, 20, 1));
        assert_eq!((checked.replayed, unseen.not_replayed.len() as u64), (replayed, 1 - replayed));
    }
}

#[test]
fn a_bundle_proves_a_run_that_a_reviewer_vouched_for_after_an_upgrade() {
    let mut world = World::under(RulesVersion::V1, records::task("parser", false));
    let reviewer = SecretKey::from_seed(&[9; 32]);
    world.log(&operator(), Rules { rules: 2 });
    world.log(&operator(), Enrolment { open: false });
    world.log(&operator(), Grant { key: reviewer.public(), roles: [Role::Reviewer].into() });
    world.log(&reviewer, Grant { key: volunteer().public(), roles: [Role::Volunteer].into() });
    let result = world.trial("patch", true);
    let bundle = export::bundle(&world.archive, world.archive.store(), result.grade).unwrap();
    std::fs::write(world.path("result.bundle"), bundle.to_bytes().unwrap()).unwrap();
    assert_eq!(passed(world.audit("result.bundle")).result.unwrap().submission, result.submission);
}
