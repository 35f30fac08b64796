use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::Fraction;
use benchproof_rules::reports::{Edges, MAX_REPORT_BYTES, TestLists};
use benchproof_rules::scorers::{TestsScore, score_edges, score_tests};
use benchproof_store::FilesIo;
use serde_json::json;

use crate::context::Context;
use crate::failure::{About, Failure, Result};

/// Run a scorer by itself
///
/// It needs no store, and exits with 0 whatever the reward.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    scorer: Scorer,
}

#[derive(clap::Subcommand)]
enum Scorer {
    /// Hold CTRF or JUnit reports against a task's two lists of tests
    Tests {
        /// The task's tests/config.json
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
        /// The folder of reports, which are found by their base names
        #[arg(long, value_name = "DIR")]
        reports: PathBuf,
    },
    /// Give the F1 of undirected edges, each file as {"edges": [{"a": "A", "b": "C"}]}
    Edges {
        /// The edges to score
        #[arg(long, value_name = "FILE")]
        answer: PathBuf,
        /// The answer key
        #[arg(long, value_name = "FILE")]
        truth: PathBuf,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.scorer {
        Scorer::Tests { config, reports } => tests(context, &config, &reports),
        Scorer::Edges { answer, truth } => edges(context, &answer, &truth),
    }
}

/// One byte past the limit is enough for a reader to refuse it.
fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let file = File::open(path).about(path.display())?;
    file.take(limit as u64 + 1).read_to_end(&mut bytes).about(path.display())?;
    Ok(bytes)
}

fn tests(context: &Context, config: &Path, reports: &Path) -> Result {
    let lists = TestLists::parse(&read(config, MAX_REPORT_BYTES)?).about(config.display())?;
    let no_lists = || Failure::input("it has neither f2p_node_ids nor p2p_node_ids");
    let lists = lists.ok_or_else(no_lists).about(config.display())?;
    let score = score_tests(&lists, &Files::read_folder(reports, FilesLimit::default())?);
    score.report_faults.iter().for_each(|fault| context.ui.warn(fault));

    let reward = u64::from(score.is_solved());
    let TestsScore { f2p_total, f2p_passed, p2p_total, p2p_passed, failing, .. } = score;
    let json = json!({
        "reward": Fraction::from(reward).decimal(), "f2p_total": f2p_total, "f2p_passed": f2p_passed,
        "p2p_total": p2p_total, "p2p_passed": p2p_passed, "failing": failing,
    });
    context.ui.result(&json, || {
        let failing: String = failing.iter().map(|test| format!("{test}\n")).collect();
        format!(
            "{failing}reward {reward}: fail-to-pass {f2p_passed}/{f2p_total}, \
             pass-to-pass {p2p_passed}/{p2p_total}"
        )
    })
}

fn edges(context: &Context, answer: &Path, truth: &Path) -> Result {
    let key = Edges::parse(&read(truth, Edges::MAX_BYTES)?).and_then(Edges::into_key);
    let key = key.about(truth.display())?;
    let given = Edges::parse(&read(answer, Edges::MAX_BYTES)?);
    let score = score_edges(given.as_ref().unwrap_or(&Edges::default()), &key);
    let cause = given.err().map(|fault| format!("{} is unreadable: {fault}", answer.display()));
    cause.iter().for_each(|cause| context.ui.warn(cause));

    let f1 = if cause.is_some() { Fraction::zero() } else { score.f1() };
    let (tp, fp, missed) = (score.true_positives, score.false_positives, score.false_negatives);
    let json = json!({"tp": tp, "fp": fp, "fn": missed, "f1": f1.decimal(), "cause": cause});
    context.ui.result(&json, || format!("F1 {} ({f1}): {score}", f1.decimal()))
}
