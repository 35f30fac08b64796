//! Each flag, on submissions in a real archive, beside the nearest case that raises none.

use benchproof_archive::{Archive, ArchiveError, Log, Logged, Upload, Upstream, UpstreamError};
use benchproof_grader::flags::{Examination, Inspector};
use benchproof_images::{Digest, Shelf};
use benchproof_objects::{Files, Held, Id};
use benchproof_rules::records::*;
use benchproof_rules::task::PATCH_ARTIFACT;
use benchproof_store::Store;
use serde_json::{Value, json};

use crate::bench::*;

const OTHER: u8 = 6;

fn file(path: &str, text: &str) -> Files {
    let mut files = Files::new();
    files.add_file(path, text.to_owned()).unwrap();
    files
}

fn patch(path: &str, lines: std::ops::Range<u32>) -> String {
    let added: String = lines.map(|number| format!("+total += part({number})\n")).collect();
    format!("--- a/{path}\n+++ b/{path}\n{added}")
}

fn reference() -> String {
    patch("code.py", 0..20) + &patch("go.mod", 0..0)
}

fn examine_last(archive: &Archive) -> Result<Examination, ArchiveError> {
    let run = archive.ledger().submitted_runs().next_back().unwrap();
    let Body::Submission(submission) = archive.entry(run.submission.index)?.record.body else {
        panic!("it is no submission")
    };
    Inspector::default().examine(archive, &run, &submission)
}

fn bench() -> Bench {
    bench_with(&reference(), "")
}

fn bench_with(reference: &str, instruction: &str) -> Bench {
    let mut bench = Bench::with_cells(Terms { cooldown_seconds: 0, ..Terms::default() });
    let (mut task, mut draft) = Bench::task("t", "t", "tests");
    task.files = draft.objects.put_files(&file("instruction.md", instruction)).unwrap();
    let solution = file("solution.patch", reference);
    task.solution = Some(Held::withhold(&solution, &mut draft.withheld).unwrap());
    bench.append(OPERATOR, (task, draft)).unwrap();
    bench
}

/// By default an honest one, which comes 10 minutes after its claim.
struct Run {
    volunteer: u8,
    patch: String,
    trajectory: Option<Value>,
    calls: Vec<Value>,
    change: fn(&mut Submission),
}

fn trajectory(model: &str, tool: &str) -> Option<Value> {
    let metrics = json!({"prompt_tokens": 900, "completion_tokens": 100});
    let step =
        json!({"source": "agent", "tool_calls": [{"function_name": tool}], "metrics": metrics});
    Some(json!({"schema_version": "ATIF-v1.6", "agent": {"model_name": model}, "steps": [step]}))
}

fn usage(output: u64, complete: bool) -> Option<Usage> {
    Some(Usage { total: Tokens { output, ..Tokens::default() }, complete, requests: None })
}

impl Default for Run {
    fn default() -> Self {
        let (patch, trajectory) = (patch("code.py", 0..1), trajectory("model", "bash"));
        Self { volunteer: VOLUNTEER, patch, trajectory, calls: Vec::new(), change: |_| {} }
    }
}

impl Run {
    fn changed(change: fn(&mut Submission)) -> Self {
        Self { change, ..Self::default() }
    }

    fn with_patch(patch: String) -> Self {
        Self { patch, ..Self::default() }
    }

    /// Each flag's code, and what it saw.
    fn flags(self, bench: &mut Bench) -> String {
        let (mut run, mut draft) = Bench::answer(bench.claim(self.volunteer, "t"), "t");
        let evidence = self.trajectory.map(|it| file(TRAJECTORY_FILE, &it.to_string()));
        let mut evidence = evidence.unwrap_or_default();
        evidence
            .add_file("calls.jsonl", String::from_iter(self.calls.iter().map(Value::to_string)))
            .unwrap();
        run.evidence = draft.objects.put_files(&evidence).unwrap().into();
        run.artifacts = draft.objects.put_files(&file(PATCH_ARTIFACT, &self.patch)).unwrap().into();
        (run.started_at, run.duration_ms) = (Some(bench.now), Some(600_000));
        run.usage = usage(1000, true);
        (self.change)(&mut run);
        bench.now += 600;
        let id = bench.append(self.volunteer, (run, draft)).unwrap().id;
        bench.grade(GRADER, SubmissionId::new(id), scored("1"));

        let doubts = examine_last(&bench.archive).unwrap().doubts;
        Vec::from_iter(doubts.iter().map(|(code, seen)| format!("{code}: {seen}"))).join("\n")
    }
}

#[track_caller]
fn assert_flags<const N: usize>(cases: [(Run, &str); N]) {
    let mut bench = bench();
    for (run, expected) in cases {
        assert_eq!(run.flags(&mut bench), expected);
    }
}

