use std::collections::HashMap;
use std::num::NonZeroUsize;

use benchproof_analysis::failing;
use benchproof_archive::Regrading;
use benchproof_grader::Sandboxes;
use benchproof_grader::grading::{Event, Grader, Observer};
use benchproof_rules::records::{Derivation, SubmissionId};
use benchproof_sandbox::{Kind, Sandbox};
use indicatif::ProgressBar;

use crate::context::Context;
use crate::failure::{Exit, Failure, Result};
use crate::running::on_interrupt;
use crate::sandbox_choice::SandboxChoice;
use crate::ui::{Ui, count};

/// Of a grade's failing tests; `show` has them all.
const TESTS_SHOWN: usize = 10;
const LINES_SHOWN: usize = 3;

/// Run each task's tests on the submissions that are waiting, and sign the rewards
///
/// Vouched runs go first, and equal derivations run once. An error is tried three times before it
/// is signed; a failure of the sandbox or the network is never signed, and its submissions keep
/// waiting. When you are logged in, work comes from the hub's queue, which graders share.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    sandbox: SandboxChoice,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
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

pub(super) fn run(context: &Context, args: Args) -> Result {
    grade(context, &args.sandbox, args.options)
}

pub(super) fn waiting(
    context: &Context,
    sandbox: &SandboxChoice,
    workers: NonZeroUsize,
    retry_errors: bool,
) -> Result {
    grade(context, sandbox, Options { workers, watch: false, retry_errors, confirm: false })
}

fn grade(context: &Context, sandbox: &SandboxChoice, args: Options) -> Result {
    let (ui, mut archive) = (&context.ui, context.archive()?);
    let grader = Grader {
        hub: context.session()?.map(|session| session.hub),
        key: context.key()?,
        store: context.store()?,
        sandboxes: sandbox,
        workers: args.workers,
        regrading: Regrading { errors: args.retry_errors, scored_by_others: args.confirm },
        watch_until: args.watch.then(on_interrupt).transpose()?,
    };
    let bar = if args.watch { ProgressBar::hidden() } else { ui.progress("Grading", 0) };
    let mut printer = Printer {
        ui,
        bar,
        failed: HashMap::new(),
        lost: HashMap::new(),
        unexamined: HashMap::new(),
        last_warning: None,
    };
    let tally = grader.run(&mut archive, &mut printer)?;
    printer.bar.finish_and_clear();

    let Printer { failed, lost, unexamined, .. } = printer;
    let why = |it: &Derivation| failed.get(it).map(|it| &it.message).or(lost.get(it)).cloned();
    let runs = tally.runs(archive.ledger(), why);
    ui.result(&runs, || match runs.len() {
        0 => "Nothing is waiting".to_owned(),
        runs => format!("{}, {} signed", count(runs, "submission"), count(tally.grades(), "grade")),
    })?;
    let failures = failed.values().chain(unexamined.values());
    let worst = failures.map(|failure| failure.exit).max();
    let message = match failed.len() {
        0 => format!("{} could not be examined", count(unexamined.len(), "submission")),
        failed => format!("{} could not run, and will wait", count(failed, "grading")),
    };
    worst.filter(|_| !args.watch).map_or(Ok(()), |exit| Err(Failure::new(exit, message)))
}

struct Printer<'a> {
    ui: &'a Ui,
    bar: ProgressBar,
    failed: HashMap<Derivation, Failure>,
    /// With the reason, where the log's rules have no grade for a lost input.
    lost: HashMap<Derivation, String>,
    unexamined: HashMap<SubmissionId, Failure>,
    /// So that a hub that stays down is reported once.
    last_warning: Option<String>,
}

impl Observer for Printer<'_> {
    type Error = Failure;

    fn is_passing(&self, failure: &Failure) -> bool {
        failure.exit == Exit::Environment
    }

    fn observe(&mut self, event: Event<'_, Failure>) {
        let Self { ui, bar, failed, lost, unexamined, last_warning } = self;
        match event {
            Event::Flagged { submission, code, seen } => {
                bar.suspend(|| ui.say(format!("{}  flag {code}: {seen}", submission.short())));
            }
            Event::Graded(grading, scoring) => {
                let why = failing::text(&scoring.into(), TESTS_SHOWN, LINES_SHOWN);
                let text = format!("{}: {}\n{why}", grading.title, scoring.outcome);
                bar.suspend(|| ui.say(text.trim_end()));
                bar.inc(1);
                failed.remove(&grading.derivation);
            }
            Event::GaveUp(grading, failure) => {
                let failure = failure.about(&grading.title);
                bar.suspend(|| ui.report(&failure));
                bar.inc(1);
                failed.insert(grading.derivation, failure);
            }
            Event::InputLost(grading, why) => {
                bar.suspend(|| ui.warn(format!("{}: not graded: {why}", grading.title)));
                bar.inc(1);
                lost.insert(grading.derivation, why.to_owned());
            }
            Event::SolutionLost(task) => bar.suspend(|| {
                ui.warn(format!("{task}: its solution is lost, so copies of it are not flagged"));
            }),
            Event::NotExamined(submission, failure) => {
                let failure = failure.about(format!("cannot examine {}", submission.short()));
                if !unexamined.contains_key(&submission) {
                    bar.suspend(|| ui.report(&failure));
                }
                unexamined.insert(submission, failure);
            }
            Event::Left(left) => {
                bar.set_length(bar.position() + left as u64);
                *last_warning = None;
            }
            Event::Retrying(Failure { message, .. }) => {
                if last_warning.as_ref() != Some(&message) {
                    ui.warn(format!("{message}; trying again"));
                }
                *last_warning = Some(message);
            }
        }
    }
}

impl Sandboxes for SandboxChoice {
    fn open(&self, usual: Kind) -> benchproof_sandbox::Result<&dyn Sandbox> {
        self.open(usual)
    }

    fn machine(&self) -> benchproof_runner::Machine {
        crate::depot::machine()
    }
}
