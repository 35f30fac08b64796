use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use benchproof_archive::{Archive, Draft};
use benchproof_grader::intake::Intake;
use benchproof_rules::records::{Contestant, Policy, SubmissionId};
use benchproof_rules::{Fraction, Label, Ledger, Standing};
use benchproof_runner::volunteer::{EvalRequest, Evaluation, Lineup, Runner, Totals, Workspace};
use benchproof_runner::{Tracing, Workers};
use benchproof_store::durable;
use clap::builder::Resettable;

use super::{board, compare, grade, init, prices, publish, push, site, task};
use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::running::{AgentFlags, Controls, Terminal};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

const GO_ON: &str = "the same command goes on from here";

/// Compare models on your tasks: from task folders to a board that others can check
///
/// It adds the tasks, runs each model and effort k times, grades, and writes the public copy with
/// its site. Run again, it does only what is missing, so Ctrl-C loses nothing, and a model or a
/// task can be added later.
#[derive(clap::Args)]
#[command(mut_arg("prices", |it| it.requires(Resettable::Reset).help("A file of prices, for costs and budgets")))]
pub(crate) struct Args {
    /// Task folders, or datasets: folders of them
    #[arg(required = true, value_name = "TASKS")]
    tasks: Vec<PathBuf>,
    #[command(flatten)]
    agent: AgentFlags,
    /// A model, by its provider's name for it. It can be given several times
    #[arg(long = "model", value_name = "M")]
    models: Vec<Label>,
    /// A reasoning level. It can be given several times
    #[arg(long = "effort", value_name = "E")]
    efforts: Vec<Label>,
    /// How many runs of each task count, for each model and effort [default: as last time, or 1]
    #[arg(short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    k: Option<u32>,
    /// The folder for the store, the key to trust, and the public copy
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The benchmark's name on the board
    #[arg(long, value_name = "NAME", default_value = "eval")]
    benchmark: Label,
    /// Stop once all the runs in DIR have used this many tokens
    #[arg(long, value_name = "N")]
    total_tokens: Option<u64>,
    /// Stop once all the runs in DIR have cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = Fraction::from_decimal)]
    total_cost: Option<Fraction>,
    /// Keep the tests, and the runs on them, out of the public copy
    #[arg(long)]
    withhold: bool,
    /// Do not check that each task's solution passes, and that doing nothing does not
    #[arg(long)]
    skip_self_check: bool,
    /// Do not trace the agent in a task with a pixel gate; its grade will carry a warning
    #[arg(long)]
    no_trace: bool,
    /// How many runs go on at once; `auto` is as many as fit the sandbox's CPUs and memory
    #[arg(long, value_name = "N|auto", default_value = "auto")]
    workers: Workers,
    #[command(flatten)]
    sandbox: SandboxChoice,
    #[command(flatten)]
    controls: Controls,
}

impl Args {
    pub(crate) fn store(&self) -> PathBuf {
        self.output.join("store")
    }
}

pub(super) fn run(context: &Context, mut args: Args) -> Result {
    let (ui, quiet, dir) = (&context.ui, &context.quiet(), &args.output);
    let terminal = Terminal::new(context, args.sandbox)?;
    let lineup = Lineup::new(&terminal, args.agent.into(), &args.models, &args.efforts)?;
    check_is_ours(dir)?;
    let workspace = Workspace::open(dir.join("runs")).about(dir.display())?;
    let mut archive = init::if_new(context)?;
    let trust = archive.log().verifier_key().to_string();
    durable::write(&dir.join("trust.txt"), format!("{trust}\n").as_bytes())?;
    let runs_each = set_window(context, &mut archive, args.k)?;
    args.controls.prices.take().map(|file| prices::set(quiet, file)).transpose()?;
    push::all(quiet, workspace.unsent_bundles(&terminal)?)?;

    let key = &context.key()?;
    let intake = Intake {
        skip_self_check: args.skip_self_check,
        ..Intake::new(key, &terminal.sandbox, args.benchmark.clone(), args.withhold)
    };
    archive.refresh()?;
    let (added, adding) =
        task::with_progress(context, |tell| intake.add_all(&mut archive, &args.tasks, tell))?;
    if added.done.is_empty() {
        return adding;
    }
    let request = EvalRequest {
        paths: args.tasks,
        names: added.done.into_iter().map(|it| it.name).collect(),
        benchmark: args.benchmark,
        runs_each,
        tracing: if args.no_trace { Tracing::Off } else { Tracing::IfGated },
        workers: args.workers,
        totals: Totals { tokens: args.total_tokens, cost: args.total_cost },
    };
    let evaluation = Evaluation::plan(&terminal, &archive, &workspace, &lineup, request)?;
    let running = run_and_grade(context, &terminal, &evaluation, &terminal.runner(args.controls)?);

    let public = dir.join("public");
    publish::to_folder(quiet, public.clone())?;
    site::to_folder(quiet, public.clone())?;
    show_results(context, &lineup.contestants, dir)?;
    let public = public.display();
    let check = format!("benchproof verify {public} --trust '{trust}' --rescore");
    ui.say(format!(
        "\nThe site is at {public}/index.html\nAnyone with {public} can check it:\n{check}"
    ));
    ui.end_with([adding, running].into_iter().filter_map(Result::err).collect())
}

