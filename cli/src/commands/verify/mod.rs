mod report;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use benchproof_archive::AuditCopy;
use benchproof_archive::mirror::{CloneError, Location};
use benchproof_grader::grading::AuditReplays;
use benchproof_signer::{SecretKey, Trust};
use benchproof_verifier::{Audit, ReplayJob, Report};

use super::{push, trust};
use crate::context::Context;
use crate::depot::depot;
use crate::failure::{About, Failure, Result, with_causes};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Audit a store, a public copy or a bundle, whole
///
/// Checks every hash, signature and rule, and derives the board. Each log is remembered in
/// BENCHPROOF_HOME, so a log that has been rewritten since your last audit fails.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A store, a public copy (a folder, http(s):// or s3://), a bundle from `export bundle`, a
    /// receipt, a checkpoint or a proof of conflict
    target: Location,
    /// The log's verifier key, or a file with it or with a C2SP trust policy that demands
    /// witnesses [default: the keys pinned with `trust add`]
    #[arg(long, value_name = "KEY_OR_FILE")]
    trust: Option<String>,
    /// Check only what is new since your last audit of this log
    #[arg(long)]
    incremental: bool,
    /// Work out every reward again from its reports
    #[arg(long)]
    rescore: bool,
    /// Run the tests again for this many grades, picked at random
    #[arg(long, value_name = "N")]
    replay: Option<usize>,
    /// Pick the same grades as another audit with this seed
    #[arg(long, requires = "replay")]
    seed: Option<String>,
    /// Sign the replayed grades with your key, and write them here as bundles
    #[arg(long, value_name = "DIR", requires = "replay")]
    sign: Option<PathBuf>,
    /// Sign the replayed grades and push them, as `push` does. Your key must be a grader's
    #[arg(long, requires = "replay")]
    push: bool,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let trusted = match &args.trust {
        Some(given) => vec![trust::read(given)?],
        None => trust::pinned(context)?,
    };
    let key = (args.sign.is_some() || args.push).then(|| context.key()).transpose()?;
    if args.replay.is_some() {
        depot().also_from(Arc::new(args.target.clone()));
    }
    let mut replays = AuditReplays::new(&args.sandbox, key.is_some());
    let seed = match &args.seed {
        Some(seed) => seed.clone(),
        None => benchproof_objects::Id::of(SecretKey::generate()?.public().as_bytes()).short(),
    };

    let (copies, progress) = (context.home()?.join("copies"), context.ui.transfer("Fetching"));
    let copy = AuditCopy::fetch(&args.target, &trusted, &copies, args.incremental, &progress)?;
    drop(progress);
    // With the wrong pin, an audit ends at the checkpoint.
    let mut found = None;
    for trust in &trusted {
        let report = found.insert(audit(context, &args, copy.path(), trust, &seed, &mut replays)?);
        if report.origin.is_some() {
            break;
        }
    }
    let report = found.ok_or(CloneError::NobodyTrusted)?;
    if !report.ok() {
        copy.discard()?;
    }
    report::print(context, &report, args.replay.map(|_| seed.as_str()))?;

    if let Some((key, origin)) = key.zip(report.origin.as_deref()) {
        let scratch = tempfile::tempdir().about("cannot make a temporary folder")?;
        let files =
            replays.sign_into(args.sign.as_deref().unwrap_or(scratch.path()), &key, origin)?;
        if let Some(folder) = &args.sign {
            let grades = count(files.len(), "grade");
            context.ui.note(format!("Signed {grades} into {}", folder.display()));
        }
        if args.push {
            push::all(&context.aside(), files).about("cannot push the replayed grades")?;
        }
    }
    let target = &args.target;
    match (report.failures.len(), report.unseen.not_replayed.len()) {
        (0, 0) => Ok(()),
        (0, missed) => Err(Failure::environment(format!(
            "{} could not be replayed here",
            count(missed, "grade")
        ))),
        (failed, _) => Err(Failure::check(format!(
            "{target} fails the audit: {} did not hold",
            count(failed, "check")
        ))),
    }
}

fn audit(
    context: &Context,
    args: &Args,
    target: &Path,
    trust: &Trust,
    seed: &str,
    replays: &mut AuditReplays<'_>,
) -> Result<Report> {
    let mut run = |job: &ReplayJob<'_>| {
        let outcome = replays.replay(job).map_err(|error| with_causes(&error))?;
        context.ui.note(format!("Replayed {} ({}): {outcome}", job.id.short(), job.task.name));
        Ok(outcome)
    };
    let mut audit = Audit::new(trust)
        .remember_in(context.home()?.join("audits"))
        .incremental(args.incremental)
        .rescore(args.rescore);
    if let Some(count) = args.replay {
        audit = audit.replay(count, seed.as_bytes(), &mut run);
    }
    Ok(audit.run(target)?)
}
