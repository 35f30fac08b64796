use benchproof_analysis as analysis;
use benchproof_archive::Draft;
use benchproof_rules::records::*;

use crate::bench::*;

fn quarantine(name: &str, lifted: bool) -> Quarantine {
    Quarantine { benchmark: label("b"), name: label(name), lifted, reason: None }
}

#[test]
fn a_quarantine_lasts_until_it_is_lifted_or_the_grading_changes() {
    let mut bench = Bench::new();
    let id = bench.sample("t", "1");
    let record = |name, lifted| (quarantine(name, lifted), Draft::default());
    bench.refuses(GRADER, record("t", false), "needs the role operator");
    bench.refuses(OPERATOR, record("u", false), "has no task u");
    bench.refuses(OPERATOR, record("t", true), "not in quarantine");
    bench.say(OPERATOR, quarantine("t", false));
    bench.refuses(OPERATOR, record("t", false), "in quarantine already");
    bench.add_task("t", "t", "tests");
    assert_eq!(bench.standing(id), "quarantined");
    bench.say(OPERATOR, quarantine("t", true));
    assert_eq!(bench.standing(id), "1");

    bench.say(OPERATOR, quarantine("t", false));
    bench.add_task("t", "t", "mended tests");
    assert_eq!(bench.standing(id), "waiting");

    bench.say(OPERATOR, quarantine("t", false));
    let (task, mut draft) = Bench::task("t", "t", "mended tests");
    let image = draft.objects.put_node(&image("mended")).unwrap();
    let repinned = Task { image: Some(image), replay: Replay::Possible { image }, ..task };
    bench.append(OPERATOR, (repinned, draft)).unwrap();
    assert_eq!(bench.standing(id), "waiting", "it was comparable when it entered");
}

#[test]
fn a_quarantine_closes_cells_and_leaves_points() {
    let mut bench = Bench::with_cells(Terms { cooldown_seconds: 0, ..Terms::default() });
    bench.add_task("u", "u", "tests");
    bench.say(OPERATOR, Incentives { fallback_usd: 1.into(), ..Incentives::default() });
    for (task, reward) in [("t", "0"), ("u", "1")] {
        let id = bench.claimed_run(VOLUNTEER, task, |_| {});
        bench.grade(GRADER, id, scored(reward));
    }
    bench.say(VOLUNTEER, claim("t"));
    bench.now += 3600;
    let old = bench.ledger().clone();
    let entry = bench.say(OPERATOR, quarantine("t", false)).index;

    assert_eq!((bench.iq().as_str(), bench.row().left_out), ("150", LeftOut::default()));
    let tally = bench.ledger().tally(&Policy::default());
    assert_eq!(analysis::figures(&tally, None)[0].full_samples, Some(3));
    let diff = analysis::diff(&old.tally(&Policy::default()), &tally);
    let cause = &diff.values().next().unwrap()[0].cause;
    let benchproof_analysis::Change::Runs(runs) = cause else { panic!("{cause:?}") };
    assert_eq!(runs[0].entries, [entry].into());
    assert_eq!(bench.ledger().points(None)[0].points, 2.into());
    bench.refuses(VOLUNTEER, (claim("t"), Draft::default()), "no such task");
}

#[test]
fn a_task_is_flaky_if_one_derivation_has_two_rewards_that_stand() {
    let mut bench = Bench::new();
    let [steady, unsteady] = [(); 2].map(|()| bench.sample("t", "1"));
    bench.grade(SECOND_GRADER, steady, Outcome::Error(Fault::Timeout));
    bench.grade(SECOND_GRADER, steady, scored("1"));
    assert!(analysis::flaky_tasks(bench.ledger()).is_empty());
    let second_thought = bench.grade(GRADER, unsteady, scored("0")).id;
    let flaky = analysis::flaky_tasks(bench.ledger()).remove(0);
    assert_eq!((flaky.repeated, flaky.disagreements.len()), (2, 1));
    assert_eq!(flaky.disagreements[0].0, unsteady);
    bench.review(second_thought, Decision::Void);
    assert!(analysis::flaky_tasks(bench.ledger()).is_empty());
}
