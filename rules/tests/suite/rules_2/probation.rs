use super::*;

#[test]
fn a_strangers_run_stands_beside_the_row_until_someone_vouches() {
    let mut bench = with_cells(4);
    bench.say(OPERATOR, Incentives { fallback_usd: 2.into(), ..Incentives::default() });
    graded_claim(&mut bench, VOLUNTEER, "t", "1");
    let junk = graded_claim(&mut bench, STRANGER, "t1", "0");
    assert_eq!((bench.standing(junk), bench.iq()), ("probation".into(), "150".into()));
    assert_eq!((bench.row().left_out.probation, bench.ledger().points(None).len()), (1, 1));
    assert_eq!(rows(&bench, Volunteers::Anyone)[0].iq, Some(75.into()));

    bench.vouch_for(STRANGER);
    assert_eq!((bench.standing(junk), bench.iq()), ("0".into(), "75".into()));
    assert_eq!(bench.ledger().points(None).len(), 2);
}

#[test]
fn a_revocation_keeps_earlier_samples_unless_it_reaches_back() {
    let mut bench = bench();
    let early = graded(&mut bench, STRANGER, "1", |_, _| {});
    let since = bench.vouch_for(STRANGER).index;
    let late = graded(&mut bench, STRANGER, "1", |_, _| {});
    bench.say(OPERATOR, revoke(STRANGER, Role::Volunteer, None));
    assert_eq!([bench.standing(early), bench.standing(late)], ["1", "1"]);
    bench.say(OPERATOR, revoke(STRANGER, Role::Volunteer, Some(since)));
    assert_eq!([bench.standing(early), bench.standing(late)], ["1", "void"]);

    let never_vouched = graded(&mut bench, STRANGER + 9, "1", |_, _| {});
    bench.say(OPERATOR, revoke(STRANGER + 9, Role::Volunteer, None));
    assert_eq!(bench.standing(never_vouched), "probation");
}

#[test]
fn a_reviewer_vouches_and_does_no_more() {
    let mut bench = bench();
    bench.say(OPERATOR, grant(REVIEWER, Role::Reviewer));
    let id = graded(&mut bench, STRANGER, "1", |_, _| {});
    bench.refuses(GRADER, bare(grant(STRANGER, Role::Volunteer)), "needs the role");
    bench.refuses(REVIEWER, bare(grant(REVIEWER, Role::Grader)), "only the role volunteer");
    let since = bench.say(REVIEWER, grant(STRANGER, Role::Volunteer)).index;
    assert_eq!(bench.standing(id), "1");

    bench.say(OPERATOR, revoke(VOLUNTEER, Role::Volunteer, None));
    bench.refuses(REVIEWER, bare(grant(VOLUNTEER, Role::Volunteer)), "banned by an operator");
    bench.say(OPERATOR, revoke(REVIEWER, Role::Reviewer, Some(since)));
    assert_eq!(bench.standing(id), "probation");
}

#[test]
fn vouching_follows_the_account_and_not_its_gateway() {
    let mut bench = with_cells(4);
    bench.say(
        OPERATOR,
        Grant { roles: [Role::Gateway, Role::Volunteer].into(), ..grant(STRANGER, Role::Gateway) },
    );
    let account = Account(benchproof_objects::Id::of(b"ann"));
    let relayed = |task| Claim { relayed_for: Some(account), ..claim(task) };
    let claim = ClaimId::new(bench.say(STRANGER, relayed("t")).id);
    bench.say(STRANGER, Start { claim, earlier_starts: 0 });
    bench.say(OPERATOR, Enrolment { open: false });
    let id = SubmissionId::new(bench.append(STRANGER, Bench::answer(claim, "t")).unwrap().id);
    bench.grade(GRADER, id, scored("1"));
    assert_eq!(bench.standing(id), "probation");
    bench.refuses(STRANGER, bare(relayed("t1")), "enrolment is closed");

    bench.say(OPERATOR, Grant { key: account.volunteer(), roles: [Role::Volunteer].into() });
    assert_eq!(bench.standing(id), "1");
    bench.say(STRANGER, relayed("t1"));
}

#[test]
fn closing_enrolment_stops_new_work_but_not_a_run_under_way() {
    let mut bench = with_cells(8);
    let claim_held = bench.started_claim(STRANGER, "t");
    bench.say(OPERATOR, Enrolment { open: false });
    bench.refuses(STRANGER, bare(claim("t1")), "needs the role volunteer");
    bench.refuses(STRANGER, Bench::submission("t", "unclaimed"), "needs the role volunteer");
    bench.append(STRANGER, Bench::answer(claim_held, "t")).unwrap();
    bench.say(OPERATOR, Enrolment { open: true });
    bench.claim(STRANGER, "t1");
}

#[test]
fn each_key_holds_two_cells_and_all_together_a_quarter() {
    let mut bench = with_cells(12);
    let first = bench.claim(STRANGER, "t");
    bench.claim(STRANGER, "t1");
    bench.refuses(STRANGER, bare(claim("t2")), "holds at most 2 cells");
    bench.refuses(STRANGER + 9, bare(claim("t")), "its state is leased");
    bench.claim(STRANGER + 9, "t2");
    bench.refuses(STRANGER + 10, bare(claim("t3")), "already hold 3 of the benchmark's cells");
    bench.say(STRANGER, Release { claim: first });
    bench.claim(STRANGER + 10, "t3");

    let mut small = with_cells(2);
    small.claim(STRANGER, "t");
    small.refuses(STRANGER + 9, bare(claim("t1")), "already hold 1");
}

