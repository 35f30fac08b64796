//! What an imported trial's own harness wrote about it: how it ended, and which tests failed.

use benchproof_formats::count;
use benchproof_formats::lenient::parse_json;
use benchproof_objects::Id;
use benchproof_rules::reports::{Status, TestResult, read_ctrf, read_junit};
use benchproof_rules::{Fraction, ScorerVersion};
use serde_json::Value;

use super::evidence::{Failure, MOST_VALUES, add_failures, note_absent, values_in};
use crate::listing::Listing;
use crate::page::{Block, Page, Passage, plain, styled};
use crate::words::clipped;

const MOST_BYTES: u64 = 8 << 20;
const MOST_REPORTS: usize = 8;
const LAST_LINES: usize = 40;

fn json(bytes: &[u8]) -> Option<Value> {
    (values_in(bytes) <= MOST_VALUES).then(|| parse_json(bytes).ok())?
}

fn read(page: &mut Page, files: &Listing<'_>, id: Id) -> Option<Vec<u8>> {
    match files.read(id, MOST_BYTES) {
        Ok(bytes) => return Some(bytes.to_vec()),
        Err(benchproof_objects::Error::PastLimit { .. }) => {}
        Err(_) => note_absent(page),
    }
    None
}

pub(super) fn add_exception(page: &mut Page, files: &Listing<'_>) {
    let result = files.topmost("result.json").and_then(|id| json(&read(page, files, id)?));
    let Some(exception) = result.as_ref().map(|it| &it["exception_info"]) else { return };
    let Some(kind) = exception["exception_type"].as_str() else { return };
    let what = match kind {
        "AgentTimeoutError" => "The agent timed out.",
        "VerifierTimeoutError" => "The tests timed out.",
        _ if kind.contains("Timeout") => "It timed out.",
        _ => "It ended in an error.",
    };
    let message = exception["exception_message"].as_str().unwrap_or_default();
    let first_line = clipped(message.lines().next().unwrap_or_default(), 200);
    page.add(Block::Verdict(
        "warn",
        vec![styled("score", what), plain(format!(" {kind:.100}: {first_line}"))],
    ));
}

/// From the reports that its tests left, or else the end of what they printed.
pub(super) fn add_tests(page: &mut Page, files: &Listing<'_>, reward: Option<&Fraction>) {
    let in_verifier = files.files.iter().filter(|(path, _)| path.as_str().starts_with("verifier/"));
    let reports = in_verifier.filter(|(path, _)| {
        path.as_str().ends_with("ctrf.json") || path.as_str().ends_with(".xml")
    });
    let mut has_failures = false;
    for (path, id) in reports.take(MOST_REPORTS) {
        let Some(tests) = read(page, files, *id).and_then(|bytes| tests_in(&bytes)) else {
            continue;
        };
        let with = |status| tests.iter().filter(move |test| test.status == status);
        let (passed, failed) = (with(Status::Passed).count(), with(Status::Failed).count());
        page.heading(format!("Tests: {failed} failed, {passed} passed"));
        let source = format!("Of the {} in {path}.", count(tests.len(), "test"));
        page.add(Block::Paragraph(vec![styled("soft", source)]));
        let failure = |it: &TestResult| Failure {
            title: format!("failed: {}", it.name),
            reason: it.message.clone(),
        };
        add_failures(page, with(Status::Failed).map(failure).collect(), "the report");
        has_failures |= failed > 0;
    }
    let printed = files
        .topmost("test-stdout.txt")
        .filter(|_| !has_failures && !reward.is_some_and(Fraction::is_one));
    if let Some(bytes) = printed.and_then(|id| read(page, files, id)) {
        let text = String::from_utf8_lossy(&bytes);
        let mut last: Vec<String> =
            text.lines().rev().take(LAST_LINES).map(|it| clipped(it, 500)).collect();
        last.reverse();
        page.heading("The end of what the tests printed");
        page.add(Block::Passage(Passage::new("", &last.join("\n"))));
    }
}

fn tests_in(report: &[u8]) -> Option<Vec<TestResult>> {
    let reader = ScorerVersion::V2;
    let Some(whole) = json(report) else {
        return read_junit(reader, report).ok().filter(|it| !it.is_empty());
    };
    // pytest's message says only that the test failed, so the trace goes with it.
    let mut tests = read_ctrf(reader, report).ok()?;
    let named = whole["results"]["tests"]
        .as_array()?
        .iter()
        .filter(|it| it["name"].as_str().is_some_and(|it| !it.is_empty()));
    for (test, full) in tests.iter_mut().zip(named) {
        let trace = full["trace"]
            .as_str()
            .filter(|trace| full["name"] == *test.name && trace.trim() != test.message);
        test.message.extend(trace.map(|trace| format!("\n\n{trace}")));
    }
    Some(tests)
}
