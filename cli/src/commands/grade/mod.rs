mod desk;
mod flagging;
mod job;
mod queue;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::num::NonZeroUsize;

use benchproof_archive::gradable;
use benchproof_rules::records::{Derivation, Outcome};
use benchproof_rules::{Fraction, Ledger, SubmittedRun};
use benchproof_signer::PublicKey;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Grade what is waiting: run each task's tests on the submitted artifacts, and sign the reward
///
/// Equal derivations run once. An error is tried three times before it is signed; a failure of
/// the sandbox itself is never signed, and its submissions keep waiting. When you are logged in,
/// work comes from the hub's queue, which graders share.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    sandbox: SandboxChoice,
    /// How many gradings to run at once
    #[arg(long, value_name = "N", default_value = "1")]
    workers: NonZeroUsize,
    /// Keep grading what comes in. Ctrl-C lets the gradings in hand finish; a second one does not
    #[arg(long)]
    watch: bool,
    /// Also grade again what this key has graded only as an error
    #[arg(long)]
    retry_errors: bool,
    /// Also grade what other graders have already settled
    #[arg(long)]
    confirm: bool,
}

/// What this command has done.
#[derive(Default)]
struct Tally {
    /// Positions of the submissions that this key saw for the first time.
    examined: BTreeSet<u64>,
    graded: HashSet<Derivation>,
    failed: HashMap<Derivation, Failure>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let tally = desk::work(context, &mut archive, &args)?;
    let (ledger, grader) = (archive.ledger(), context.key()?.public());
    let mut seen = HashSet::new();
    let runs = gradable(ledger).filter(|run| seen.insert(run.submission.index));
    let rows: Vec<Value> = runs.filter_map(|run| tally.row(ledger, &run, grader)).collect();
    context.ui.result(&rows, || match (rows.len(), tally.graded.len()) {
        (0, _) => "Nothing is waiting".to_owned(),
        (rows, graded) => {
            format!("{}, {} signed", count(rows, "submission"), count(graded, "grade"))
        }
    })?;
    if args.watch { Ok(()) } else { tally.finish() }
}

impl Tally {
    /// `None` if this command changed nothing for the trial.
    fn row(&self, ledger: &Ledger, run: &SubmittedRun<'_>, grader: PublicKey) -> Option<Value> {
        let derivation = run.derivation()?;
        let failure = self.failed.get(&derivation);
        if !(self.examined.contains(&run.submission.index)
            || self.graded.contains(&derivation)
            || failure.is_some())
        {
            return None;
        }
        let grade = (ledger.grades_on(run))
            .max_by_key(|grade| {
                (grade.grader == grader, grade.outcome.score().is_some(), grade.index)
            })
            .filter(|_| failure.is_none());
        let outcome = grade.map(|grade| &grade.outcome);
        let score = outcome.and_then(Outcome::score);
        let cause = match outcome {
            Some(Outcome::Scored(score)) => score.cause.map(|cause| cause.to_string()),
            Some(Outcome::Error(fault)) => Some(fault.to_string()),
            None => Some(failure?.message.clone()),
        };
        let flags: BTreeSet<_> = ledger.flags(run.submission).map(|(_, code)| code).collect();
        Some(json!({
            "submission": run.submission.id,
            "task": run.task.task.name,
            "grade": grade.map(|grade| grade.id),
            "outcome": if score.is_some() { "scored" } else { "error" },
            "reward": score.map(|score| Fraction::decimal(&score.reward)),
            "cause": cause,
            "counts": score.and_then(|score| score.counts),
            "flags": flags,
        }))
    }

    fn finish(self) -> Result {
        let Some(exit) =
            self.failed.values().map(|failure| failure.exit).max_by_key(|exit| *exit as u8)
        else {
            return Ok(());
        };
        Err(Failure::new(
            exit,
            format!("{} could not run, and will wait", count(self.failed.len(), "grading")),
        ))
    }
}
