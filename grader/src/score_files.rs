//! The scorers on files, with no store and no grade.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::reports::{Edges, EdgesError, ListsError, MAX_REPORT_BYTES, TestLists};
use benchproof_rules::scorers::{EdgesScore, FailingTest, score_edges, score_tests};
use benchproof_rules::{Fraction, RulesVersion};
use benchproof_store::FilesIo;
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum ScoreError {
    #[error("{}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{}", path.display())]
    BadLists { path: PathBuf, source: ListsError },
    #[error("{}: it has neither f2p_node_ids nor p2p_node_ids", .0.display())]
    NoLists(PathBuf),
    #[error("{}", path.display())]
    BadKey { path: PathBuf, source: EdgesError },
    #[error(transparent)]
    Reports(#[from] benchproof_objects::Error),
}

#[derive(Serialize)]
pub struct ScoredTests {
    reward: String,
    pub f2p_total: u64,
    pub f2p_passed: u64,
    pub p2p_total: u64,
    pub p2p_passed: u64,
    pub failing: Vec<FailingTest>,
    #[serde(skip)]
    pub is_solved: bool,
    #[serde(skip)]
    pub report_faults: Vec<String>,
}

/// Holds a folder of reports against the two lists of tests in a task's `tests/config.json`.
pub fn tests(config: &Path, reports: &Path) -> Result<ScoredTests, ScoreError> {
    let lists = TestLists::parse(&read(config, MAX_REPORT_BYTES)?)
        .map_err(|source| ScoreError::BadLists { path: config.to_owned(), source })?
        .ok_or_else(|| ScoreError::NoLists(config.to_owned()))?;
    let reports = Files::read_folder(reports, FilesLimit::default())?;
    let score = score_tests(RulesVersion::NEWEST.scorer(), &lists, &reports);
    let is_solved = score.is_solved();
    Ok(ScoredTests {
        reward: Fraction::from(u64::from(is_solved)).decimal(),
        f2p_total: score.f2p_total,
        f2p_passed: score.f2p_passed,
        p2p_total: score.p2p_total,
        p2p_passed: score.p2p_passed,
        failing: score.failing,
        is_solved,
        report_faults: score.report_faults,
    })
}

#[derive(Serialize)]
pub struct ScoredEdges {
    tp: u64,
    fp: u64,
    r#fn: u64,
    /// As a decimal.
    pub f1: String,
    /// Why the answer is unreadable, if it is. It then scores 0.
    pub cause: Option<String>,
    #[serde(skip)]
    pub exact_f1: Fraction,
    #[serde(skip)]
    pub score: EdgesScore,
}

pub fn edges(answer: &Path, truth: &Path) -> Result<ScoredEdges, ScoreError> {
    let key = Edges::parse(&read(truth, Edges::MAX_BYTES)?).and_then(Edges::into_key);
    let key = key.map_err(|source| ScoreError::BadKey { path: truth.to_owned(), source })?;
    let given = Edges::parse(&read(answer, Edges::MAX_BYTES)?);
    let score = score_edges(given.as_ref().unwrap_or(&Edges::default()), &key);
    let cause = given.err().map(|fault| format!("{} is unreadable: {fault}", answer.display()));
    let exact_f1 = if cause.is_some() { Fraction::zero() } else { score.f1() };
    Ok(ScoredEdges {
        tp: score.true_positives,
        fp: score.false_positives,
        r#fn: score.false_negatives,
        f1: exact_f1.decimal(),
        cause,
        exact_f1,
        score,
    })
}

/// One byte past the limit is enough for a reader to refuse it.
fn read(path: &Path, limit: usize) -> Result<Vec<u8>, ScoreError> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|source| ScoreError::Read { path: path.to_owned(), source })?;
    Ok(bytes)
}
