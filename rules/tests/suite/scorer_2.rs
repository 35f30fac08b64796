//! What scorer 2 reads and scorer 1 does not, with what scorer 1 goes on giving.

use benchproof_objects::Files;
use benchproof_rules::ScorerVersion::{self, V1, V2};
use benchproof_rules::records::Scorer;
use benchproof_rules::reports::{ReportFormat, Status, read_junit};
use benchproof_rules::scorers::score;

use crate::scorings::{summary, tests};
use crate::tests_scorer::{config, files};

/// The first letter of each test's status, in the report's order.
fn statuses(version: ScorerVersion, file: &str, report: &[u8]) -> String {
    let format = if file.ends_with("xml") { ReportFormat::Junit } else { ReportFormat::CtrfByName };
    let Ok(results) = format.read(version, report) else { return "unreadable".into() };
    results.iter().map(|(_, test)| format!("{:?}", test.status).remove(0)).collect()
}

#[test]
fn the_reports_of_real_runners_are_read() {
    for (file, by_1, by_2) in [
        ("bats.xml", "unreadable", "PPFSP"),
        ("bun.xml", "PPFSSP", "PPFSSP"),
        ("go.xml", "FSPPPP", "FSPPPP"),
        ("googletest.xml", "unreadable", "PPFSS"),
        // jest-junit writes a test that is still to do just as one that passed.
        ("jest.xml", "unreadable", "PPFSPP"),
        ("jest.json", "PPFSSP", "PPFSSP"),
        ("node.xml", "unreadable", "PPFSSP"),
        ("pytest.xml", "PPFSSP", "PPFSSP"),
        ("pytest.json", "PPFSSP", "PPFSSP"),
        ("surefire.xml", "unreadable", "PPFPS"),
    ] {
        let path = format!("{}/tests/reports/{file}", env!("CARGO_MANIFEST_DIR"));
        let report = std::fs::read(path).unwrap();
        assert_eq!([V1, V2].map(|it| statuses(it, file, &report)), [by_1, by_2], "{file}");
        let end = report.trim_ascii_end().len();
        for cut in (0..end).step_by(7) {
            assert_eq!(statuses(V2, file, &report[..cut]), "unreadable", "{file} at {cut}");
        }
    }
}

#[test]
fn a_case_can_say_by_its_attributes_that_it_did_not_pass() {
    let report = br#"<s><testcase name="a" status="run" result="completed"/>
        <testcase name="b" status="notrun"/><testcase name="c" status="run" result="skipped"/>
        <testcase name="d" status="disabled"/><testcase name="e" status="fail"/>
        <testcase name="f" status="notrun"><error message="why"/></testcase></s>"#;
    assert_eq!([V1, V2].map(|it| statuses(it, "xml", report)), ["PPPPPF", "PSSSFF"]);
}

#[test]
fn a_name_is_the_same_however_its_report_is_written() {
    let case = "<testcase name='caf\u{e9} &amp; b'/>";
    let utf_16 =
        format!("\u{feff}<s>{case}</s>").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for report in [
        utf_16,
        b"<?xml version='1.0' encoding='ISO-8859-1'?><testcase name='caf\xe9 &amp; b'/>".to_vec(),
        "<testcase name='caf&#xe9;\r\n& b' name='other' message='<&#0;&#xD800;'/>".into(),
        format!("\u{feff}a warning\n<s>&nbsp; & &#0;</s><s>{case}</s>done").into(),
    ] {
        let read = read_junit(V2, &report).unwrap();
        assert_eq!((&*read[0].name, read[0].status), ("caf\u{e9} & b", Status::Passed));
        assert!(read_junit(V1, &report).is_err());
    }
    let report =
        br#"{"results": {"tests": [{"name": "\\\" NaN", "status": "passed", "duration": NaN}]}}"#;
    assert_eq!(ReportFormat::CtrfByName.read(V2, report).unwrap()[0].0, "\\\" NaN");
    assert_eq!(statuses(V1, "json", report), "unreadable");
}

fn outcomes(scorer: Scorer, output: &[(&str, &str)]) -> [String; 2] {
    let lists = files(&[("config.json", &config("junit", "", &["a"], &["b"]))]);
    [V1, V2].map(|it| summary(&score(it, &tests(scorer), &lists, &Files::new(), &files(output))))
}

#[test]
fn reward_files_are_read_as_harbors_tasks_write_them() {
    let (text, json, bad) = ("reward.txt", "reward.json", "bad_reward");
    let long = format!(r#"{{"reward": 0, "log": "{}"}}"#, "x".repeat(100_000));
    for (output, expected) in [
        (&[(text, "1.0000000000000002")][..], [bad, "1"]),
        (&[(text, "-2.7e-17")], [bad, "0"]),
        (&[(text, "\u{feff}1\r\n")], [bad, "1"]),
        (&[(json, r#"{"correctness": 1, "performance": 0}"#)], [bad, "0.500000"]),
        (&[(json, r#"{"a": true, "b": 1, "c": 1.0}"#), (text, "1")], [bad, "1"]),
        (&[(json, r#"{"a": 0, "b": 0, "apply_failed": 1}"#)], [bad, "0 apply_failed"]),
        (&[(json, r#"{"reward": 1, "ratio": NaN, "seconds": 90}"#)], [bad, "1"]),
        (&[(json, &long)], [bad, "0"]),
        (&[(json, r#"{"a": 1, "b": NaN}"#)], [bad, bad]),
        (&[(json, "{}")], [bad, bad]),
        (&[(text, "-1")], [bad, bad]),
        (&[(text, "inf")], [bad, bad]),
        (&[(text, "1.5")], [bad, "unreadable_report"]),
        // A file that the patch planted neither hides the other's 0, nor replaces it.
        (&[(text, "1.5"), (json, r#"{"reward": 0}"#)], [bad, bad]),
        (&[(text, "1"), (json, r#"{"a": 0, "b": 0}"#)], [bad, "rewards_disagree"]),
    ] {
        assert_eq!(outcomes(Scorer::RewardFile, output), expected, "{output:.60?}");
    }
}

#[test]
fn only_what_may_be_a_pass_is_our_error() {
    let (passes, fails) = ("<testcase name='a'/>", "<testcase name='a'><failure/></testcase>");
    let report = |case: &str, rest: &str| format!("<s>{case}<testcase name='b'/>{rest}");
    let (one, zero) = (r#"{"reward": 1}"#, r#"{"reward": 0, "p2p_passed": 0}"#);
    let (ours, disagree) = ("unreadable_report", "rewards_disagree");
    for (report, stated, expected) in [
        (report(passes, "&#27;</s>"), one, [disagree, "1"]),
        (report(passes, "<b></s>"), one, [disagree, ours]),
        // The tests' own reader gave up at the colour code.
        (report(passes, "&#27;</s>"), zero, ["0", ours]),
        (report(fails, "&#27;</s>"), zero, ["0", "0"]),
        (report(fails, "<b></s>"), zero, ["0", "0"]),
        (report(fails, "</s>"), r#"{"reward": 2}"#, ["bad_reward", "bad_reward"]),
        (report(fails, "</s>"), one, [disagree, disagree]),
        (report(passes, "</s>"), zero, [disagree, disagree]),
        // The patch ended the run, with status 0.
        (report(passes, ""), one, [disagree, disagree]),
        (report(passes, "<testcase na"), one, [disagree, disagree]),
        (String::new(), one, [disagree, disagree]),
    ] {
        let output = [("new", &*report), ("reward.json", stated)];
        assert_eq!(outcomes(Scorer::TestLists, &output), expected, "{output:?}");
    }
}
