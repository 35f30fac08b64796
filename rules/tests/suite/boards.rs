//! Seeded properties of the board, and the causes that a diff gives.

use benchproof_analysis as analysis;
use benchproof_analysis::{Change, Interval};
use benchproof_archive::Archive;
use benchproof_rules::records::*;
use benchproof_rules::{Fraction, Ledger, Status};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};

use crate::bench::*;

const TASKS: [&str; 3] = ["t", "u", "v"];
const REWARDS: [&str; 4] = ["0", "1", "1/3", "9/10"];

fn seeded(cases: u32) -> TestRunner {
    let config = ProptestConfig { cases, failure_persistence: None, ..ProptestConfig::default() };
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]))
}

fn three_tasks() -> Bench {
    let mut bench = Bench::new();
    bench.add_task("u", "u", "tests");
    bench.add_task("v", "v", "tests");
    bench
}

fn outcome(choice: usize) -> Outcome {
    REWARDS.get(choice).map_or(Outcome::Error(Fault::NoReward), |reward| scored(reward))
}

fn policies() -> impl Strategy<Value = Policy> {
    let averages = select(vec![Average::Pooled, Average::PerTask]);
    (select(vec![None, Some(1), Some(3)]), averages, 1..=2_u32).prop_map(
        |(window, average, graders)| Policy { window, average, graders, ..Policy::default() },
    )
}

#[test]
fn the_order_of_grading_never_changes_the_board() {
    /// Each run's task, and what each of two graders makes of it.
    type Runs = Vec<(usize, [usize; 2])>;
    let runs = vec((0..3_usize, [0..5_usize, 0..5]), 1..10).prop_flat_map(|runs| {
        let order: Vec<usize> = (0..2 * runs.len()).collect();
        (Just(runs), Just(order).prop_shuffle(), policies())
    });
    let check = |(runs, shuffled, policy): (Runs, Vec<usize>, Policy)| {
        let [in_order, out_of_order] = [(0..shuffled.len()).collect(), shuffled].map(|order| {
            let mut bench = three_tasks();
            let submit =
                |(at, run): (usize, &(usize, _))| bench.submit(TASKS[run.0], &at.to_string());
            let ids: Vec<_> = runs.iter().enumerate().map(submit).collect();
            for grade in order {
                let (run, grader) = (grade / 2, grade % 2);
                bench.grade(
                    [GRADER, SECOND_GRADER][grader],
                    ids[run],
                    outcome(runs[run].1[grader]),
                );
            }
            let board = bench.archive.leaderboard(&policy);
            (board.rows, board.composite)
        });
        prop_assert_eq!(in_order, out_of_order);
        Ok(())
    };
    seeded(12).run(&runs, check).unwrap();
}

#[test]
fn the_incremental_board_is_the_one_derived_from_nothing() {
    let check = |(steps, policy): (Vec<(u8, usize, usize)>, Policy)| {
        let mut bench = three_tasks();
        // Enough entries that opening the store saves a snapshot, to go on from.
        let backlog = (0..512).map(|at| Bench::upload("t", &format!("backlog {}", at % 4)));
        bench.archive.append_all(backlog.collect(), bench.now).unwrap();
        let mut ids = vec![bench.sample("u", "1")];
        crate::reported::import(&mut bench, "b", "task,model,reward\nt,m,1/3\nt,m,\n");
        Archive::open(bench.dir.path()).unwrap();
        for (at, (action, a, b)) in steps.into_iter().enumerate() {
            let (id, task) = (ids[a % ids.len()], TASKS[a % 3]);
            match action {
                0 => ids.push(bench.submit(task, &format!("backlog {}", b % 4))),
                1 => ids.push(bench.sample(task, REWARDS[b % 4])),
                2 => _ = bench.grade(SECOND_GRADER, id, outcome(b % 5)),
                3 => _ = bench.review(id, [Decision::Void, Decision::Restore][b % 2]),
                4 => _ = bench.add_task(task, task, &format!("tests {at}")),
                _ => _ = bench.archive.sign_board(&key(OPERATOR), bench.now).unwrap(),
            }
        }
        let reopened = Archive::open(bench.dir.path()).unwrap();
        let from_nothing = reopened.ledger_at(reopened.log().size()).unwrap();
        for tier in [Tier::Regraded, Tier::Reported] {
            let policy = Policy { tier, ..policy.clone() };
            let expected = from_nothing.leaderboard(&policy, &|size| reopened.log().root_at(size));
            prop_assert_eq!(&bench.archive.leaderboard(&policy), &expected);
            prop_assert_eq!(&reopened.leaderboard(&policy), &expected);
        }
        Ok(())
    };
    seeded(3).run(&(vec((0..6_u8, 0..60_usize, 0..60_usize), 20..30), policies()), check).unwrap();
}

#[test]
fn a_fourth_sample_pushes_out_the_first() {
    let check = |samples: Vec<(usize, usize)>| {
        let (mut bench, mut seen) = (three_tasks(), [vec![], vec![], vec![]]);
        for (task, reward) in samples {
            bench.sample(TASKS[task], REWARDS[reward]);
            seen[task].push(REWARDS[reward].parse::<Fraction>().unwrap());
            let latest = || seen.iter().flat_map(|rewards| rewards.iter().rev().take(3));
            let row = bench.row();
            prop_assert_eq!(
                (row.reward_sum, row.samples),
                (latest().sum(), latest().count() as u64)
            );
        }
        Ok(())
    };
    seeded(10).run(&vec((0..3_usize, 0..4_usize), 10..16), check).unwrap();
}

