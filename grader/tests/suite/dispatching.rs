//! A whole grader on a real archive. Its task has an answer key, so no code has to run.

use std::num::NonZeroUsize;

use benchproof_archive::Regrading;
use benchproof_grader::Sandboxes;
use benchproof_grader::grading::{Event, Grader, GradingError, Observer};
use benchproof_grader::intake::BenchmarkPlan;
use benchproof_objects::{Files, Id, Source};
use benchproof_rules::RulesVersion;
use benchproof_rules::records::*;
use benchproof_rules::task::ANSWER_KEY_FILE;
use benchproof_sandbox::Sandbox;
use benchproof_store::Store;

use crate::bench::*;

const STRANGER: u8 = 9;

struct Builtin(Box<dyn Sandbox>);

impl Sandboxes for Builtin {
    fn open(&self, _: benchproof_sandbox::Kind) -> benchproof_sandbox::Result<&dyn Sandbox> {
        Ok(&*self.0)
    }
}

fn builtin() -> Builtin {
    Builtin(benchproof_sandbox::connect(benchproof_sandbox::Kind::Builtin).unwrap())
}

/// What was named as lost.
struct Losses(Vec<String>);

impl Observer for Losses {
    type Error = GradingError;

    fn is_passing(&self, _: &GradingError) -> bool {
        false
    }

    fn observe(&mut self, event: Event<'_, GradingError>) {
        match event {
            Event::InputLost(_, why) => self.0.push(why.to_owned()),
            Event::GaveUp(_, error) | Event::NotExamined(_, error) => panic!("{}", told(&error)),
            _ => {}
        }
    }
}

fn bench_under(rules: RulesVersion) -> Bench {
    let mut bench = Bench::under(rules, |_| {});
    let (mut task, mut draft) = Bench::task("t", "t", "tests");
    let mut key = Files::new();
    key.add_file(ANSWER_KEY_FILE, r#"{"edges": [{"a": "A", "b": "B"}]}"#).unwrap();
    let files = draft.objects.put_files(&key).unwrap().into();
    let tests = Tests { files, scorer: Scorer::Edges, ..draft.objects.node(task.tests).unwrap() };
    task.tests = draft.objects.put_node(&tests).unwrap();
    bench.append(OPERATOR, (task, draft)).unwrap();
    bench
}

fn grade(bench: &mut Bench, who: u8) -> Vec<String> {
    let grader = Grader {
        hub: None,
        key: key(who),
        store: Store::open(bench.dir.path()).unwrap(),
        sandboxes: &builtin(),
        workers: NonZeroUsize::MIN,
        regrading: Regrading { errors: false, scored_by_others: true },
        watch_until: None,
    };
    let mut losses = Losses(Vec::new());
    grader.run(&mut bench.archive, &mut losses).unwrap();
    losses.0
}

/// What grading adds to the log: `grade`, or a flag's submission and how many codes it has.
fn signed_by(who: u8, bench: &mut Bench, submissions: &[SubmissionId]) -> Vec<String> {
    let from = bench.ledger().size();
    grade(bench, who);
    let say = |index| match bench.archive.entry(index).unwrap().record.body {
        Body::Flag(flag) => {
            let number = submissions.iter().position(|id| *id == flag.submission).unwrap();
            format!("run {number}: {} codes", flag.codes.len())
        }
        body => body.kind().to_string(),
    };
    (from..bench.ledger().size()).map(say).collect()
}

/// It names no model, so it needs no trajectory.
fn submit_clean(bench: &mut Bench, patch: &str) -> SubmissionId {
    bench.submit_changed("t", patch, |run, _| run.model = None)
}

#[test]
fn a_repeat_gets_a_flag_record_even_if_it_is_clean_and_nothing_is_waiting() {
    let mut bench = bench_under(RulesVersion::V2);
    let first = submit_clean(&mut bench, "same");
    assert_eq!(signed_by(GRADER, &mut bench, &[first]), ["grade"]);
    let runs = [first, submit_clean(&mut bench, "same")];
    assert_eq!(signed_by(GRADER, &mut bench, &runs), ["run 1: 0 codes"]);
    assert_eq!(signed_by(GRADER, &mut bench, &runs), [""; 0]);
}

#[test]
fn a_run_that_could_count_later_is_flagged_before_the_grade_that_it_shares() {
    let mut bench = bench_under(RulesVersion::V2);
    let void = bench.submit("t", "same");
    bench.review(void, Decision::Void);
    assert_eq!(signed_by(GRADER, &mut bench, &[]), [""; 0]);
    let runs = [void, submit_clean(&mut bench, "same")];
    assert_eq!(signed_by(GRADER, &mut bench, &runs), ["run 0: 1 codes", "run 1: 0 codes", "grade"]);
}

#[test]
fn each_graders_grade_comes_with_its_own_flag_unless_a_review_has_answered_it() {
    let mut bench = bench_under(RulesVersion::V2);
    let runs = [bench.submit("t", "reviewed"), bench.submit("t", "open")];
    grade(&mut bench, GRADER);
    bench.review(runs[0], Decision::Restore);
    let mut signed = signed_by(SECOND_GRADER, &mut bench, &runs);
    assert_eq!(signed.pop().unwrap(), "grade");
    assert_eq!(signed, ["grade", "run 1: 1 codes"]);
}

#[test]
fn a_vouched_run_is_examined_before_any_strangers() {
    let mut bench = bench_under(RulesVersion::V2);
    let (run, draft) = Bench::submission("t", "a stranger's");
    let stranger = SubmissionId::new(bench.append(STRANGER, (run, draft)).unwrap().id);
    let runs = [stranger, bench.submit("t", "vouched")];
    assert_eq!(signed_by(GRADER, &mut bench, &runs)[0], "run 1: 1 codes");
}

#[test]
fn a_removed_patch_is_named_and_the_rest_is_graded() {
    for (rules, standing, named) in
        [(RulesVersion::V1, "waiting", true), (RulesVersion::V2, "error", false)]
    {
        let mut bench = bench_under(rules);
        let runs = ["leak", "sound"].map(|patch| submit_clean(&mut bench, patch));
        let blob = Id::of(b"leak");
        bench.say(OPERATOR, Remove { blob, reason: label("a token") });
        bench.archive.erase_removed().unwrap();
        let lost = named.then(|| format!("object {blob} has been removed or lost"));
        assert_eq!(grade(&mut bench, GRADER), Vec::from_iter(lost));
        assert_eq!(runs.map(|id| bench.standing(id)), [standing, "0"]);
    }
}

#[test]
fn an_empty_freeze_on_freezes_nothing_under_either_rules() {
    for (rules, never_freeze) in [(RulesVersion::V1, false), (RulesVersion::V2, true)] {
        let mut bench = bench_under(rules);
        let path = bench.dir.path().join("b.toml");
        std::fs::write(&path, "name = 'b'\nfreeze_on = []\n[[agents]]\nname = 'agent'").unwrap();
        let plan = BenchmarkPlan::read(&path).unwrap();
        let mut apply = || {
            let applied =
                plan.apply(&mut bench.archive, &key(OPERATOR), &builtin(), true, &mut |_| {});
            applied.unwrap().signed.len()
        };
        assert_eq!([apply(), apply()], [1, 0]);
        assert_eq!(bench.ledger().benchmark("b").unwrap().never_freeze, never_freeze);
    }
}
