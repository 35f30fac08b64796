use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use benchproof_formats::reported::Options;
use benchproof_formats::task::TaskFolder;
use benchproof_formats::trial::Trial;
use benchproof_grader::intake::Intake;
use benchproof_rules::Label;
use benchproof_rules::records::SubmissionId;
use benchproof_runner::volunteer::{Notice, WrittenBundle, writable};
use benchproof_runner::{Destination, HarborJob, SealedJob, Stated, seal_patch, seal_trial};

use super::{grade, import, init, push, task};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::running::report;
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

/// Sign a Pier or Harbor trial, a whole job, or a patch
///
/// With -o it writes bundles, and needs no store. With --benchmark it logs them in your store,
/// grades them again, shows each reward that differs from the job's, and imports as reported what
/// cannot be replayed. Secrets are taken out, and the trials themselves are not changed.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A trial's folder, which holds result.json; or a job's, or a folder of jobs
    #[arg(required_unless_present = "patch", conflicts_with = "patch")]
    trial: Option<PathBuf>,
    /// A diff against the task's starting point, in place of a trial
    #[arg(long, value_name = "FILE", requires_all = ["agent", "task", "output"])]
    patch: Option<PathBuf>,
    /// The task's folder; for a job, also a dataset's, and several [default: where the job ran them]
    #[arg(long, value_name = "DIR")]
    task: Vec<PathBuf>,
    /// The agent's name [default: the trial's]
    #[arg(long, value_name = "A")]
    agent: Option<Label>,
    /// The agent's version [default: the trial's]
    #[arg(long, value_name = "VERSION")]
    agent_version: Option<Label>,
    /// The model [default: the trial's]
    #[arg(long, value_name = "M")]
    model: Option<Label>,
    /// The reasoning level [default: the trial's]
    #[arg(long, value_name = "E")]
    effort: Option<Label>,
    /// Only commit to the evidence in public, as hidden tests require and public ones forbid
    #[arg(long)]
    withhold: bool,
    /// The bundle; for a job, a folder of them
    #[arg(short, long, value_name = "FILE", required_unless_present = "benchmark")]
    output: Option<PathBuf>,
    /// Log it all under this benchmark, in the store on this machine, which is made if it is new
    #[arg(long, value_name = "NAME", conflicts_with = "output")]
    benchmark: Option<Label>,
    #[command(flatten)]
    sandbox: SandboxChoice,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Args { agent, agent_version, model, effort, withhold, .. } = args;
    let stated = Stated { agent, agent_version, model, effort };
    let (path, output) = (args.trial.unwrap_or_default(), args.output.unwrap_or_default());
    let destination = Destination { withhold, ..Destination::default() };
    if let Some(benchmark) = args.benchmark {
        let (job, context) = (HarborJob::read(&path, &args.task)?, &context.locally()?);
        let key = &context.key_or_new()?;
        let intake = Intake::new(key, &args.sandbox, benchmark, withhold);
        return log(context, &path, job, &stated, &intake, &args.sandbox);
    } else if args.patch.is_none() && Trial::find(&path)? != [path.clone()] {
        let job = HarborJob::read(&path, &args.task)?;
        let sealed = job.seal(&stated, &context.key_or_new()?, &destination, &output)?;
        tell(context, &sealed, &format!("written to {}", output.display()), "left out")?;
        let all_left = Failure::input("`--benchmark NAME` imports what cannot be sealed");
        return if sealed.sealed.is_empty() { Err(all_left) } else { Ok(()) };
    }
    let [task] = &args.task[..] else { return Err(Failure::input("name one --task")) };
    let evidence = match &args.patch {
        Some(patch) => seal_patch(&TaskFolder::read(task)?, patch, stated)?,
        None => seal_trial(&TaskFolder::read(task)?, &path, stated)?,
    };
    context.notify(Notice::Warnings(&evidence.task, &evidence.warnings));
    let sealed = evidence.sign(&context.key_or_new()?, &destination)?;
    report(context, &WrittenBundle::write(sealed, &writable(&output)?, None)?)
}

fn log(
    context: &Context,
    path: &Path,
    mut job: HarborJob,
    stated: &Stated,
    intake: &Intake,
    sandbox: &SandboxChoice,
) -> Result {
    let (quiet, mut archive) = (&context.quiet(), init::if_new(context)?);
    // A task that fails has been named, and its trials are imported.
    let (aside, folders) = (&context.aside(), job.task_folders());
    let (added, _) = task::with_progress(aside, |it| intake.add_all(&mut archive, &folders, it))?;
    job.keep_to(&added.done.into_iter().map(|it| it.name).collect());
    let Intake { ref benchmark, withhold, .. } = *intake;
    let (bundles, to) = (tempfile::tempdir()?, Destination { withhold, ..Destination::default() });
    let mut sealed = job.seal(stated, intake.key, &to, bundles.path())?;
    let pushed = push::all(quiet, sealed.sealed.iter().map(|it| it.bundle.clone()).collect())?;
    let rest = Vec::from_iter(sealed.unsealed.iter().flat_map(|it| it.trials.clone()));
    let Stated { agent, model, effort, .. } = stated.clone();
    let options = Options { agent, model, effort, withhold, ..Options::new(benchmark) };
    let importing = (!rest.is_empty()).then(|| import::one(aside, options, path, Some(&rest)));
    let grading = grade::waiting(quiet, sandbox, NonZeroUsize::MIN, true);
    archive.refresh()?;
    for (trial, pushed) in sealed.sealed.iter_mut().zip(pushed) {
        trial.compare(archive.ledger(), SubmissionId::new(pushed.id));
    }
    let store = archive.store().root().display();
    tell(context, &sealed, &format!("logged and regraded in {store}"), "only reported")?;
    context.ui.end_with(importing.into_iter().chain([grading]).filter_map(Result::err).collect())
}

fn tell(context: &Context, job: &SealedJob, done: &str, else_done: &str) -> Result {
    for (warning, trials) in &job.warnings {
        context.ui.warn(format!("{}: {warning}", count(trials, "trial")));
    }
    let mut text = format!("{} sealed, and {done}", count(job.sealed.len(), "trial"));
    let shown = |reward: Option<f64>| reward.map_or("none".to_owned(), |it| it.to_string());
    for it in &job.sealed {
        let (trial, [reported, regraded]) =
            (it.trial.display(), [it.reported, it.regraded].map(shown));
        text.extend(
            it.differs.then(|| {
                format!("\n  {trial}: the job says {reported}, and the regrade {regraded}")
            }),
        );
        let standing = it.standing.filter(|standing| *standing != "sample");
        text.extend(
            standing.map(|it| format!("\n  {trial} does not count: {}", it.replace('_', " "))),
        );
    }
    for rest in &job.unsealed {
        text += &format!("\n{} {else_done}: {}", count(rest.trials.len(), "trial"), rest.why);
    }
    context.ui.result(job, || text)
}
