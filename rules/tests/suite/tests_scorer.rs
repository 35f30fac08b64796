use benchproof_objects::Files;
use benchproof_rules::ScorerVersion;
use benchproof_rules::reports::TestLists;
use benchproof_rules::scorers::{TestsScore, score_tests};
use benchproof_store::FilesIo;
use serde_json::{Value, json};

pub(crate) fn files(entries: &[(&str, &str)]) -> Files {
    let mut files = Files::new();
    for (path, content) in entries {
        files.add_file(path, (*content).to_owned()).unwrap();
    }
    files
}

pub(crate) fn config(format: &str, node_id: &str, f2p: &[&str], p2p: &[&str]) -> String {
    let reports = ["/logs/verifier/base", "/logs/verifier/new"];
    let grade = json!({"format": format, "node_id": node_id, "reports": reports});
    json!({"f2p_node_ids": f2p, "p2p_node_ids": p2p, "grade": grade}).to_string()
}

pub(crate) fn ctrf(tests: &[(&str, &str)]) -> String {
    let test = |(name, status): &(&str, &str)| json!({"name": name, "status": status});
    json!({"results": {"tests": tests.iter().map(test).collect::<Value>()}}).to_string()
}

fn score(config: &str, output: &[(&str, &str)]) -> TestsScore {
    score_tests(
        ScorerVersion::V1,
        &TestLists::parse(config.as_bytes()).unwrap().unwrap(),
        &files(output),
    )
}

fn failing(score: &TestsScore) -> Vec<(&str, &str)> {
    score.failing.iter().map(|test| (test.id.as_str(), test.status)).collect()
}

#[test]
fn the_worst_status_wins_and_absent_is_not_passed() {
    let base = ctrf(&[("a", "failed"), ("b", "passed"), ("c", "passed"), ("unlisted", "failed")]);
    let new = ctrf(&[("a", "skipped"), ("a", "passed"), ("b", "pending")]);
    let lists = config("ctrf", "name", &["a", "b", "c", "c"], &["d"]);
    let score = score(&lists, &[("base", &base), ("new", &new)]);
    assert_eq!(failing(&score), [("a", "failed"), ("b", "skipped"), ("d", "absent")]);
    assert_eq!((score.f2p_passed, score.f2p_total, score.p2p_total), (1, 3, 1));
}

#[test]
fn an_empty_fail_to_pass_list_solves_nothing() {
    let score =
        score(&config("ctrf", "name", &[" "], &["a"]), &[("new", &ctrf(&[("a", "passed")]))]);
    assert!(score.failing.is_empty() && !score.is_solved());
}

#[test]
fn ids_are_trimmed_and_otherwise_exact() {
    let long = "x".repeat(2500);
    let names = ["edge\u{a0}", "in\u{a0}side", "two  spaces", "Case", &long];
    let report = ctrf(&names.map(|name| (name, "passed")));
    let listed = [" edge ", "in\u{a0}side", "in side", "two spaces", "case", &long];
    let score = score(&config("ctrf", "name", &listed, &[]), &[("new", &report)]);
    assert_eq!(failing(&score), ["case", "in side", "two spaces"].map(|id| (id, "absent")));
}

#[test]
fn thirty_thousand_tests_are_counted() {
    let names: Vec<String> = (0..30_000).map(|n| format!("t{n}")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let report = ctrf(&names.iter().map(|name| (*name, "passed")).collect::<Vec<_>>());
    let score = score(&config("ctrf", "name", &names[..1], &names), &[("base", &report)]);
    assert!(score.is_solved());
    assert_eq!(score.p2p_passed, 30_000);
}

#[test]
fn ctrf_ids_take_the_outermost_suite_and_odd_fields_spoil_nothing() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let report = format!(
        r#"{{"results": {{"tests": [7, {{"status": "failed"}},
            {{"name": "a", "suite": ["s", "inner"], "status": " PASSED", "extra": {deep}}},
            {{"name": "b", "suite": "s", "status": "passed"}},
            {{"name": 3, "suite": null, "status": "passed"}},
            {{"name": "d", "message": "", "trace": "half \ud83d"}}]}}}}"#
    );
    let lists = config("ctrf", "suite.name", &["s.a", "s.b", "3", "d"], &[]);
    let score = score(&lists, &[("new", &report)]);
    assert_eq!(failing(&score), [("d", "failed")]);
    assert!(score.failing[0].reason.starts_with("half "));
}

#[test]
fn junit_gives_each_failure_its_reason() {
    let report = "\u{feff}<?xml version='1.0'?>\r\n<testsuites><testsuite><testsuite>
        <testcase classname='m.C' name='a&amp;b&#10;c'><system-out>fine</system-out></testcase>
        <testcase name='bare'/>
        <testcase classname='m' name='f'><skipped/>
          <error message='boom'>1 &lt; 2 <![CDATA[<raw>]]></error><failure message='later'/>
        </testcase></testsuite></testsuite></testsuites>";
    let score =
        score(&config("junit", "", &["m.C.a&b\nc", "bare", "m.f"], &[]), &[("new", report)]);
    assert_eq!(failing(&score), [("m.f", "failed")]);
    assert_eq!(score.failing[0].reason, "boom\n1 < 2 <raw>");
}

