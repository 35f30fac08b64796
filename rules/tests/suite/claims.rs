use benchproof_archive::{Archive, Draft, waiting_for};
use benchproof_objects::Id;
use benchproof_rules::records::*;

use crate::bench::*;

const OTHER: u8 = 6;
const GATEWAY: u8 = 7;
const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;

fn bare<B>(body: B) -> (B, Draft) {
    (body, Draft::default())
}

fn start(claim: ClaimId, earlier_starts: u32) -> Start {
    Start { claim, earlier_starts }
}

fn state(bench: &Bench) -> &'static str {
    let cell = bench.ledger().cell(&label("b"), &label("t"), &contestant()).unwrap();
    cell.state(bench.now).name()
}

#[test]
fn a_cell_goes_round_its_states() {
    let mut bench = Bench::with_cells(Terms::default());
    assert_eq!(state(&bench), "open");
    let claim = bench.claim(VOLUNTEER, "t");
    assert_eq!(state(&bench), "leased");
    bench.say(VOLUNTEER, start(claim, 0));
    assert_eq!(state(&bench), "running");
    let id = SubmissionId::new(bench.append(VOLUNTEER, Bench::answer(claim, "t")).unwrap().id);
    bench.now += HOUR;
    assert_eq!(state(&bench), "queued");
    bench.grade(GRADER, id, scored("0"));
    bench.now += 60 * HOUR - 1;
    bench.refuses(OTHER, bare(self::claim("t")), "its state is cooldown");
    bench.now += 1;
    assert_eq!((state(&bench), bench.standing(id).as_str()), ("open", "0"));
}

#[test]
fn an_error_or_an_invalid_run_reopens_the_cell() {
    let mut bench = Bench::with_cells(Terms::default());
    let id = bench.claimed_run(VOLUNTEER, "t", |_| {});
    bench.grade(GRADER, id, Outcome::Error(Fault::NoReward));
    assert_eq!(state(&bench), "open");
    bench.claimed_run(VOLUNTEER, "t", |run| run.ending = Ending::QuotaSpent);
    assert_eq!((state(&bench), bench.row().left_out.abandoned), ("open", 1));
}

#[test]
fn a_claim_that_is_not_started_lapses_and_shows_as_abandoned() {
    let mut bench = Bench::with_cells(Terms::default());
    let first = bench.claim(VOLUNTEER, "t");
    bench.now += 20 * MINUTE - 1;
    bench.refuses(OTHER, bare(claim("t")), "its state is leased");
    bench.now += 1;
    bench.refuses(VOLUNTEER, bare(start(first, 0)), "has lapsed");
    let second = bench.claim(OTHER, "t");
    assert_eq!(bench.row().left_out.abandoned, 1);

    bench.say(OTHER, Release { claim: second });
    assert_eq!(bench.row().left_out.abandoned, 1, "given back unused");
    let third = bench.claim(OTHER, "t");
    bench.say(OTHER, start(third, 0));
    bench.say(OTHER, Release { claim: third });
    assert_eq!(bench.row().left_out.abandoned, 2);
}

#[test]
fn a_late_submission_is_graded_but_counts_only_after_review() {
    let mut bench = Bench::with_cells(Terms::default());
    let claim = bench.claim(VOLUNTEER, "t");
    bench.say(VOLUNTEER, start(claim, 0));
    bench.now += MINUTE + HOUR;
    let id = SubmissionId::new(bench.append(VOLUNTEER, Bench::answer(claim, "t")).unwrap().id);
    assert_eq!(waiting_for(bench.ledger(), key(GRADER).public(), Default::default()).len(), 1);
    bench.grade(GRADER, id, scored("1"));
    assert_eq!((bench.standing(id).as_str(), state(&bench)), ("frozen", "open"));
    assert_eq!(bench.row().left_out.abandoned, 0);
    bench.review(id, Decision::Restore);
    assert_eq!(bench.standing(id), "1");
}

