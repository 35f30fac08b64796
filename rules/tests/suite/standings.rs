use benchproof_archive::{Draft, Regrading, waiting_for};
use benchproof_rules::records::*;

use crate::bench::*;

fn waiting(bench: &Bench, grader: u8) -> usize {
    waiting_for(bench.ledger(), key(grader).public(), Regrading::default()).len()
}

#[test]
fn errors_are_counted_beside_the_samples_and_not_among_them() {
    let mut bench = Bench::new();
    bench.say(OPERATOR, Policy { window: None, ..Policy::default() });
    for reward in ["1", "0"].repeat(4) {
        bench.sample("t", reward);
    }
    for patch in ["x", "y"] {
        let id = bench.submit("t", patch);
        bench.grade(GRADER, id, Outcome::Error(Fault::NoReward));
    }
    let row = bench.row();
    assert_eq!((bench.iq().as_str(), row.samples, row.left_out.errors), ("75", 8, 2));
}

#[test]
fn latest_means_by_the_submissions_place_however_late_it_is_graded() {
    let mut bench = Bench::new();
    let first = bench.submit("t", "first");
    for _ in 0..3 {
        bench.sample("t", "1");
    }
    bench.grade(GRADER, first, scored("0"));
    assert_eq!((bench.iq().as_str(), bench.row().samples), ("150", 3));
}

#[test]
fn one_grade_serves_every_submission_with_its_derivation() {
    let mut bench = Bench::new();
    let ids = [bench.submit("t", "same"), bench.submit("t", "same")];
    assert_eq!(waiting(&bench, GRADER), 1);
    bench.grade(GRADER, ids[0], scored("1/3"));
    assert_eq!(ids.map(|id| bench.standing(id)), ["1/3", "1/3"]);
    assert_eq!((waiting(&bench, GRADER), waiting(&bench, SECOND_GRADER)), (0, 0));
}

#[test]
fn new_tests_regrade_and_a_new_statement_retires() {
    let mut bench = Bench::new();
    let id = bench.sample("t", "0");
    bench.add_task("t", "t", "mended tests");
    assert_eq!((bench.standing(id).as_str(), waiting(&bench, GRADER)), ("waiting", 1));
    bench.grade(GRADER, id, scored("1"));
    assert_eq!(bench.standing(id), "1");

    bench.add_task("t", "another instruction", "mended tests");
    assert_eq!((bench.standing(id).as_str(), waiting(&bench, GRADER)), ("retired", 0));
    bench.add_task("t", "t", "mended tests");
    assert_eq!(bench.standing(id), "1");
    bench.say(OPERATOR, Retire { benchmark: label("b"), name: label("t") });
    assert_eq!(bench.standing(id), "retired");
}

#[test]
fn another_limit_or_image_is_not_comparable() {
    let mut bench = Bench::new();
    let honest = bench.sample("t", "1");
    let longer = bench.submit_changed("t", "a", |run, _| {
        run.limits = Some(Limits { timeout_ms: Some(120_000), ..LIMITS });
    });
    let moved = bench.submit_changed("t", "a", |run, draft| {
        run.image = Some(draft.objects.put_node(&image("moved")).unwrap());
    });
    bench.grade(GRADER, longer, scored("0"));
    assert_eq!(
        [honest, longer, moved].map(|id| bench.standing(id)),
        ["1", "not_comparable", "not_comparable"]
    );
    bench.say(OPERATOR, Policy { comparable_only: false, ..Policy::default() });
    assert_eq!(bench.iq(), "50");
}

#[test]
fn a_grade_on_the_hosts_image_counts_only_where_that_is_allowed() {
    let mut bench = Bench::new();
    let id = bench.submit("t", "patch");
    let (mut grade, draft) = bench.grade_of(id, scored("1"), "log");
    grade.sandbox =
        Some(SandboxUsed { engine: Engine::Builtin, host_image: true, enforced: [].into() });
    bench.append(GRADER, (grade, draft)).unwrap();
    assert_eq!(bench.standing(id), "waiting");
    bench.say(OPERATOR, Benchmark { allow_host_image: true, ..Benchmark::new(label("b")) });
    assert_eq!(bench.standing(id), "1");
}