#[test]
fn a_report_that_is_not_well_formed_gives_no_results() {
    let case = "<testcase name='a'/>";
    for (report, fault) in [
        (format!("<s>{case}"), "cut short"),
        (format!("<s>{case}</s><s/>"), "second root"),
        (format!("<s>{case}</s>done"), "outside the root"),
        (format!("<s>{case}\x1b[0m</s>"), "forbids"),
        (format!("<s>{case}&#27;</s>"), "forbids"),
        (format!("<s a='<'>{case}</s>"), "bare"),
        (format!("<!DOCTYPE s [<!ENTITY e 'x'>]><s>{case}&e;</s>"), "not predefined"),
        (format!("{}{case}{}", "<s>".repeat(300), "</s>".repeat(300)), "nested"),
    ] {
        let score = score(&config("junit", "", &["a"], &[]), &[("new", &report)]);
        assert_eq!(failing(&score), [("a", "absent")]);
        assert_eq!(score.report_faults[0], "/logs/verifier/base is missing");
        assert!(score.report_faults[1].contains(fault), "{:?}", score.report_faults);
    }
}

#[test]
fn a_moved_report_is_found_by_its_base_name() {
    let (good, bad) = (ctrf(&[("a", "passed")]), ctrf(&[("a", "failed")]));
    let lists = config("ctrf", "name", &["a"], &[]);
    assert!(score(&lists, &[("a/deeper/new", &bad), ("reports/new", &good)]).is_solved());
}

#[test]
fn a_bad_config_names_the_key() {
    let fault = |config: &str| TestLists::parse(config.as_bytes()).unwrap_err().to_string();
    assert!(fault(&config("tap", "", &["a"], &[])).contains("grade.format"));
    assert!(fault(&config("ctrf", "id", &["a"], &[])).contains("grade.node_id"));
    assert!(fault(r#"{"f2p_node_ids": [], "grade": {}}"#).contains("grade.reports"));
    assert!(fault(r#"{"f2p_node_ids": "a", "grade": {"reports": ["r"]}}"#).contains("f2p_node"));
    assert_eq!(TestLists::parse("\u{feff}{\"other\": 1}".as_bytes()).unwrap(), None);
}

mod with_tools {
    use std::fs;
    use std::path::PathBuf;

    use benchproof_objects::FilesLimit;
    use benchproof_rules::reports::{Status, read_ctrf, read_junit};

    use super::*;

    fn shared(folder: &str) -> Files {
        let data = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
        Files::read_folder(&data.join(folder), FilesLimit::default()).unwrap()
    }

    #[test]
    #[ignore = "needs ../shared/data"]
    fn agrees_with_deepswes_grader() {
        let (scoring, mut cases) = (shared("scoring"), 0);
        for (path, expected) in scoring.regular_files() {
            let Some(case) = path.as_str().strip_suffix("/reward.json") else { continue };
            let task = case.split('/').next().unwrap();
            let config = scoring.file(&format!("{task}/config.json")).unwrap();
            let lists = TestLists::parse(config).unwrap().unwrap();
            let [score, by_2] =
                ScorerVersion::ALL.map(|it| score_tests(it, &lists, &scoring.folder(case)));
            assert_eq!(score.failing, by_2.failing, "{case}");
            let expected: Value = serde_json::from_slice(expected).unwrap();
            let keys = ["reward", "f2p_total", "f2p_passed", "p2p_total", "p2p_passed"];
            let TestsScore { f2p_total, f2p_passed, p2p_total, p2p_passed, .. } = score;
            let ours = [score.is_solved().into(), f2p_total, f2p_passed, p2p_total, p2p_passed];
            assert_eq!(ours, keys.map(|key| expected[key].as_u64().unwrap()), "{case}");
            cases += 1;
        }
        assert_eq!(cases, 91);
    }

    #[test]
    #[ignore = "needs ../shared/data"]
    fn reads_the_ctrf_examples() {
        let examples = shared("vectors/ctrf/examples");
        assert_eq!(examples.regular_files().count(), 5);
        for (path, bytes) in examples.regular_files() {
            let report: Value = serde_json::from_slice(bytes).unwrap();
            let tests = report["results"]["tests"].as_array().unwrap();
            let stated =
                tests.iter().map(|t| (t["name"].as_str().unwrap(), t["status"] == "passed"));
            let read = read_ctrf(ScorerVersion::V2, bytes).unwrap();
            let read = read.iter().map(|test| (test.name.as_str(), test.status == Status::Passed));
            assert!(read.eq(stated), "{path}");
        }
    }

    /// Python's own parser is the reference, as it is what DeepSWE's grader uses.
    #[test]
    #[ignore = "needs ../shared/data"]
    fn reads_the_junit_vectors_as_python_does() {
        const COUNT: &str = "
import sys, xml.etree.ElementTree as ET
cases = [c for c in ET.parse(sys.argv[1]).iter('testcase') if c.get('name', '').strip()]
tags = [{child.tag for child in case} for case in cases]
print([len(cases), sum(bool(t & {'failure', 'error'}) for t in tags),
       sum(not t & {'failure', 'error', 'skipped'} for t in tags)])";
        let (vectors, mut reports) = (shared("vectors/junit"), 0);
        let copy = tempfile::NamedTempFile::new().unwrap();
        for (path, bytes) in vectors.regular_files().filter(|(p, _)| p.as_str().ends_with(".xml")) {
            fs::write(&copy, bytes).unwrap();
            let mut python = std::process::Command::new("python3");
            let printed = python.args(["-c", COUNT]).arg(copy.path()).output().unwrap().stdout;
            let [read, by_2] = ScorerVersion::ALL.map(|it| read_junit(it, bytes).unwrap());
            assert_eq!(read, by_2, "{path}");
            let count = |status| read.iter().filter(|test| test.status == status).count();
            let ours =
                format!("{:?}\n", [read.len(), count(Status::Failed), count(Status::Passed)]);
            assert_eq!(ours.as_bytes(), printed, "{path}");
            reports += 1;
        }
        assert_eq!(reports, 15);
    }
}
