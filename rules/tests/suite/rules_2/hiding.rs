use benchproof_objects::{Files, Held, Id, Link, Source};
use benchproof_rules::{
    Fraction, MAX_LIST_NODE_BYTES, MAX_SMALL_NODE_BYTES, ScorerVersion, scorers,
};

use super::*;

#[test]
fn nothing_about_a_public_task_may_be_withheld() {
    let mut bench = bench();
    bench.refuses(
        VOLUNTEER,
        Bench::submission("t", "hidden patch"),
        "nothing about it may be withheld",
    );
    let (mut half, mut draft) = Bench::submission("t", "patch");
    half.evidence = draft.hold(&one_file("log"), true).unwrap();
    bench.refuses(VOLUNTEER, (half, draft), "may be withheld");

    let id = bench.submit("t", "patch");
    bench.refuses(GRADER, bench.grade_of(id, scored("1"), "hidden log"), "may be withheld");
    let mut draft = Draft::default();
    let details = draft.hold(&one_file("seen"), true).unwrap();
    let flag = Flag { submission: id, codes: [FlagCode::RunTime].into(), details };
    bench.refuses(GRADER, (flag, draft), "may be withheld");
}

#[test]
fn a_reveal_ends_the_withholding() {
    let mut bench = bench();
    bench.add_task("t", "t", "hidden tests");
    bench.refuses(VOLUNTEER, Bench::submission("t", "patch"), "must be withheld too");
    let tests = bench.ledger().tasks().next().unwrap().tests_files;
    let (mut draft, opening) = (Draft::default(), Link::new(tests.id()));
    let private = bench.archive.store().withheld();
    let content = benchproof_objects::closure(private, [opening.into()]).unwrap();
    draft.objects.copy(private, content.ids()).unwrap();
    bench.append(OPERATOR, (Reveal { openings: vec![opening] }, draft)).unwrap();
    bench.refuses(VOLUNTEER, Bench::submission("t", "hidden patch"), "may be withheld");
    bench.submit("t", "patch");
}

#[test]
fn a_reward_from_beside_hidden_tests_has_two_decimal_places() {
    let mut bench = bench();
    bench.add_task("t", "t", "hidden tests");
    let id = bench.submit("t", "hidden patch");
    bench.refuses(GRADER, bench.grade_of(id, scored("1/3"), "hidden log"), "two decimal places");
    bench.append(GRADER, bench.grade_of(id, scored("33/100"), "hidden log")).unwrap();

    let tests: Tests =
        bench.archive.store().node(bench.ledger().tasks().next().unwrap().task.tests).unwrap();
    let score = |version, tests: &Tests, stated: &'static str| {
        let mut output = Files::new();
        output.add_file("reward.txt", stated).unwrap();
        let outcome = scorers::score(version, tests, &Files::new(), &Files::new(), &output).outcome;
        outcome.reward().map(Fraction::to_string).unwrap()
    };
    let stated = ["0", "0.004999", "0.005", "0.114802", "0.995", "0.999999999", "1"];
    assert_eq!(
        stated.map(|it| score(ScorerVersion::V2, &tests, it)),
        ["0", "0", "1/100", "11/100", "99/100", "99/100", "1"]
    );
    assert_eq!(score(ScorerVersion::V1, &tests, "0.005"), "1/200");
    let public = Tests { files: Held::Public(Id::of(b"")), ..tests };
    assert_eq!(score(ScorerVersion::V2, &public, "0.005"), "1/200");
}

#[test]
fn each_node_that_a_volunteer_sends_has_a_size_limit() {
    type Swell = fn(&mut Submission, &mut Draft);
    let swells: [(&str, Swell); 5] = [
        ("its agent has", |run, draft| {
            let command = Some(vec!["x".repeat(MAX_SMALL_NODE_BYTES)]);
            let agent = Agent { command, ..draft.objects.node(run.agent).unwrap() };
            run.agent = draft.objects.put_node(&agent).unwrap();
        }),
        ("its image has", |run, draft| {
            run.image =
                Some(draft.objects.put_node(&image(&"x".repeat(MAX_SMALL_NODE_BYTES))).unwrap());
        }),
        ("its record has", |run, _| {
            let file = "log".to_owned().try_into().unwrap();
            run.redactions = vec![Redaction { file, what: label("token"), count: 1 }; 2000];
        }),
        ("its statement has", |run, draft| {
            let settings =
                vec![Variable { name: "x".repeat(MAX_LIST_NODE_BYTES), value: String::new() }];
            let statement = Statement { settings, ..draft.objects.node(run.statement).unwrap() };
            (run.statement, run.drifted) = (draft.objects.put_node(&statement).unwrap(), true);
        }),
        ("its requests has", |run, draft| {
            let requests = vec![Request::default(); 20_000];
            let requests = Some(draft.objects.put_node(&Requests { requests }).unwrap());
            run.usage = Some(Usage { total: Tokens::default(), complete: true, requests });
        }),
    ];
    for (reason, swell) in swells {
        // What the first rules took is no way around the limit afterwards.
        let mut bench = Bench::under(RulesVersion::V1, |_| {});
        let (mut run, mut draft) = Bench::submission("t", "patch");
        swell(&mut run, &mut draft);
        bench.append(VOLUNTEER, (run.clone(), draft.clone())).unwrap();
        bench.say(OPERATOR, Rules { rules: 2 });
        bench.refuses(VOLUNTEER, (run, draft), reason);
    }
}