#[test]
fn a_run_at_its_time_limit_is_graded_and_one_cut_short_is_not() {
    let mut bench = Bench::new();
    let timed_out = bench.submit_changed("t", "a", |run, _| run.ending = Ending::TimeLimit);
    let no_quota = bench.submit_changed("t", "b", |run, _| run.ending = Ending::QuotaSpent);
    assert_eq!([timed_out, no_quota].map(|id| bench.standing(id)), ["waiting", "abandoned"]);
    assert_eq!(waiting(&bench, GRADER), 1);
}

#[test]
fn a_graders_first_score_counts_until_a_review_voids_it() {
    let mut bench = Bench::new();
    let id = bench.submit("t", "patch");
    bench.grade(GRADER, id, Outcome::Error(Fault::Timeout));
    let first = bench.grade(GRADER, id, scored("0")).id;
    bench.grade(GRADER, id, scored("1"));
    assert_eq!(bench.standing(id), "0");
    bench.review(first, Decision::Void);
    assert_eq!(bench.standing(id), "1");
}

#[test]
fn two_graders_must_agree_and_a_lie_is_a_dispute() {
    let mut bench = Bench::new();
    bench.say(OPERATOR, Policy { graders: 2, ..Policy::default() });
    let (agreed, disputed) = (bench.sample("t", "1"), bench.sample("t", "0"));
    bench.grade(GRADER, agreed, scored("1"));
    assert_eq!(bench.standing(agreed), "waiting");
    assert_eq!((waiting(&bench, GRADER), waiting(&bench, SECOND_GRADER)), (0, 2));
    bench.grade(SECOND_GRADER, agreed, scored("1"));
    bench.grade(SECOND_GRADER, disputed, scored("1"));
    assert_eq!([agreed, disputed].map(|id| bench.standing(id)), ["1", "disputed"]);
    assert_eq!((bench.row().samples, bench.row().left_out.disputed), (1, 1));
}

#[test]
fn only_flags_that_the_benchmark_names_freeze_and_a_review_restores() {
    let mut bench = Bench::new();
    bench.say(
        OPERATOR,
        Benchmark { freeze_on: [FlagCode::TestHooks].into(), ..Benchmark::new(label("b")) },
    );
    let id = bench.sample("t", "1");
    let flag = |bench: &mut Bench, code| {
        let mut draft = Draft::default();
        let details = draft.objects.put_files(&one_file("seen")).unwrap().into();
        bench
            .append(GRADER, (Flag { submission: id, codes: [code].into(), details }, draft))
            .unwrap();
        bench.standing(id)
    };
    assert_eq!(flag(&mut bench, FlagCode::WebTools), "1");
    assert_eq!(flag(&mut bench, FlagCode::TestHooks), "frozen");
    bench.review(id, Decision::Restore);
    assert_eq!(bench.standing(id), "1");
    bench.review(id, Decision::Void);
    assert_eq!(bench.standing(id), "void");
}

#[test]
fn only_a_pinned_agent_version_makes_another_not_comparable() {
    for (pinned, used, standing) in
        [(true, "1.0.0", "waiting"), (true, "2.0.0", "not_comparable"), (false, "2.0.0", "waiting")]
    {
        let mut bench = Bench::new();
        let first = bench.submit("t", "first");
        let agent = bench.ledger().submission(first).unwrap().contestant.agent.clone();
        let listed =
            benchproof_rules::records::AgentVersion { agent, version: label("1.0.0"), pinned };
        bench.say(
            OPERATOR,
            Benchmark { agent_versions: vec![listed], ..Benchmark::new(label("b")) },
        );
        let (mut submission, draft) = Bench::submission("t", "second");
        submission.observed.agent_version = Some(label(used));
        let id = SubmissionId::new(bench.append(VOLUNTEER, (submission, draft)).unwrap().id);
        assert_eq!(bench.standing(id), standing);
    }
}
