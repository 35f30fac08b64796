use benchproof_archive::{Draft, Upload};
use benchproof_objects::{Objects, Source};
use benchproof_rules::Verified;
use benchproof_rules::records::*;

use crate::bench::*;

fn bare<B>(body: B) -> (B, Draft) {
    (body, Draft::default())
}

fn revoke(who: u8, role: Role, since: Option<u64>) -> Revoke {
    Revoke { key: key(who).public(), roles: [role].into(), since, reason: None }
}

#[test]
fn each_kind_needs_its_role() {
    let mut bench = Bench::new();
    let id = bench.submit("t", "patch");
    bench.refuses(VOLUNTEER, bench.grade_of(id, scored("1"), "log"), "needs the role grader");
    bench.refuses(OPERATOR, bench.grade_of(id, scored("1"), "log"), "needs the role grader");
    bench.refuses(GRADER, Bench::task("u", "u", "tests"), "needs the role operator");
    bench.refuses(RECOVERY, bare(Policy::default()), "needs the role operator");
}

#[test]
fn closed_enrolment_and_bans_keep_volunteers_out() {
    let mut bench = Bench::chartered(|charter| charter.open_enrolment = false);
    bench.refuses(VOLUNTEER, Bench::submission("t", "a"), "needs the role volunteer");
    bench.say(OPERATOR, Grant { key: key(VOLUNTEER).public(), roles: [Role::Volunteer].into() });
    let id = bench.submit("t", "a");
    bench.review(id, Decision::Cheating);
    bench.refuses(VOLUNTEER, Bench::submission("t", "b"), "is banned");
}

#[test]
fn a_record_is_for_one_log_unless_it_is_an_unclaimed_submission() {
    let mut bench = Bench::new();
    let mut push =
        |upload: Upload| bench.archive.append(upload, bench.now).map_err(|error| told(&error));
    let elsewhere = Draft::default().sign(&key(OPERATOR), "example.org/other", Policy::default());
    assert!(push(elsewhere.unwrap()).unwrap_err().contains("meant for the log"));

    let mut objects = Objects::new();
    let entry = Verified::sign(&key(OPERATOR), None, Policy::default(), &mut objects).unwrap();
    let refused = push(Upload { entry, objects, withheld: Objects::new() });
    assert!(refused.unwrap_err().contains("does not name the log"));

    let (submission, Draft { mut objects, withheld }) = Bench::submission("t", "patch");
    let entry = Verified::sign(&key(VOLUNTEER), None, submission, &mut objects).unwrap();
    assert!(push(Upload { entry, objects, withheld }).unwrap().new);
}

#[test]
fn unknown_rules_kinds_and_versions_ask_for_an_upgrade() {
    let mut bench = Bench::new();
    bench.refuses(OPERATOR, bare(Rules { rules: 3 }), "upgrade benchproof");
    bench.refuses(OPERATOR, bare(Rules { rules: 1 }), "can only rise");
    for node in [r#"{"kind":"vote","version":1}"#, r#"{"kind":"grade","version":3}"#] {
        let outline = benchproof_objects::outline(node.as_bytes()).unwrap();
        assert!(Record::decode(&outline).unwrap_err().to_string().contains("upgrade benchproof"));
    }
}

#[test]
fn an_unknown_statement_is_drift_unless_the_run_admits_it() {
    let mut bench = Bench::new();
    let (mut submission, draft) = Bench::submission("edited", "patch");
    submission.task = label("t");
    bench.refuses(VOLUNTEER, (submission.clone(), draft.clone()), "drift");
    submission.drifted = true;
    let id = SubmissionId::new(bench.append(VOLUNTEER, (submission, draft)).unwrap().id);
    assert_eq!(bench.standing(id), "not_comparable");
}

#[test]
fn a_task_that_cannot_be_replayed_is_stored_and_takes_no_submission() {
    let mut bench = Bench::new();
    let (mut task, draft) = Bench::task("u", "u", "tests");
    task.replay = Replay::Refused { reason: "it has several steps".into() };
    bench.append(OPERATOR, (task, draft)).unwrap();
    bench.refuses(VOLUNTEER, Bench::submission("u", "patch"), "several steps");
}

#[test]
fn a_grade_needs_a_submission_and_a_reward_in_range() {
    let mut bench = Bench::new();
    let id = bench.submit("t", "patch");
    bench.refuses(GRADER, bench.grade_of(id, scored("3/2"), "log"), "from 0 to 1");

    let (mut grade, mut draft) = bench.grade_of(id, scored("1"), "log");
    let other =
        Derivation { artifacts: grade.output, ..draft.objects.node(grade.derivation).unwrap() };
    grade.derivation = draft.objects.put_node(&other).unwrap();
    bench.refuses(GRADER, (grade, draft), "is not the derivation");
}

#[test]
fn a_revocation_reaches_back_only_as_far_as_it_says() {
    let mut bench = Bench::new();
    let early = bench.sample("t", "1");
    let since = bench.ledger().size();
    let late = bench.sample("t", "1");
    bench.say(OPERATOR, revoke(GRADER, Role::Grader, Some(since)));
    assert_eq!([bench.standing(early), bench.standing(late)], ["1", "waiting"]);
    bench.refuses(GRADER, bench.grade_of(late, scored("1"), "log"), "needs the role");
}

#[test]
fn the_recovery_key_undoes_what_a_thief_did_with_the_operators() {
    let mut bench = Bench::new();
    let id = bench.sample("t", "1");
    let stolen = bench.ledger().size();
    bench.say(OPERATOR, revoke(GRADER, Role::Grader, Some(1)));
    bench.say(OPERATOR, Grant { key: key(9).public(), roles: [Role::Operator].into() });
    bench.add_task("t", "rewritten", "tests");
    bench.refuses(OPERATOR, bare(revoke(RECOVERY, Role::Operator, None)), "recovery key");
    assert_eq!(bench.standing(id), "retired");

    bench.say(RECOVERY, revoke(OPERATOR, Role::Operator, Some(stolen)));
    assert_eq!(bench.standing(id), "1");
    assert!(bench.ledger().holds(key(GRADER).public(), Role::Grader));
    assert!(!bench.ledger().holds(key(9).public(), Role::Operator));
}

#[test]
fn a_board_must_follow_from_the_log() {
    let mut bench = Bench::new();
    bench.sample("t", "1");
    let mut flattering = bench.archive.leaderboard(&Policy::default());
    bench.sample("t", "0");
    let honest = bench.archive.leaderboard(&Policy::default());
    (flattering.log_size, flattering.log_root) = (honest.log_size, honest.log_root);
    let mut draft = Draft::default();
    let leaderboard = draft.objects.put_node(&flattering).unwrap();
    bench.refuses(OPERATOR, (Board { leaderboard }, draft), "gives the board");

    let signed = bench.archive.sign_board(&key(OPERATOR), bench.now).unwrap();
    assert_eq!(bench.archive.sign_board(&key(OPERATOR), bench.now).unwrap(), signed);
    assert_eq!(bench.ledger().size(), honest.log_size + 1);
    assert_eq!(bench.archive.store().node(signed).unwrap(), honest);
}
