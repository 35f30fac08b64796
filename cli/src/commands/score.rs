use std::path::{Path, PathBuf};

use benchproof_grader::score_files;

use crate::context::Context;
use crate::failure::Result;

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

fn tests(context: &Context, config: &Path, reports: &Path) -> Result {
    let score = score_files::tests(config, reports)?;
    score.report_faults.iter().for_each(|fault| context.ui.warn(fault));
    context.ui.result(&score, || {
        let failing: String = score.failing.iter().map(|test| format!("{test}\n")).collect();
        let (reward, f2p, p2p) = (u8::from(score.is_solved), score.f2p_passed, score.p2p_passed);
        format!(
            "{failing}reward {reward}: fail-to-pass {f2p}/{}, pass-to-pass {p2p}/{}",
            score.f2p_total, score.p2p_total
        )
    })
}

fn edges(context: &Context, answer: &Path, truth: &Path) -> Result {
    let scored = score_files::edges(answer, truth)?;
    scored.cause.iter().for_each(|cause| context.ui.warn(cause));
    context
        .ui
        .result(&scored, || format!("F1 {} ({}): {}", scored.f1, scored.exact_f1, scored.score))
}