/// 60 tasks that are each mostly passed or mostly failed, with three runs of each.
#[test]
fn intervals_cover_the_true_mean_although_runs_of_a_task_are_alike() {
    let mut runner = seeded(1);
    let rng = runner.rng();
    for share_easy in [0.1, 0.5, 0.8] {
        let truth = share_easy * 0.95 + (1.0 - share_easy) * 0.05;
        let covers = |_: &u32| {
            let task = |_| {
                let chance = if rng.random_bool(share_easy) { 0.95 } else { 0.05 };
                ((0..3).filter(|_| rng.random_bool(chance)).count() as f64 / 3.0, 3.0)
            };
            let interval = Interval::of_rewards(&(0..60).map(task).collect::<Vec<_>>()).unwrap();
            (interval.low..=interval.high).contains(&truth)
        };
        let covered = (0..1000).filter(covers).count();
        assert!((930..=975).contains(&covered), "{covered} of 1000 at {share_easy}");
    }
    assert!(Interval::of_rewards(&[(0.0, 3.0); 60]).unwrap().high > 0.05);
    assert_eq!(Interval::of_rewards(&[(1.0, 3.0)]), None);
}

type Explained = (Option<Status>, Option<Status>, Vec<u64>);

/// What `act` did to each run, and by which entries.
fn explained<T>(bench: &mut Bench, act: impl FnOnce(&mut Bench) -> T) -> (Vec<Explained>, T) {
    let old: Ledger = bench.ledger().clone();
    let result = act(bench);
    let diff = analysis::diff(&old.tally(&old.policy()), &bench.ledger().tally(&old.policy()));
    let runs = diff.values().flatten().flat_map(|step| match &step.cause {
        Change::Runs(runs) => runs,
        other => panic!("{other:?}"),
    });
    let status = |run: Option<benchproof_rules::Run<'_>>| run.map(|run| run.status);
    let said =
        runs.map(|it| (status(it.before), status(it.after), Vec::from_iter(it.entries.clone())));
    (said.collect(), result)
}

#[test]
fn a_diff_names_the_entries_behind_each_change() {
    use Status::{Sample, Superseded, Void, Waiting};
    let mut bench = three_tasks();
    bench.say(OPERATOR, Policy { window: Some(1), ..Policy::default() });
    bench.sample("t", "0");
    let (said, id) = explained(&mut bench, |it| it.submit("t", "second"));
    assert_eq!(said, [(None, Some(Waiting), vec![bench.ledger().size() - 1])]);

    let (said, grade) = explained(&mut bench, |it| {
        it.open_cells(Terms::default());
        it.grade(GRADER, id, scored("1"))
    });
    let by = |index| vec![index];
    let pushed_out = (Some(Sample), Some(Superseded), by(grade.index));
    assert_eq!(said, [pushed_out, (Some(Waiting), Some(Sample), by(grade.index))]);

    let (said, review) = explained(&mut bench, |it| it.review(id, Decision::Void).index);
    assert_eq!(
        said,
        [(Some(Superseded), Some(Sample), by(review)), (Some(Sample), Some(Void), by(review))]
    );

    let revoke = Revoke {
        key: key(GRADER).public(),
        roles: [Role::Grader].into(),
        since: Some(1),
        reason: None,
    };
    let (said, revoke) = explained(&mut bench, |it| it.say(OPERATOR, revoke).index);
    assert_eq!(said, [(Some(Sample), Some(Waiting), by(revoke))]);

    let retire = Retire { benchmark: label("b"), name: label("t") };
    let (said, retire) = explained(&mut bench, |it| it.say(OPERATOR, retire).index);
    assert_eq!(said, [(Some(Waiting), None, by(retire)), (Some(Void), None, by(retire))]);
}

#[test]
fn a_row_shows_its_full_count_its_versions_and_partial_credit() {
    let mut bench = three_tasks();
    for (patch, version, f2p_passed) in [("a", "1.0", 4), ("b", "1.1", 1)] {
        let id = bench.submit_changed("t", patch, |run, _| {
            run.observed.agent_version = Some(label(version));
        });
        let counts = Some(Counts::Tests { f2p_total: 4, f2p_passed, p2p_total: 4, p2p_passed: 4 });
        let score = Score { reward: (f2p_passed / 4).into(), cause: None, counts };
        bench.grade(GRADER, id, Outcome::Scored(score));
    }
    bench.submit_changed("u", "c", |run, _| run.ending = Ending::Cancelled);
    let tally = bench.ledger().tally(&Policy::default());
    let figures = analysis::figures(&tally, None).remove(0);
    assert_eq!((figures.full_samples, figures.agent_versions.len()), (Some(9), 2));
    assert_eq!((figures.score, figures.score_with_errors), (Some(75.into()), Some(50.into())));
    assert_eq!((figures.k, figures.pass_at_k), (2, Some(1.0)));
    assert_eq!((figures.partial, figures.fail_to_pass), (Some(0.8125), Some(0.625)));
}