/// So that a mistyped `-o` mixes nothing into a folder of other things.
fn check_is_ours(dir: &Path) -> Result {
    let is_empty = std::fs::read_dir(dir).map_or(true, |mut entries| entries.next().is_none());
    if is_empty || dir.join("runs/lock").exists() {
        return Ok(());
    }
    let failure = Failure::input(format!("{} holds other things", dir.display()));
    Err(failure.hint("name a new folder, or that of an earlier `eval`"))
}

/// Gives the window that is then in force.
fn set_window(context: &Context, archive: &mut Archive, asked: Option<u32>) -> Result<u32> {
    let policy = archive.ledger().policy();
    let in_force = policy.window.filter(|_| archive.ledger().policy_entry().is_some());
    let k = asked.or(in_force).unwrap_or(1);
    if in_force > Some(k) {
        context.ui.warn(format!("every row now counts only its latest {}", count(k, "run")));
    }
    if in_force != Some(k) {
        let policy = Policy { name: format!("equal-latest-{k}"), window: Some(k), ..policy };
        context.sign(archive, Draft::default(), policy)?;
    }
    Ok(k)
}

/// Grades what has ended while the other runs go on.
fn run_and_grade(
    context: &Context,
    terminal: &Terminal,
    evaluation: &Evaluation,
    runner: &Runner,
) -> Result {
    let (quiet, total) = (&context.quiet(), evaluation.missing.len());
    let workers = NonZeroUsize::new(evaluation.workers).unwrap_or(NonZeroUsize::MIN);
    let grade = |retry_errors| match runner.cancel.load(Ordering::Relaxed) {
        true => Err(Failure::check("it was stopped before all was graded").hint(GO_ON)),
        false => grade::waiting(quiet, &terminal.sandbox, workers, retry_errors),
    };
    context.ui.note(format!("{} to go, {workers} at a time", count(total, "run")));
    let (mut grading, mut pushed, mut stopped, mut worst) = (grade(true), 0, 0, None);
    let (tell, ended) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || evaluation.run(runner, |trial, it| drop(tell.send((trial, it)))));
        while let Ok(first) = ended.recv() {
            let mut logged = Vec::new();
            for (trial, result) in [first].into_iter().chain(ended.try_iter()) {
                let title = format!("{}, {}", trial.task, trial.contestant);
                let pushing = result.map_err(Failure::from).and_then(|written| {
                    push::all(quiet, vec![written.bundle.clone()])?;
                    stopped += usize::from(written.ending.is_invalid());
                    Ok(std::fs::remove_file(written.bundle).map(|()| written.id)?)
                });
                match pushing.about(&title) {
                    Ok(id) => logged.push((title, id)),
                    Err(failure) => {
                        terminal.above(|| context.ui.report(&failure));
                        worst = worst.max(Some(failure.exit));
                    }
                }
            }
            grading = grade(false);
            let archive = context.archive();
            for (title, id) in logged {
                let outcome = archive.as_ref().ok().and_then(|it| outcome(it.ledger(), id));
                let (outcome, spent) = (outcome.unwrap_or_default(), evaluation.spent());
                pushed += 1;
                let line = format!("[{pushed}/{total}] {title}: {outcome} ({spent} so far)");
                terminal.above(|| context.ui.note(line));
            }
        }
    });
    let missing = total - pushed + stopped;
    if missing == 0 {
        return grading;
    }
    let failure = Failure::check(format!("{} still missing", count(missing, "run")));
    let hint = match evaluation.is_over_budget() || stopped > 0 {
        true => "the budget is spent. With a larger one, the same command goes on from here",
        false => GO_ON,
    };
    Err(Failure { exit: worst.unwrap_or(failure.exit), ..failure }.hint(hint))
}

fn outcome(ledger: &Ledger, id: SubmissionId) -> Option<String> {
    let run = ledger.runs_of(ledger.submission(id)?).next()?;
    Some(match ledger.standing(&run, &ledger.policy()) {
        Standing::Sample { reward, .. } => format!("reward {}", reward.decimal()),
        other => other.name().replace('_', " "),
    })
}

fn show_results(context: &Context, contestants: &[Contestant], dir: &Path) -> Result {
    context.ui.say("");
    board::run(context, board::Args::default())?;
    if let ([first, others @ ..], false) = (contestants, context.ui.is_json()) {
        for other in others {
            context.ui.say("");
            // Two rows have nothing in common until each has a sample.
            compare::two(context, first, other).unwrap_or_else(|it| context.ui.note(it.message));
        }
    }
    let archive = context.archive()?;
    let (ledger, policy) = (archive.ledger(), archive.ledger().policy());
    let standings = ledger.submitted_runs().map(|run| ledger.standing(&run, &policy));
    let frozen = standings.filter(|it| matches!(it, Standing::Frozen)).count();
    if frozen > 0 {
        context.ui.warn(format!(
            "{} flagged, and off the board until you decide: benchproof review --store {}",
            count(frozen, "run"),
            dir.join("store").display()
        ));
    }
    Ok(())
}