#[test]
fn a_run_time_has_to_fit_the_lease() {
    assert_flags([
        (Run::changed(|run| run.duration_ms = Some(900_000)), ""),
        (
            Run::changed(|run| run.duration_ms = Some(901_000)),
            "run_time: the run states 901 s, but came 600 s after its claim",
        ),
        (Run::changed(|run| run.started_at = run.started_at.map(|time| time - 300)), ""),
        (
            Run::changed(|run| run.started_at = run.started_at.map(|time| time - 301)),
            "run_time: the run states that it began 301 s before its claim",
        ),
    ]);
}

#[test]
fn a_trajectory_has_to_be_there_and_to_agree() {
    let showing = |trajectory| Run { trajectory, ..Run::default() };
    assert_flags([
        (showing(None), "no_trajectory: the run names a model, but has no trajectory"),
        (
            showing(Some(json!({}))),
            "no_trajectory: it is not an ATIF trajectory: it has no list of `steps`",
        ),
        (Run::changed(|run| run.usage = usage(1100, true)), ""),
        (Run::changed(|run| run.usage = usage(500, false)), ""),
        (
            Run::changed(|run| run.usage = usage(1101, false)),
            "usage_mismatch: the run states 1101 tokens, and its evidence 1000",
        ),
        (
            Run::changed(|run| run.usage = usage(500, true)),
            "usage_mismatch: the run states 500 tokens, and its evidence 1000",
        ),
        (showing(trajectory("maker/Model-20260101", "bash")), ""),
        (
            showing(trajectory("model-pro", "bash")),
            "model_mismatch: the run names model, and its log model-pro",
        ),
        (
            Run::changed(|run| run.observed.model = Some(label("another"))),
            "model_mismatch: the run names model, and its log another",
        ),
        (showing(trajectory("model", "search_files")), ""),
        (showing(trajectory("model", "web_search")), "web_tools: the agent called web_search"),
        (showing(trajectory("model", "WebFetch")), "web_tools: the agent called WebFetch"),
    ]);
}

#[test]
fn the_providers_replies_say_which_model_worked_and_with_which_tools() {
    let call = |main: bool, model: &str, output: u64| {
        let tokens = Tokens { output, ..Tokens::default() };
        json!({"outcome": "answered", "main": main, "model": model, "tokens": tokens})
    };
    let beside = |other: Value| {
        let rest = 1000 - other["tokens"]["output"].as_u64().unwrap_or(0);
        Run { calls: vec![other, call(true, "model", rest)], ..Run::default() }
    };
    assert_flags([
        (beside(call(false, "small", 500)), ""),
        (
            beside(call(false, "small", 501)),
            "model_mismatch: the run names model, but other models wrote 501 of its 1000 output tokens",
        ),
        (beside(call(true, "small", 1)), "model_mismatch: the run names model, and its log small"),
        (beside(json!({"outcome": "provider_failed", "main": true, "model": "small"})), ""),
        (beside(json!({"outcome": "answered", "tools": ["web_search"]})), ""),
        (
            beside(json!({"outcome": "answered", "called": ["exec", "web__run"]})),
            "web_tools: the agent called web__run",
        ),
    ]);
}

#[test]
fn edits_that_can_sway_the_tests_are_named_unless_the_reference_makes_them() {
    let editing = |path| Run::with_patch(patch(path, 0..1));
    assert_flags([
        (editing("go.mod"), ""),
        (editing("src/vendor.go"), ""),
        (editing("web/package.json"), "dependency_manifest: the patch edits web/package.json"),
        (editing("vendor/lib/a.go"), "vendored_code: the patch edits vendor/lib/a.go"),
        (editing("tests/conftest.py"), "test_hooks: the patch edits tests/conftest.py"),
        (
            Run::with_patch(patch("a_test.go", 0..0) + "+func TestMain(m *testing.M) {\n"),
            "test_hooks: the patch adds a TestMain",
        ),
    ]);
}

#[test]
fn a_patch_is_compared_with_the_reference_and_its_flag_does_not_say_how_closely() {
    let seen = "matches_reference: the patch repeats the reference solution";
    assert_flags([
        (Run::with_patch(reference()), seen),
        (Run::with_patch(patch("moved.txt", 4..90).replace(" += ", "+=")), seen),
        (Run::with_patch(patch("code.py", 5..90)), ""),
    ]);
}

#[test]
fn an_answer_with_one_right_form_is_no_copy() {
    let code = |lines| patch("code.py", lines);
    let moved = code(0..20) + &code(0..20).replace("\n+t", "\n-t");
    let dictated = code(0..20).replace("\n+t", "\n    t");
    for (answer, instruction, is_copy) in [
        (code(0..6), "", true),
        (code(0..5), "", false),
        (patch("answer.csv", 0..20), "", false),
        (moved, "", false),
        (code(0..20), &dictated, false),
    ] {
        let mut bench = bench_with(&answer, instruction);
        for volunteer in [VOLUNTEER, OTHER] {
            let said = Run { volunteer, ..Run::with_patch(answer.clone()) }.flags(&mut bench);
            let seen = "matches_reference: the patch repeats the reference solution";
            assert_eq!(said, if is_copy { seen } else { "" }, "{answer}");
        }
    }
}

