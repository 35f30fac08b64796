//! What the commands that run agents share: budgets, Ctrl-C, progress, and the bundle's report.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use benchproof_rules::records::Ending;
use benchproof_runner::{Destination, Event, Evidence, Job, Machine, RunFolder, Sealed};
use benchproof_sandbox::{Cancel, Sandbox};
use benchproof_signer::SecretKey;
use benchproof_store::durable;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use signal_hook::consts::TERM_SIGNALS;

use crate::budget::BudgetFlags;
use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::ui::count;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Limits on each run")]
pub(crate) struct Controls {
    #[command(flatten)]
    budget: BudgetFlags,
    /// How often the work is saved
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "30s")]
    checkpoint_every: Duration,
    /// Go on if the task or its image has drifted; the run is then not comparable
    #[arg(long)]
    allow_task_drift: bool,
}

pub(crate) fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let parsed = text.parse::<jiff::SignedDuration>().ok().filter(|it| it.is_positive());
    parsed.map(|it| it.unsigned_abs()).ok_or("it is a time above 0 with a unit, such as `90s`")
}

pub(crate) fn machine(context: &Context) -> Result<Machine> {
    Ok(Machine::of_this_process(context.home()?))
}

/// Set by a first Ctrl-C or SIGTERM. A second one exits.
pub(crate) fn on_interrupt() -> Result<Cancel> {
    let cancel = Cancel::default();
    for signal in TERM_SIGNALS {
        signal_hook::flag::register_conditional_shutdown(*signal, 130, cancel.clone())?;
        signal_hook::flag::register(*signal, cancel.clone())?;
    }
    Ok(cancel)
}

/// Carries out runs, any number at once.
pub(crate) struct Runner<'a> {
    context: &'a Context,
    controls: Controls,
    key: SecretKey,
    cancel: Cancel,
    bars: MultiProgress,
}

impl<'a> Runner<'a> {
    /// From here on, a first Ctrl-C stops the agents and keeps their work, and a second one exits.
    pub(crate) fn new(context: &'a Context, controls: Controls) -> Result<Self> {
        let (key, cancel) = (context.key_or_new()?, on_interrupt()?);
        Ok(Self { context, controls, key, cancel, bars: MultiProgress::new() })
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }

    /// Fails if `job` could not begin, so that no claim is started in vain.
    pub(crate) fn prepare(&self, sandbox: &dyn Sandbox, job: &Job) -> Result {
        let budget = self.controls.budget.for_job(self.context, job)?;
        Ok(Job { budget, ..job.clone() }.prepare(sandbox)?)
    }

