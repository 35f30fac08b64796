use std::path::Path;

use benchproof_formats::settings::{self, BenchmarkFile};
use benchproof_rules::records::*;
use benchproof_rules::{Fraction, Month};

use crate::bench::*;

const OTHER: u8 = 6;
const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

/// With the example's incentives and prices. It is 16:00 on 15 January 2027 in Beijing.
fn bench() -> Bench {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/deep-swe.toml");
    let file: BenchmarkFile = settings::read(&example).unwrap();
    let mut bench = Bench::with_cells(Terms { cooldown_seconds: 0, ..Terms::default() });
    let mut prices = file.prices.unwrap().0;
    prices.models.retain(|price| &*price.model == "gpt-5.6-sol");
    prices.models[0].model = label("model");
    bench.say(OPERATOR, prices);
    bench.say(OPERATOR, file.incentives.unwrap().0);
    bench
}

/// A graded run that cost $3.
fn run(bench: &mut Bench, who: u8, complete: bool) -> SubmissionId {
    let total = Tokens { output: 100_000, ..Tokens::default() };
    let id = bench
        .claimed_run(who, "t", |run| run.usage = Some(Usage { total, complete, requests: None }));
    bench.grade(GRADER, id, scored("0"));
    id
}

fn points(bench: &Bench, month: Option<Month>) -> Vec<String> {
    bench.ledger().points(month).iter().map(|balance| balance.points.to_string()).collect()
}

#[test]
fn a_run_earns_its_cost_times_the_multiplier_at_its_claim() {
    let mut bench = bench();
    let earned = |bench: &mut Bench, idle, complete| {
        bench.now += idle;
        let id = run(bench, VOLUNTEER, complete);
        let ledger = bench.ledger();
        let earning = ledger.earning(ledger.submission(id).unwrap(), &ledger.sampling()).unwrap();
        (earning.points.rounded(2), earning.estimated)
    };
    assert_eq!(earned(&mut bench, HOUR - 1, true), ("3.00".into(), false));
    assert_eq!(earned(&mut bench, 10 * HOUR, true), ("4.20".into(), false));
    assert_eq!(earned(&mut bench, 99 * HOUR, true), ("6.00".into(), false));
    assert_eq!(earned(&mut bench, 99 * HOUR, false), ("0.10".into(), true));
}

#[test]
fn a_thin_cell_pays_by_its_own_rule() {
    let mut bench = bench();
    let mut incentives = bench.ledger().incentives().unwrap().clone();
    incentives.multipliers.iter_mut().for_each(|rule| rule.benchmark = None);
    bench.say(OPERATOR, incentives);
    (0..4).for_each(|_| _ = run(&mut bench, VOLUNTEER, true));
    let paid: Vec<_> = bench.ledger().claims().iter().map(|it| it.multiplier.to_string()).collect();
    assert_eq!(paid, ["5", "5/2", "5/2", "1"]);
}

#[test]
fn days_and_streaks_go_by_the_incentives_own_zone() {
    let mut bench = bench();
    let bonus_after = |bench: &mut Bench, wait| {
        bench.now += wait;
        run(bench, VOLUNTEER, true);
        let balance = bench.ledger().points(None).remove(0);
        (balance.bonus.to_string(), balance.streak)
    };
    assert_eq!(bonus_after(&mut bench, 0), ("5".into(), 1));
    assert_eq!(bonus_after(&mut bench, 8 * HOUR - 1), ("5".into(), 1));
    assert_eq!(bonus_after(&mut bench, 1), ("10".into(), 2));
    assert_eq!(bonus_after(&mut bench, DAY), ("20".into(), 3));
    assert_eq!(bonus_after(&mut bench, 2 * DAY), ("25".into(), 1));
}

#[test]
fn a_freeze_suspends_a_run_a_void_drops_it_and_cheating_takes_all_points() {
    let mut bench = bench();
    let freezing = [FlagCode::WebTools].into();
    bench.say(
        OPERATOR,
        Benchmark { freeze_on: freezing, ..bench.ledger().benchmark("b").unwrap().clone() },
    );
    bench.say(OPERATOR, Policy { window: None, ..Policy::default() });
    for _ in 0..2 {
        run(&mut bench, OTHER, true);
    }
    let [first, second] = [(); 2].map(|()| run(&mut bench, VOLUNTEER, true));
    bench.now += DAY;
    let next_day = run(&mut bench, VOLUNTEER, true);
    // The volunteer's points, streak and rank; and the row's samples, frozen runs and void ones.
    let books = |bench: &Bench| {
        let mut balances = bench.ledger().points(None).into_iter();
        let own = balances.find(|balance| balance.volunteer == key(VOLUNTEER).public());
        let Row { samples, left_out, .. } = bench.row();
        (own.map(|it| (it.points, it.streak, it.rank)), [samples, left_out.frozen, left_out.void])
    };
    let in_full = (Some((Fraction::from_decimal("21.88").unwrap(), 2, 1)), [5, 0, 0]);
    assert_eq!(books(&bench), in_full);

    let mut draft = benchproof_archive::Draft::default();
    let details = draft.objects.put_files(&one_file("seen")).unwrap().into();
    let flag = Flag { submission: next_day, codes: [FlagCode::WebTools].into(), details };
    bench.append(GRADER, (flag, draft)).unwrap();
    bench.review(first, Decision::Void);
    assert_eq!(books(&bench), (Some((8.into(), 1, 2)), [3, 1, 1]));
    bench.review(next_day, Decision::Restore);
    bench.review(first, Decision::Restore);
    assert_eq!(books(&bench), in_full);

    bench.review(second, Decision::Cheating);
    assert_eq!(books(&bench), (None, [4, 0, 1]));
    bench.refuses(VOLUNTEER, (claim("t"), benchproof_archive::Draft::default()), "is banned");
}

#[test]
fn points_outlive_their_task() {
    let mut bench = bench();
    run(&mut bench, VOLUNTEER, true);
    bench.add_task("t", "t", "mended tests");
    bench.say(OPERATOR, Retire { benchmark: label("b"), name: label("t") });
    assert_eq!(points(&bench, None), ["8"]);
}

#[test]
fn last_months_rank_sets_how_many_runs_go_at_once() {
    let mut bench = bench();
    let limits = |bench: &Bench| {
        [VOLUNTEER, OTHER].map(|who| bench.ledger().run_limit(key(who).public(), bench.now))
    };
    run(&mut bench, VOLUNTEER, true);
    assert_eq!(limits(&bench), [5, 5]);
    bench.now += 17 * DAY;
    assert_eq!(limits(&bench), [20, 5]);
    run(&mut bench, OTHER, true);
    assert_eq!(limits(&bench), [20, 5]);
    assert_eq!(points(&bench, Some(Month::new(2027, 1))), ["8"]);
    assert_eq!(points(&bench, Some(Month::new(2027, 2))), ["11"]);
    bench.now += 28 * DAY;
    assert_eq!(limits(&bench), [5, 20]);
}
