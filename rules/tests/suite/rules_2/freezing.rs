use benchproof_objects::Source;
use benchproof_rules::records::FlagCode::*;

use super::*;

const ALL: [FlagCode; 12] = [
    RunTime,
    NoTrajectory,
    UsageMismatch,
    ModelMismatch,
    WebTools,
    DependencyManifest,
    VendoredCode,
    TestHooks,
    MatchesReference,
    MatchesOtherVolunteer,
    AbandonedClaims,
    EffortMismatch,
];

/// The flags that freeze such a run.
fn freezing(bench: &mut Bench, who: u8, agent: &str, reward: &str) -> Vec<FlagCode> {
    let freezes = |code: &FlagCode| {
        let id = graded(bench, who, reward, |run, draft| {
            let named = Agent { name: label(agent), ..draft.objects.node(run.agent).unwrap() };
            run.agent = draft.objects.put_node(&named).unwrap();
        });
        bench.flag(id, &[*code]);
        bench.standing(id) == "frozen"
    };
    ALL.into_iter().filter(freezes).collect()
}

#[test]
fn any_flag_freezes_a_pass_and_only_another_contestants_run_hides_a_0() {
    let mut bench = bench();
    assert_eq!(freezing(&mut bench, VOLUNTEER, "agent", "1/100"), ALL);
    assert_eq!(freezing(&mut bench, VOLUNTEER, "oracle", "1"), ALL);
    assert_eq!(freezing(&mut bench, VOLUNTEER, "agent", "0"), [ModelMismatch, EffortMismatch]);
}

#[test]
fn an_operators_own_runs_need_not_prove_honesty() {
    let mut bench = bench();
    bench.vouch_for(OPERATOR);
    assert_eq!(
        freezing(&mut bench, OPERATOR, "agent", "1"),
        [
            ModelMismatch,
            WebTools,
            DependencyManifest,
            VendoredCode,
            TestHooks,
            MatchesReference,
            EffortMismatch
        ]
    );
    assert_eq!(freezing(&mut bench, OPERATOR, "oracle", "1"), []);
}

#[test]
fn a_benchmarks_own_list_replaces_the_default() {
    let mut bench = bench();
    bench.vouch_for(OPERATOR);
    bench.say(OPERATOR, Benchmark { freeze_on: [RunTime].into(), ..Benchmark::new(label("b")) });
    assert_eq!(freezing(&mut bench, OPERATOR, "agent", "1"), [RunTime]);
    assert_eq!(freezing(&mut bench, VOLUNTEER, "agent", "0"), []);
    bench.say(OPERATOR, Benchmark { never_freeze: true, ..Benchmark::new(label("b")) });
    assert_eq!(freezing(&mut bench, VOLUNTEER, "agent", "1"), []);
}

#[test]
fn a_flagged_run_waits_for_its_grade_and_then_for_a_review() {
    let mut bench = bench();
    let id = bench.submit("t", "patch");
    bench.flag(id, &[TestHooks]);
    assert_eq!(bench.standing(id), "waiting");
    bench.grade(GRADER, id, scored("1"));
    assert_eq!(bench.standing(id), "frozen");
    bench.review(id, Decision::Restore);
    assert_eq!(bench.standing(id), "1");
}

#[test]
fn a_copy_of_a_graded_pass_does_not_count_before_it_is_examined() {
    let mut bench = bench();
    for (patch, reward) in [("good", "1"), ("bad", "0")] {
        let first = bench.submit("t", patch);
        bench.grade(GRADER, first, scored(reward));
    }
    let [copy, same, failure] = ["good", "good", "bad"].map(|patch| bench.submit("t", patch));
    assert_eq!([copy, same, failure].map(|id| bench.standing(id)), ["waiting", "waiting", "0"]);
    bench.flag(copy, &[MatchesOtherVolunteer]);
    bench.flag(same, &[]);
    assert_eq!([copy, same].map(|id| bench.standing(id)), ["frozen", "1"]);
}