#[test]
fn ten_runs_may_wait_for_a_grade() {
    let mut bench = with_cells(12);
    let ids: Vec<_> =
        (1..=10).map(|n| bench.claimed_run(STRANGER, &format!("t{n}"), |_| {})).collect();
    bench.refuses(STRANGER, bare(claim("t")), "at most 10 runs");
    bench.grade(GRADER, ids[0], scored("0"));
    bench.claim(STRANGER, "t");
}

#[test]
fn strangers_close_no_cell_to_the_vouched_and_abandon_nothing() {
    let mut bench = with_cells(12);
    bench.started_claim(STRANGER, "t");
    graded_claim(&mut bench, STRANGER, "t1", "0");
    bench.claimed_run(STRANGER, "t2", |_| {});
    bench.claimed_run(STRANGER, "t3", |run| run.ending = Ending::Cancelled);
    // Its own runs do close a cell to it, or vouching would fill a window with them.
    bench.refuses(STRANGER, bare(claim("t1")), "cooldown");
    bench.refuses(STRANGER, bare(claim("t2")), "queued");
    for task in ["t", "t1", "t2"] {
        graded_claim(&mut bench, VOLUNTEER, task, "1");
    }
    bench.now += 100_000;
    bench.say(OPERATOR, Incentives::default());
    assert_eq!(bench.row().left_out, LeftOut { probation: 3, ..LeftOut::default() });
    assert_eq!(rows(&bench, Volunteers::Anyone)[0].left_out.abandoned, 2);
}

#[test]
fn only_the_line_up_and_vouched_runs_make_rows() {
    let mut bench = bench();
    graded(&mut bench, STRANGER, "1", |run, _| run.model = Some(label("an advert")));
    assert_eq!([Volunteers::Vouched, Volunteers::Anyone].map(|it| rows(&bench, it).len()), [0, 1]);
    let id = graded(&mut bench, VOLUNTEER, "1", |_, _| {});
    assert_eq!(bench.row().samples, 1);
    bench.review(id, Decision::Void);
    assert_eq!(rows(&bench, Volunteers::Vouched), []);
    bench.open_cells(Terms::default());
    assert_eq!(bench.row().left_out.void, 1);
}

#[test]
fn a_claimed_run_is_comparable_only_if_it_was_started() {
    let mut bench = with_cells(1);
    let claim = bench.claim(VOLUNTEER, "t");
    let id = SubmissionId::new(bench.append(VOLUNTEER, Bench::answer(claim, "t")).unwrap().id);
    assert_eq!(bench.standing(id), "not_comparable");
}

#[test]
fn a_finding_of_cheating_voids_all_and_restoring_undoes_it() {
    let mut bench = with_cells(3);
    let [caught, other] = ["t", "t1"].map(|task| graded_claim(&mut bench, VOLUNTEER, task, "1"));
    bench.started_claim(VOLUNTEER, "t2");
    bench.now += 100_000;
    let review = bench.review(caught, Decision::Cheating).index;
    assert_eq!([bench.standing(caught), bench.standing(other)], ["void", "void"]);
    assert_eq!(bench.row().left_out, LeftOut { void: 2, ..LeftOut::default() });
    assert_eq!(bench.ledger().ban(key(VOLUNTEER).public()), Some(review));
    bench.refuses(VOLUNTEER, bare(claim("t")), "is banned");

    bench.review(caught, Decision::Restore);
    assert_eq!([bench.standing(caught), bench.standing(other)], ["1", "1"]);
    bench.claim(VOLUNTEER, "t2");
}

#[test]
fn a_second_chance_brings_nothing_back_and_a_restore_lifts_no_operators_ban() {
    let mut bench = bench();
    let [caught, other] = [(); 2].map(|()| graded(&mut bench, VOLUNTEER, "1", |_, _| {}));
    bench.review(caught, Decision::Cheating);
    bench.vouch_for(VOLUNTEER);
    let new = graded(&mut bench, VOLUNTEER, "1", |_, _| {});
    assert_eq!([bench.standing(other), bench.standing(new)], ["void", "1"]);
    bench.review(other, Decision::Restore);
    assert_eq!([bench.standing(caught), bench.standing(other)], ["void", "1"]);

    bench.say(OPERATOR, revoke(VOLUNTEER, Role::Volunteer, None));
    bench.review(caught, Decision::Restore);
    assert!(bench.ledger().is_banned(key(VOLUNTEER).public()));
}

#[test]
fn last_months_points_decide_who_may_start_a_second_run() {
    let mut bench = with_cells(8);
    let rising = Multiplier {
        benchmark: None,
        agent: None,
        model_prefix: None,
        samples_below: Some(1),
        from: 1.into(),
        per_hour: 1.into(),
        up_to: 9.into(),
    };
    let ranks = vec![RankAllowance { top: 1, runs_at_once: 2 }];
    let (multipliers, fallback_usd) = (vec![rising], 1.into());
    bench.say(
        OPERATOR,
        Incentives { runs_at_once: 1, ranks, multipliers, fallback_usd, ..Incentives::default() },
    );
    bench.vouch_for(REVIEWER);
    // 1 and 1; then 4 for a cell that was idle for three hours; then 6, but on probation.
    ["t", "t1"].into_iter().for_each(|task| _ = graded_claim(&mut bench, VOLUNTEER, task, "1"));
    bench.now += 3 * 3600;
    graded_claim(&mut bench, REVIEWER, "t2", "0");
    bench.now += 2 * 3600;
    graded_claim(&mut bench, STRANGER, "t3", "1");

    bench.now += 31 * 86_400;
    ["t4", "t5"].into_iter().for_each(|task| _ = bench.started_claim(REVIEWER, task));
    bench.started_claim(VOLUNTEER, "t6");
    let claim = bench.claim(VOLUNTEER, "t7");
    bench.refuses(VOLUNTEER, bare(Start { claim, earlier_starts: 0 }), "1 runs going");
}
