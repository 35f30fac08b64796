use serde_json::value::RawValue;

use super::json::{field, list, object, text};
use super::{ReportError, Status, TestResult, decoded, repair};
use crate::ScorerVersion;

/// The named tests of a CTRF report, in order.
pub fn read_ctrf(version: ScorerVersion, bytes: &[u8]) -> Result<Vec<TestResult>, ReportError> {
    let json = decoded(version, bytes)?;
    match tests(&json) {
        Err(ReportError::Json(_)) if version.mends_reports() => match tests(&repair::finite(&json))
        {
            Err(ReportError::Json(error)) if error.is_eof() => Err(ReportError::Unfinished),
            mended => mended,
        },
        read => read,
    }
}

fn tests(json: &str) -> Result<Vec<TestResult>, ReportError> {
    let report = object(json).map_err(ReportError::Json)?;
    let results = report.get("results").and_then(|results| object(results.get()).ok());
    let tests = results.and_then(|results| list(results.get("tests")?));
    Ok(tests.ok_or(ReportError::NoTests)?.into_iter().filter_map(test_result).collect())
}

fn test_result(test: &RawValue) -> Option<TestResult> {
    let test = object(test.get()).ok()?;
    let name = Some(field(&test, "name")).filter(|name| !name.is_empty())?;
    let suite = match test.get("suite").and_then(|suite| list(suite)) {
        Some(path) => path.first().map(|outermost| text(outermost)).unwrap_or_default(),
        None => field(&test, "suite"),
    };
    let status = match field(&test, "status").to_ascii_lowercase().as_str() {
        "passed" => Status::Passed,
        "skipped" | "pending" | "other" => Status::Skipped,
        _ => Status::Failed,
    };
    let reasons = if status == Status::Passed { &[][..] } else { &["message", "trace"] };
    let message = reasons.iter().map(|key| field(&test, key)).find(|reason| !reason.is_empty());
    Some(TestResult { suite, name, status, message: message.unwrap_or_default() })
}
