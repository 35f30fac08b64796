//! The tests scorer: two lists of tests, held against the raw reports.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use benchproof_objects::Files;

use crate::ScorerVersion;
use crate::reports::{ReportError, Status, TestLists, TestResult};

const OUTPUT_FOLDER: &str = "/logs/verifier/";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestsScore {
    pub f2p_total: u64,
    pub f2p_passed: u64,
    pub p2p_total: u64,
    pub p2p_passed: u64,
    /// Each listed test that did not pass, fail-to-pass first.
    pub failing: Vec<FailingTest>,
    /// A sentence for each report that is missing or unreadable. Its tests count as absent.
    pub report_faults: Vec<String>,
    /// A report was written to its end, and still cannot be read.
    pub has_unreadable_report: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct FailingTest {
    /// `f2p` or `p2p`.
    pub list: &'static str,
    pub id: String,
    /// `failed`, `skipped` or `absent`.
    pub status: &'static str,
    /// The report's own words, which the code under test may have written.
    pub reason: String,
}

/// A line for the test, then its reason, indented.
impl fmt::Display for FailingTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} [{}] {}", self.status, self.list, self.id)?;
        self.reason.lines().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

impl TestsScore {
    /// Whether the reward is 1.
    pub fn is_solved(&self) -> bool {
        self.f2p_total > 0 && self.failing.is_empty()
    }

    /// Notes the tests of one list that did not pass, and counts those that did.
    fn tally(&mut self, list: &'static str, ids: &BTreeSet<String>, seen: &Results) -> u64 {
        let mut passed = 0;
        for id in ids {
            let (status, reason) = match seen.get(id).map(|test| (test.status, &test.message)) {
                Some((Status::Passed, _)) => {
                    passed += 1;
                    continue;
                }
                Some((Status::Skipped, message)) => ("skipped", message.clone()),
                Some((Status::Failed, message)) => ("failed", message.clone()),
                None => ("absent", "no report has this test".to_owned()),
            };
            self.failing.push(FailingTest { list, id: id.clone(), status, reason });
        }
        passed
    }
}

type Results = BTreeMap<String, TestResult>;

/// `output` is what the tests left in /logs/verifier.
pub fn score_tests(version: ScorerVersion, lists: &TestLists, output: &Files) -> TestsScore {
    let mut score = TestsScore {
        f2p_total: lists.fail_to_pass.len() as u64,
        p2p_total: lists.pass_to_pass.len() as u64,
        ..TestsScore::default()
    };
    let mut seen = Results::new();
    for path in &lists.reports {
        match find_report(output, path).map(|report| lists.format.read(version, report)) {
            Some(Ok(results)) => results.into_iter().for_each(|found| keep_worst(&mut seen, found)),
            Some(Err(fault)) => {
                score.has_unreadable_report |= !matches!(fault, ReportError::Unfinished);
                score.report_faults.push(format!("{path} is unreadable: {fault}"));
            }
            None => score.report_faults.push(format!("{path} is missing")),
        }
    }
    score.f2p_passed = score.tally("f2p", &lists.fail_to_pass, &seen);
    score.p2p_passed = score.tally("p2p", &lists.pass_to_pass, &seen);
    score
}

fn keep_worst(seen: &mut Results, (id, test): (String, TestResult)) {
    let rank = |test: &TestResult| (test.status, !test.message.is_empty());
    if seen.get(&id).is_none_or(|known| rank(&test) > rank(known)) {
        seen.insert(id, test);
    }
}

/// Test scripts move their reports into a subfolder when they are done. So a report that is not
/// where it was written is the shallowest file of its base name, and the first of those by path.
fn find_report<'a>(output: &'a Files, path: &str) -> Option<&'a [u8]> {
    let in_place = path.strip_prefix(OUTPUT_FOLDER).and_then(|path| output.file(path));
    let moved = || {
        let base_name = path.rsplit('/').next()?;
        let named = output.regular_files().filter(|(path, _)| path.file_name() == base_name);
        Some(named.min_by_key(|(path, _)| path.as_str().matches('/').count())?.1)
    };
    in_place.or_else(moved).map(AsRef::as_ref)
}
