//! What the commands that run agents share: limits, Ctrl-C, progress, and the bundle's report.

use std::path::PathBuf;
use std::time::Duration;

use benchproof_archive::Archive;
use benchproof_rules::{Fraction, Label};
use benchproof_runner::volunteer::{self, Host, Notice, Runner, Spending, WrittenBundle};
use benchproof_runner::{AgentChoice, BaseUrl, Event, Machine};
use benchproof_sandbox::{Cancel, Kind, Sandbox};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::TERM_SIGNALS;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::known_task::archive_if_any;
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

#[derive(clap::Args)]
pub(crate) struct AgentFlags {
    /// codex, claude-code, oracle, nop, command, another agent's name, or an agent file
    #[arg(long, value_name = "A")]
    agent: String,
    /// For the agent `command`: the script to run in the sandbox
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// For the agent `command`: a script's text
    #[arg(long, value_name = "TEXT", conflicts_with = "script")]
    command: Option<String>,
    /// For the agent `command`: its name on the board
    #[arg(long, value_name = "LABEL")]
    name: Option<Label>,
    /// An exact version [default: the agent file's pin, or the latest stable]
    #[arg(long, value_name = "X.Y.Z")]
    agent_version: Option<String>,
    /// A compatible model server, in place of the agent's provider. Its key, if it needs one, is
    /// BENCHPROOF_API_KEY
    #[arg(long, value_name = "URL")]
    base_url: Option<BaseUrl>,
}

impl From<AgentFlags> for AgentChoice {
    fn from(flags: AgentFlags) -> Self {
        let AgentFlags { agent, script, command, name, agent_version: version, base_url } = flags;
        Self { agent, script, command, name, version, confirmed_version: None, base_url }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits on each run")]
pub(crate) struct Controls {
    /// Stop once the agent and its subagents have used this many tokens, cached ones included
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// Stop once they have cost this many US dollars, at API prices
    #[arg(long, value_name = "USD", value_parser = Fraction::from_decimal)]
    max_cost: Option<Fraction>,
    /// A file of prices for --max-cost [default: those of your hub or store]
    #[arg(long, value_name = "FILE", requires = "max_cost")]
    pub(crate) prices: Option<PathBuf>,
    /// Stop after this long, such as `30m` or `1h30m`
    #[arg(long, value_name = "TIME", value_parser = duration)]
    max_time: Option<Duration>,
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

/// Set by a first Ctrl-C or SIGTERM. A second one exits.
pub(crate) fn on_interrupt() -> Result<Cancel> {
    let cancel = Cancel::default();
    for signal in TERM_SIGNALS {
        signal_hook::flag::register_conditional_shutdown(*signal, 130, cancel.clone())?;
        signal_hook::flag::register(*signal, cancel.clone())?;
    }
    Ok(cancel)
}

/// Hosts runs for a command, with a spinner for each.
pub(crate) struct Terminal<'a> {
    context: &'a Context,
    machine: Machine,
    pub(crate) sandbox: SandboxChoice,
    bars: MultiProgress,
    copy: Option<PathBuf>,
}

impl<'a> Terminal<'a> {
    pub(crate) fn new(context: &'a Context, sandbox: SandboxChoice) -> Result<Self> {
        // Read now, so that no run goes unchecked because the copy is away or not trusted.
        let copy = context.copy()?.map(|_| context.store()).transpose()?;
        let copy = copy.map(|store| store.root().to_owned());
        Ok(Self { context, copy, machine: context.machine()?, sandbox, bars: MultiProgress::new() })
    }

    /// For printing while the spinners turn.
    pub(crate) fn above(&self, print: impl FnOnce()) {
        self.bars.suspend(print);
    }

    /// From here on, a first Ctrl-C stops the agents and keeps their work, and a second one exits.
    pub(crate) fn runner(&self, flags: Controls) -> Result<Runner<'_>> {
        let Controls { max_tokens, max_cost, prices, max_time, .. } = flags;
        let controls = volunteer::Controls {
            spending: Spending { max_tokens, max_cost, prices, max_time },
            checkpoint_interval: flags.checkpoint_every,
            allow_drift: flags.allow_task_drift,
        };
        let (key, cancel) = (self.context.key_or_new()?, on_interrupt()?);
        Ok(Runner { host: self, controls, key, cancel })
    }
}

impl Host for Terminal<'_> {
    fn machine(&self) -> &Machine {
        &self.machine
    }

    fn sandbox(&self, usual: Kind) -> benchproof_sandbox::Result<&dyn Sandbox> {
        self.sandbox.open(usual)
    }

    fn archive(&self) -> volunteer::Result<Option<Archive>> {
        archive_if_any(self.context, self.copy.as_deref())
    }

    fn notify(&self, notice: Notice) {
        self.above(|| self.context.notify(notice));
    }

    fn watch(&self, task: &Label) -> Box<dyn Fn(Event) + Sync + '_> {
        let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
        let bar = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_finish(ProgressFinish::AndClear);
        let bar = self.bars.add(bar.with_prefix(task.to_string()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Box::new(move |event| {
            let Some(message) = event.activity() else { return };
            // With no terminal, only the usage is told: it comes every few seconds, and shows life.
            if bar.is_hidden() && matches!(event, Event::Used { .. }) && bar.message() != message {
                self.context.ui.note(format_args!("{}: {message}", bar.prefix()));
            }
            bar.set_message(message);
        })
    }
}

pub(crate) fn report(context: &Context, written: &WrittenBundle) -> Result {
    context.ui.result(written, || describe(written))?;
    cut_short(written).map_or(Ok(()), Err)
}

pub(crate) fn describe(written: &WrittenBundle) -> String {
    let WrittenBundle { id, bundle, task, ending, tokens, artifact_bytes, .. } = written;
    let mut text = format!("{task}: {ending}, with {} of work", count(artifact_bytes, "byte"));
    text.extend(tokens.map(|tokens| format!(", for {}", count(tokens.all(), "token"))));
    for redaction in &written.redactions {
        let what = count(redaction.count, &redaction.what.replace('_', " "));
        text += &format!("\n  redacted in {}: {what}", redaction.file);
    }
    format!("{text}\n  submission {id}\n  written to {}", bundle.display())
}

/// `None` if the run will be graded, or has no folder to be resumed from.
pub(crate) fn cut_short(WrittenBundle { ending, run, .. }: &WrittenBundle) -> Option<Failure> {
    let run = run.as_ref().filter(|_| ending.is_invalid())?;
    let failure = Failure::from(volunteer::Error::CutShort { ending: *ending, is_held: false });
    Some(failure.hint(format!("`benchproof resume {run}` goes on with it")))
}
