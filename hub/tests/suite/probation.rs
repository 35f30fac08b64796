//! The hub's own policy: for volunteers on probation, and for a log under older rules.

use benchproof_archive::Draft;
use benchproof_archive::hub::wire::Code;
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;
use reqwest::Method;

use crate::bench::*;
use crate::pushing::{push_without, put};
use crate::support::*;

const STRANGER: u8 = 9;

fn vouching(who: u8) -> Grant {
    Grant { key: key(who).public(), roles: [Role::Volunteer].into() }
}

fn with_tasks(count: u8) -> Bench {
    let mut bench = Bench::with_cells(Terms::default());
    for name in (1..count).map(|number| format!("t{number}")) {
        bench.add_task(&name, &name, "tests");
    }
    bench
}

fn claimed(hub: &Hub, who: u8, task: &str) -> ClaimId {
    ClaimId::new(hub.say(who, claim(task)).unwrap().id)
}

fn answer_with(claim: ClaimId, task: &str, log: &str) -> (Submission, Draft) {
    let (mut submission, mut draft) = Bench::answer(claim, task);
    submission.evidence = draft.hold(&one_file(log), false).unwrap();
    (submission, draft)
}

#[test]
fn a_log_under_older_rules_takes_only_its_upgrade_and_revocations() {
    let mut bench = Bench::under(RulesVersion::V1, |_| {});
    let old = Bench::upload("t", "old");
    bench.archive.append(old.clone(), bench.now).unwrap();
    let (hub, new) = (Hub::over(&bench), Bench::upload("t", "new"));
    for refused in [hub.client().push(&new), hub.say(OPERATOR, vouching(VOLUNTEER))] {
        let error = refused.unwrap_err();
        assert_eq!(error.code(), Some(Code::NeedsUpgrade));
        assert!(error.to_string().contains("benchproof upgrade"), "{error}");
    }
    assert!(!hub.client().push(&old).unwrap().new, "a receipt is a read");
    let roles = [Role::Grader].into();
    hub.say(OPERATOR, Revoke { key: key(GRADER).public(), roles, since: None, reason: None })
        .unwrap();

    // On the store, beside the hub.
    bench.say(OPERATOR, Rules { rules: RulesVersion::NEWEST.number() });
    bench.vouch_for(VOLUNTEER);
    assert!(hub.client().push(&new).unwrap().new);
}

#[test]
fn an_unclaimed_run_is_taken_only_from_a_vouched_key() {
    let bench = Bench::new();
    let (hub, upload) = (Hub::over(&bench), signed(STRANGER, Bench::submission("t", "patch")));
    let is_on_probation = || hub.client().volunteer(key(STRANGER).public()).unwrap().probation;
    assert_eq!((code(hub.client().push(&upload)), is_on_probation()), (Code::Forbidden, true));
    hub.say(OPERATOR, vouching(STRANGER)).unwrap();
    assert!(hub.client().push(&upload).unwrap().new && !is_on_probation());
}

#[test]
fn the_rules_bounds_are_a_full_hand_and_each_volunteer_sees_its_own_table() {
    let bench = with_tasks(12);
    let hub = Hub::over(&bench);
    let held = ["t", "t1"].map(|task| claimed(&hub, STRANGER, task));
    assert_eq!(code(hub.say(STRANGER, claim("t2"))), Code::ClaimLimitReached);
    claimed(&hub, 10, "t2");
    assert_eq!(code(hub.say(11, claim("t3"))), Code::ClaimLimitReached);
    let state = |who: u8| {
        let key = serde_json::to_value(key(who).public()).unwrap();
        let path = format!("/v1/cells?volunteer={}", key.as_str().unwrap());
        answer(hub.request(Method::GET, &path)).1["cells"][0]["state"].take()
    };
    assert_eq!([state(11), state(VOLUNTEER)], ["leased", "open"]);

    let (submission, draft) = Bench::submission("t", "hidden patch");
    let hiding = (Submission { claim: Some(held[0]), ..submission }, draft);
    assert_eq!(code(hub.push(STRANGER, hiding)), Code::MustPublish);
}

#[test]
fn their_share_of_the_disk_outlasts_a_restart_and_is_freed_by_vouching() {
    let bench = with_tasks(16);
    let start = || Hub::with(&bench, |it| it.probation_bytes = 400_000);
    let hub = start();
    let [first, second] = [(STRANGER, "t"), (10, "t1")].map(|(who, it)| claimed(&hub, who, it));
    hub.push(STRANGER, answer_with(first, "t", &"one ".repeat(75_000))).unwrap();
    drop(hub);

    let hub = start();
    let too_much = signed(10, answer_with(second, "t1", &"two ".repeat(50_000)));
    let (status, problem) = push_without(&hub, &too_much, &[]);
    assert_eq!((status, problem["code"].as_str()), (503, Some("unavailable")));
    assert_eq!(code(hub.say(11, claim("t2"))), Code::ClaimLimitReached);
    let vouched = claimed(&hub, VOLUNTEER, "t2");
    hub.push(VOLUNTEER, answer_with(vouched, "t2", &"six ".repeat(200_000))).unwrap();

    hub.say(OPERATOR, vouching(STRANGER)).unwrap();
    assert!(hub.client().push(&too_much).unwrap().new);
}

#[test]
fn staged_blobs_count_against_their_share_after_a_restart_too() {
    let bench = with_tasks(16);
    let start = || Hub::with(&bench, |it| it.probation_bytes = 400_000);
    let (hub, log) = (start(), "one ".repeat(80_000));
    let upload = signed(STRANGER, answer_with(claimed(&hub, STRANGER, "t"), "t", &log));
    assert_eq!(push_without(&hub, &upload, &[log.clone().into_bytes()]).0, 202);
    assert_eq!(
        put(&hub, &upload, benchproof_objects::Id::of(log.as_bytes()), log.as_bytes()).0,
        204
    );
    drop(hub);

    let hub = start();
    assert_eq!(code(hub.say(10, claim("t1"))), Code::ClaimLimitReached);
    assert!(hub.client().push(&upload).unwrap().new, "its own blobs are counted once");
}

#[test]
fn fresh_keys_from_many_addresses_share_one_rate_and_leave_vouched_keys_theirs() {
    let bench = with_tasks(1);
    let hub = Hub::with(&bench, |it| (it.rate, it.behind_proxy) = (1.try_into().unwrap(), true));
    let status = |who: u8| {
        let upload = signed(who, (Profile::default(), Draft::default()));
        let bundle = benchproof_objects::Bundle {
            roots: vec![upload.entry.attestation],
            objects: upload.objects,
            ..Default::default()
        };
        let request = hub.request(Method::POST, "/v1/push").body(bundle.to_bytes().unwrap());
        answer(request.header("x-forwarded-for", format!("192.0.2.{who}"))).0
    };
    assert_eq!(status(100), 200);
    assert!((101..200).any(|who| status(who) == 429));
    assert_eq!(status(VOLUNTEER), 200);
}
