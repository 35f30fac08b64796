//! What an annulled entry has done stays done, as docs/format.md lists it.

use benchproof_archive::Draft;
use benchproof_rules::records::*;

use crate::bench::*;

const SECOND_OPERATOR: u8 = 7;

/// Annuls what the key has signed in this role from `since` on, and gives it the role back.
fn annul(bench: &mut Bench, who: u8, role: Role, since: u64) {
    let (key, roles) = (key(who).public(), [role].into());
    bench.say(RECOVERY, Revoke { key, roles, since: Some(since), reason: None });
    bench.say(RECOVERY, Grant { key, roles: [role].into() });
}

#[test]
fn an_annulled_release_abandons_its_claim_and_an_annulled_submission_does_not() {
    for (releases, left_out) in [
        (true, LeftOut { abandoned: 1, ..LeftOut::default() }),
        (false, LeftOut { void: 1, ..LeftOut::default() }),
    ] {
        let mut bench = Bench::with_cells(Terms::default());
        let claim = bench.claim(VOLUNTEER, "t");
        let since = bench.say(VOLUNTEER, Start { claim, earlier_starts: 0 }).index + 1;
        match releases {
            true => bench.say(VOLUNTEER, Release { claim }),
            false => bench.append(VOLUNTEER, Bench::answer(claim, "t")).unwrap(),
        };
        bench.now += 100_000;
        annul(&mut bench, VOLUNTEER, Role::Volunteer, since);
        assert_eq!(bench.row().left_out, left_out);
    }
}

#[test]
fn an_annulled_benchmark_counts_no_run_but_keeps_its_abandoned_claims() {
    let mut bench = Bench::new();
    bench.say(
        OPERATOR,
        Grant { key: key(SECOND_OPERATOR).public(), roles: [Role::Operator].into() },
    );
    let lineup = [contestant()].into();
    let since =
        bench.say(SECOND_OPERATOR, Benchmark { lineup, ..Benchmark::new(label("c")) }).index;
    let (task, draft) = Bench::task("u", "u", "tests");
    bench.append(OPERATOR, (Task { benchmark: label("c"), ..task }, draft)).unwrap();
    bench.say(VOLUNTEER, Claim { benchmark: label("c"), ..claim("u") });
    bench.sample("u", "1");
    bench.now += 100_000;
    annul(&mut bench, SECOND_OPERATOR, Role::Operator, since);
    let row = bench.row();
    assert_eq!((row.samples, row.left_out.abandoned, row.measure), (0, 1, Measure::Iq));
    bench.submit("u", "it is still a target");
    bench.refuses(
        VOLUNTEER,
        (Claim { benchmark: label("c"), ..claim("u") }, Draft::default()),
        "no such task",
    );
}

#[test]
fn a_name_that_no_benchmark_has_leaves_the_composite_empty() {
    let mut bench = Bench::new();
    bench.sample("t", "1");
    let composite_of = vec![label("b"), label("unknown")];
    bench.say(OPERATOR, Policy { composite_of: composite_of.clone(), ..Policy::default() });
    let board = bench.archive.leaderboard(&bench.ledger().policy());
    assert_eq!((board.combined, board.composite), (composite_of, Vec::new()));
}