#[test]
fn a_claim_takes_one_submission_of_its_own_cell_from_its_own_key() {
    let mut bench = Bench::with_cells(Terms::default());
    bench.add_task("u", "u", "tests");
    let claim = bench.claim(VOLUNTEER, "t");
    bench.refuses(OTHER, Bench::answer(claim, "t"), "is another key's");
    bench.refuses(OTHER, bare(start(claim, 0)), "is another key's");
    bench.refuses(OTHER, bare(Release { claim }), "is another key's");
    bench.refuses(VOLUNTEER, Bench::answer(claim, "u"), "not a run of the task");
    let (mut run, draft) = Bench::answer(claim, "t");
    run.model = Some(label("cheaper"));
    bench.refuses(VOLUNTEER, (run, draft), "not the one that was claimed");
    bench.append(VOLUNTEER, Bench::answer(claim, "t")).unwrap();
    bench.refuses(VOLUNTEER, Bench::answer(claim, "t"), "already submitted");
}

#[test]
fn requiring_claims_spares_what_came_before() {
    let mut bench = Bench::new();
    let early = bench.sample("t", "1");
    bench.open_cells(Terms::default());
    let late = bench.sample("t", "1");
    assert_eq!([bench.standing(early), bench.standing(late)], ["1", "not_comparable"]);
}

#[test]
fn limits_hold_for_claims_runs_and_starts() {
    let mut bench = Bench::with_cells(Terms { claim_limit: 2, most_starts: 2, ..Terms::default() });
    bench.say(OPERATOR, Incentives { runs_at_once: 1, ..Incentives::default() });
    bench.refuses(VOLUNTEER, bare(claim("u")), "no such task");
    bench.add_task("u", "u", "tests");
    bench.add_task("v", "v", "tests");
    let [t, u] = ["t", "u"].map(|task| bench.claim(VOLUNTEER, task));
    bench.refuses(VOLUNTEER, bare(claim("v")), "already holding 2");
    bench.say(VOLUNTEER, start(t, 0));
    bench.refuses(VOLUNTEER, bare(start(t, 0)), "another worker has started");
    bench.refuses(VOLUNTEER, bare(start(u, 0)), "has 1 runs going");
    bench.say(VOLUNTEER, start(t, 1));
    bench.refuses(VOLUNTEER, bare(start(t, 2)), "only 2 times");
    bench.say(VOLUNTEER, Release { claim: t });
    bench.say(VOLUNTEER, start(u, 0));
    bench.say(VOLUNTEER, claim("v"));
}

#[test]
fn a_cheat_behind_the_gateway_is_banned_and_the_gateway_is_not() {
    let mut bench = Bench::with_cells(Terms { cooldown_seconds: 0, ..Terms::default() });
    let relayed =
        |name: &str| Claim { relayed_for: Some(Account(Id::of(name.as_bytes()))), ..claim("t") };
    bench.refuses(GATEWAY, bare(relayed("ann")), "does not hold the role gateway");
    bench.say(OPERATOR, Grant { key: key(GATEWAY).public(), roles: [Role::Gateway].into() });
    let claim = ClaimId::new(bench.say(GATEWAY, relayed("ann")).id);
    let id = SubmissionId::new(bench.append(GATEWAY, Bench::answer(claim, "t")).unwrap().id);
    assert!(bench.ledger().claim(claim).unwrap().is_relayed());
    bench.review(id, Decision::Cheating);
    bench.refuses(GATEWAY, bare(relayed("ann")), "is banned");
    bench.say(GATEWAY, relayed("bo"));
}

#[test]
fn a_nickname_stays_with_its_first_owner() {
    let mut bench = Bench::new();
    let called = |name: &str| Profile { nickname: Some(label(name)), ..Profile::default() };
    bench.say(VOLUNTEER, called("Ann"));
    bench.say(VOLUNTEER, called("安"));
    bench.refuses(OTHER, bare(called("aNN")), "is taken");
    bench.refuses(OTHER, bare(called(&"x".repeat(33))), "at most 32");
    bench.say(VOLUNTEER, called("ann"));
    let reopened = Archive::open(bench.dir.path()).unwrap();
    assert_eq!(reopened.ledger().profile(key(VOLUNTEER).public()), Some(&called("ann")));
}