    /// Runs `job` under the user's limits, and signs what comes of it. With a folder, the
    /// destination is that of its plan.
    pub(crate) fn run(
        &self,
        sandbox: &dyn Sandbox,
        job: Job,
        destination: &Destination,
    ) -> Result<Sealed> {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}")?;
        let bar =
            ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
        let bar = self.bars.add(bar.with_prefix(job.task.name.to_string()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        let progress = |event| self.show(&bar, event);
        let job = Job {
            budget: self.controls.budget.for_job(self.context, &job)?,
            checkpoint_interval: self.controls.checkpoint_every,
            allow_drift: self.controls.allow_task_drift,
            cancel: self.cancel.clone(),
            progress: Some(&progress),
            ..job
        };
        let evidence = benchproof_runner::run(sandbox, &job)
            .map_err(|error| with_resume_hint(error.into(), job.folder))?;
        self.bars.suspend(|| warn_about(self.context, &evidence));
        Ok(match job.folder {
            Some(folder) => folder.seal(&evidence, &self.key)?,
            None => evidence.sign(&self.key, destination)?,
        })
    }

    /// With no terminal, only the usage is told: it comes every few seconds, and shows life.
    fn show(&self, bar: &ProgressBar, event: Event) {
        let message = match event {
            Event::Preparing => "preparing the sandbox".to_owned(),
            Event::Fetching => "fetching the agent".to_owned(),
            Event::Working => "working".to_owned(),
            Event::Used { tokens, steps } => {
                format!("working: {}, {}", count(steps, "step"), count(tokens, "token"))
            }
            Event::Checkpointed => return,
            Event::Collecting => "collecting the work".to_owned(),
        };
        if bar.is_hidden() && matches!(event, Event::Used { .. }) && bar.message() != message {
            self.context.ui.note(format_args!("{}: {message}", bar.prefix()));
        }
        bar.set_message(message);
    }
}

fn with_resume_hint(failure: Failure, folder: Option<&RunFolder>) -> Failure {
    match folder.filter(|folder| folder.checkpoint().is_ok_and(|saved| saved.is_some())) {
        Some(RunFolder { id, .. })
            if failure.hint.is_none() && failure.exit == Exit::Environment =>
        {
            failure.hint(format!("the work is kept: `benchproof resume {id}` goes on with it"))
        }
        _ => failure,
    }
}

pub(crate) fn warn_about(context: &Context, evidence: &Evidence) {
    for warning in &evidence.warnings {
        context.ui.warn(format_args!("{}: {warning}", evidence.task));
    }
}

/// A bundle that has been written, and how to tell of it.
pub(crate) struct Written {
    pub(crate) json: Value,
    pub(crate) text: String,
    /// Set if the run was cut short, so that it will not be graded.
    pub(crate) cut_short: Option<Failure>,
}

impl Written {
    pub(crate) fn report(self, context: &Context) -> Result {
        context.ui.result(&self.json, || self.text)?;
        self.cut_short.map_or(Ok(()), Err)
    }
}

/// `run` is the id of the run's folder, if it has one.
pub(crate) fn write_bundle(sealed: &Sealed, path: &Path, run: Option<&str>) -> Result<Written> {
    durable::write(path, &sealed.bundle.to_bytes()?)?;
    let (id, submission) = (sealed.id, &sealed.submission);
    let bytes: usize = sealed.artifacts.regular_files().map(|(_, bytes)| bytes.len()).sum();
    let tokens = submission.usage.map(|usage| usage.total);
    let mut text = format!(
        "{}: {}, with {} of work",
        submission.task,
        submission.ending,
        count(bytes, "byte")
    );
    text.extend(tokens.map(|tokens| format!(", for {}", count(tokens.all(), "token"))));
    for redaction in &submission.redactions {
        let what = count(redaction.count, &redaction.what.replace('_', " "));
        text += &format!("\n  redacted in {}: {what}", redaction.file);
    }
    text += &format!("\n  submission {id}\n  written to {}", path.display());
    let json = json!({
        "id": id,
        "bundle": path,
        "run": run,
        "task": submission.task,
        "ending": submission.ending,
        "drifted": submission.drifted,
        "observed": submission.observed,
        "tokens": tokens,
        "usage_complete": submission.usage.map(|usage| usage.complete),
        "redactions": submission.redactions,
    });
    let hinted = |(failure, run): (Failure, _)| {
        failure.hint(format!("`benchproof resume {run}` goes on with it"))
    };
    Ok(Written { json, text, cut_short: cut_short(submission.ending).zip(run).map(hinted) })
}

/// `None` if a run with this ending is graded.
pub(crate) fn cut_short(ending: Ending) -> Option<Failure> {
    let exit = match ending {
        Ending::BudgetSpent | Ending::Cancelled => Exit::CheckFailed,
        _ => Exit::Environment,
    };
    let message = format!("the run was cut short ({ending}), and will not be graded");
    ending.is_invalid().then(|| Failure::new(exit, message))
}

/// Fails now, and not after a model has been paid, if a file cannot be written there.
pub(crate) fn writable(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().filter(|_| !path.is_dir());
    let folder = folder.ok_or_else(|| Failure::input(format!("{} is a folder", path.display())))?;
    durable::create_folder(folder)?;
    durable::stage(folder)?;
    Ok(path)
}
