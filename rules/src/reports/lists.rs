use std::collections::BTreeSet;

use super::json::{Object, field, list, object, text};
use super::{ReportError, TestResult, read_ctrf, read_junit, report_text};
use crate::ScorerVersion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportFormat {
    /// A test's id is its name.
    CtrfByName,
    /// A test's id is `suite.name`.
    CtrfBySuite,
    /// A test's id is `classname.name`.
    Junit,
}

impl ReportFormat {
    /// Each result in a report, with the id that the lists know it by.
    pub fn read(
        self,
        version: ScorerVersion,
        report: &[u8],
    ) -> Result<Vec<(String, TestResult)>, ReportError> {
        let results = if self == Self::Junit { read_junit } else { read_ctrf }(version, report)?;
        let id = |test: &TestResult| match self == Self::CtrfByName || test.suite.is_empty() {
            true => test.name.clone(),
            false => format!("{}.{}", test.suite, test.name),
        };
        Ok(results.into_iter().map(|test| (id(&test), test)).collect())
    }
}

/// The part of a DeepSWE `tests/config.json` that says which tests count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestLists {
    pub fail_to_pass: BTreeSet<String>,
    pub pass_to_pass: BTreeSet<String>,
    pub format: ReportFormat,
    /// Where the tests write their reports.
    pub reports: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ListsError {
    #[error(transparent)]
    Unreadable(#[from] ReportError),
    #[error("`{key}` must be {expected}")]
    BadValue { key: &'static str, expected: &'static str },
}

impl TestLists {
    /// `None` if the file has neither `f2p_node_ids` nor `p2p_node_ids`: it is some other config.
    pub fn parse(config: &[u8]) -> Result<Option<Self>, ListsError> {
        let json = report_text(config)?.trim_start_matches('\u{feff}');
        let config = object(json).map_err(ReportError::Json)?;
        if !config.contains_key("f2p_node_ids") && !config.contains_key("p2p_node_ids") {
            return Ok(None);
        }
        let bad = |key, expected| ListsError::BadValue { key, expected };
        let grade = config.get("grade").and_then(|grade| object(grade.get()).ok());
        let grade = grade.ok_or(bad("grade", "an object that names the reports"))?;
        let format = match (field(&grade, "format").as_str(), field(&grade, "node_id").as_str()) {
            ("junit", _) => ReportFormat::Junit,
            ("ctrf" | "", "name" | "") => ReportFormat::CtrfByName,
            ("ctrf" | "", "suite.name") => ReportFormat::CtrfBySuite,
            ("ctrf" | "", _) => return Err(bad("grade.node_id", r#""name" or "suite.name""#)),
            _ => return Err(bad("grade.format", r#""ctrf" or "junit""#)),
        };
        let reports = texts(&grade, "reports").filter(|reports| !reports.is_empty());
        let reports = reports.ok_or(bad("grade.reports", "a list of one or more paths"))?;
        let ids = |key| texts(&config, key).map(BTreeSet::from_iter).ok_or(bad(key, "a list"));
        let (fail_to_pass, pass_to_pass) = (ids("f2p_node_ids")?, ids("p2p_node_ids")?);
        Ok(Some(Self { fail_to_pass, pass_to_pass, format, reports }))
    }
}

/// The texts in a list that are not blank. An absent list is empty.
fn texts(object: &Object<'_>, key: &str) -> Option<Vec<String>> {
    let values = object.get(key).map_or(Some(Vec::new()), |value| list(value))?;
    Some(values.into_iter().map(text).filter(|text| !text.is_empty()).collect())
}