#[test]
fn a_patch_is_compared_with_the_earlier_ones_of_other_vouched_volunteers() {
    let mut bench = bench();
    let mut flags = |volunteer, lines| {
        Run { volunteer, ..Run::with_patch(patch("code.py", lines)) }.flags(&mut bench)
    };
    assert_eq!([flags(VOLUNTEER, 100..120), flags(VOLUNTEER, 100..120)], ["", ""]);
    assert_eq!([flags(OTHER, 110..130), flags(VOLUNTEER, 110..130)], ["", ""]);
    let said = flags(OTHER, 102..122);
    let first = bench.ledger().submissions()[0].id;
    assert_eq!(
        said,
        format!("matches_other_volunteer: the patch repeats that of submission {first}")
    );
}

#[test]
fn whoever_sent_a_patch_first_is_not_flagged_for_sending_it_again() {
    let mut bench = bench();
    let is_flagged = [VOLUNTEER, OTHER, VOLUNTEER].map(|volunteer| {
        let run = Run { volunteer, ..Run::with_patch(patch("code.py", 100..120)) };
        !run.flags(&mut bench).is_empty()
    });
    assert_eq!(is_flagged, [false, true, false]);
}

#[test]
fn a_copy_whose_patch_is_removed_before_it_is_examined_keeps_the_first_ones_flag() {
    let mut bench = bench();
    for _ in 0..2 {
        Run::with_patch(reference()).flags(&mut bench);
    }
    let first = bench.ledger().submissions()[0].id;
    bench.flag(first, &[FlagCode::MatchesReference]);
    bench.say(OPERATOR, Remove { blob: Id::of(reference().as_bytes()), reason: label("a token") });
    bench.archive.erase_removed().unwrap();
    let found = examine_last(&bench.archive).unwrap();
    assert_eq!(Vec::from_iter(found.doubts.into_keys()), [FlagCode::MatchesReference]);
}

/// A hub that cannot be reached for the tree of this id.
struct CutOff(Id);

impl Upstream for CutOff {
    fn pull(&self, _: &Store, _: &mut Log) -> Result<(), UpstreamError> {
        Ok(())
    }

    fn push(&self, _: &Upload) -> Result<Logged, UpstreamError> {
        Err("cut off".into())
    }

    fn push_all(&self, _: &[Upload]) -> Result<Vec<Logged>, UpstreamError> {
        Err("cut off".into())
    }

    fn fetch_nodes(
        &self,
        _: &Store,
        _: std::collections::BTreeSet<Id>,
    ) -> Result<(), UpstreamError> {
        Ok(())
    }

    fn has_opening(&self, _: Id) -> Result<bool, UpstreamError> {
        Err("cut off".into())
    }

    fn send_image(&self, _: &Shelf, _: Digest) -> Result<(), UpstreamError> {
        Err("cut off".into())
    }

    fn withdraw_image(&self, _: Digest) -> Result<(), UpstreamError> {
        Err("cut off".into())
    }

    fn fetch(&self, _: &Store, trees: &[Held]) -> Result<(), UpstreamError> {
        if trees.iter().any(|tree| tree.id() == self.0) { Err("cut off".into()) } else { Ok(()) }
    }
}

#[test]
fn a_reference_that_cannot_be_fetched_does_not_let_a_copy_pass() {
    let mut bench = bench();
    Run::with_patch(reference()).flags(&mut bench);
    let solution = bench.ledger().tasks().next().unwrap().task.solution.unwrap();
    let replica = Archive::open(bench.dir.path())
        .unwrap()
        .following(Box::new(CutOff(solution.id())))
        .unwrap();
    assert!(told(&examine_last(&replica).err().unwrap()).ends_with("cut off"));
}

#[test]
fn a_high_share_of_abandoned_claims_is_flagged_until_it_falls() {
    let mut bench = bench();
    for _ in 0..4 {
        bench.say(VOLUNTEER, claim("t"));
        bench.now += 3600;
    }
    let unstarted = bench.claim(VOLUNTEER, "t");
    bench.say(VOLUNTEER, Release { claim: unstarted });
    assert_eq!(Run::default().flags(&mut bench), "");
    bench.claimed_run(VOLUNTEER, "t", |run| run.ending = Ending::Cancelled);
    for claims in 7..15 {
        let seen = format!("its volunteer abandoned 5 of the {claims} claims before");
        assert_eq!(Run::default().flags(&mut bench), format!("abandoned_claims: {seen}"));
    }
    assert_eq!(Run::default().flags(&mut bench), "");
}
