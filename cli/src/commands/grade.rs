use std::collections::HashMap;
use std::num::NonZeroUsize;

use benchproof_analysis::failing;
use benchproof_archive::Regrading;
use benchproof_grader::Sandboxes;
use benchproof_grader::grading::{Event, Grader, Observer};
use benchproof_rules::records::Derivation;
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

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (ui, mut archive) = (&context.ui, context.archive()?);
    let grader = Grader {
        hub: context.session()?.map(|session| session.hub),
        key: context.key()?,
        store: context.store()?,
        sandboxes: &args.sandbox,
        workers: args.workers,
        regrading: Regrading { errors: args.retry_errors, scored_by_others: args.confirm },
        watch_until: args.watch.then(on_interrupt).transpose()?,
    };
    let bar = if args.watch { ProgressBar::hidden() } else { ui.progress("Grading", 0) };
    let mut printer = Printer { ui, bar, failed: HashMap::new(), last_warning: None };
    let tally = grader.run(&mut archive, &mut printer)?;
    printer.bar.finish_and_clear();

    let failed = printer.failed;
    let runs = tally.runs(archive.ledger(), |it| Some(failed.get(it)?.message.clone()));
    ui.result(&runs, || match runs.len() {
        0 => "Nothing is waiting".to_owned(),
        runs => format!("{}, {} signed", count(runs, "submission"), count(tally.grades(), "grade")),
    })?;
    let worst = failed.values().map(|failure| failure.exit).max_by_key(|exit| *exit as u8);
    let message = format!("{} could not run, and will wait", count(failed.len(), "grading"));
    worst.filter(|_| !args.watch).map_or(Ok(()), |exit| Err(Failure::new(exit, message)))
}

struct Printer<'a> {
    ui: &'a Ui,
    bar: ProgressBar,
    failed: HashMap<Derivation, Failure>,
    /// So that a hub that stays down is reported once.
    last_warning: Option<String>,
}

impl Observer for Printer<'_> {
    type Error = Failure;

    fn is_passing(&self, failure: &Failure) -> bool {
        failure.exit == Exit::Environment
    }

    fn observe(&mut self, event: Event<'_, Failure>) {
        let Self { ui, bar, failed, last_warning } = self;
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
    fn kind(&self, usual: Kind) -> Kind {
        self.kind(usual)
    }

    fn open(&self, usual: Kind) -> benchproof_sandbox::Result<&dyn Sandbox> {
        self.open(usual)
    }
}
