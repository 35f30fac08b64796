//! What the commands that read a board share: which board, which rows, and how figures print.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use benchproof_analysis::{Figures, Moment, Selection, View, ledger_at};
use benchproof_archive::Archive;
use benchproof_formats::reported::label;
use benchproof_formats::settings::{self, PolicyFile};
use benchproof_rules::records::{Measure, Policy, Tier, Volunteers};
use benchproof_rules::{Label, Ledger};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::count;

/// Which board to derive.
#[derive(clap::Args, Default)]
pub(crate) struct ViewArgs {
    /// Try the rules in this file [default: the policy in force]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// Count `regraded` or `reported` rewards, whatever the policy says
    #[arg(long, global = true, value_parser = keyword::<Tier>)]
    tier: Option<Tier>,
    /// Count the runs of `vouched` volunteers or of `anyone`, whatever the policy says
    #[arg(long, global = true, value_name = "WHOSE", value_parser = keyword::<Volunteers>)]
    volunteers: Option<Volunteers>,
    /// As it was at a log size, at a time, or at the end of a day (UTC unless it has an offset)
    #[arg(long, global = true, value_name = "SIZE|DATE", value_parser = moment)]
    pub(crate) at: Option<Moment>,
    /// Show only this benchmark
    #[arg(long, global = true, value_name = "NAME")]
    benchmark: Option<Label>,
    /// Keep only the rows with this name: a model, or more as agent/model/effort
    #[arg(long = "row", global = true, value_name = "NAME")]
    pub(crate) rows: Vec<String>,
    /// Count only this task. It can be given several times
    #[arg(long = "task", global = true, value_name = "NAME", value_parser = label)]
    named_tasks: Vec<Label>,
    /// Count only the tasks in this file, one to a line
    #[arg(long, global = true, value_name = "FILE")]
    tasks_from: Option<PathBuf>,
    /// Count only the tasks that every row has a sample of
    #[arg(long, global = true)]
    common_tasks: bool,
    /// Give each version of an agent its own rows, named agent@version
    #[arg(long, global = true)]
    by_version: bool,
    /// More names of rows, each of which may ask for one version.
    #[arg(skip)]
    pub(crate) names: Vec<String>,
    #[arg(skip)]
    selection: OnceLock<Selection>,
}

pub(crate) fn keyword<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_value(text.into())
}

pub(crate) fn moment(text: &str) -> std::result::Result<Moment, &'static str> {
    let civil = || match text.contains(['T', 't', ' ']) {
        true => text.parse::<DateTime>().ok(),
        false => Some(text.parse::<Date>().ok()?.to_datetime(Time::MAX)),
    };
    let time = || text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(civil()?).ok());
    (text.parse().ok().map(Moment::Size).or_else(|| time().map(Moment::Time))).ok_or(
        "expected a log size, a date such as 2026-05-31, or a time such as 2026-05-31T14:00Z",
    )
}

impl ViewArgs {
    pub(crate) fn ledger<'a>(&self, archive: &'a Archive) -> Result<Cow<'a, Ledger>> {
        let ledger = ledger_at(archive, self.at)?;
        self.check_benchmark(&ledger)?;
        Ok(ledger)
    }

    pub(crate) fn check_benchmark(&self, ledger: &Ledger) -> Result {
        let Some(name) = self.benchmark.as_ref().filter(|it| ledger.benchmark(it).is_none()) else {
            return Ok(());
        };
        let names: Vec<&str> = ledger.benchmarks().map(|benchmark| &*benchmark.name).collect();
        Err(Failure::input(format!("there is no benchmark {name}")).hint(format!(
            "the log has {}: {}",
            count(names.len(), "benchmark"),
            names.join(", ")
        )))
    }

    /// The one in `file`, or else the one in force; with the keys that were asked for.
    pub(crate) fn policy_from(&self, file: Option<&Path>, ledger: &Ledger) -> Result<Policy> {
        let read = file.map(settings::read::<PolicyFile>).transpose()?;
        let policy = read.map_or_else(|| ledger.policy(), |file| file.0);
        let policy = PolicyFile::with_volunteers(policy, self.volunteers);
        Ok(Policy { tier: self.tier.unwrap_or(policy.tier), ..policy })
    }

    pub(crate) fn view<'a>(&'a self, context: &Context, ledger: &'a Ledger) -> Result<View<'a>> {
        let listed = self.tasks_from.as_deref().map(settings::read_names).transpose()?;
        let selection = self.selection.get_or_init(|| Selection {
            rows: self.rows.clone(),
            tasks: self.named_tasks.iter().cloned().chain(listed.unwrap_or_default()).collect(),
            common_tasks: self.common_tasks,
            by_version: self.by_version,
            versions_in: [&self.rows[..], &self.names].concat(),
            ..Selection::default()
        });
        let tally = selection.tally(ledger, &self.policy_from(self.policy.as_deref(), ledger)?)?;
        for name in &tally.policy.composite_of {
            match ledger.benchmark(name).map(|benchmark| benchmark.measure) {
                Some(Measure::Iq) => {}
                Some(_) => {
                    context.ui.warn(format!("{name} has no IQ, so it is not in the composite"))
                }
                None => {
                    context.ui.warn(format!("composite_of names {name}, which is no benchmark"))
                }
            }
        }
        Ok(View { tally, benchmark: self.benchmark.as_ref() })
    }
}

/// How to see the imported trials of benchmarks that have no regraded sample.
pub(crate) fn reported_hint(view: &View<'_>) -> Option<String> {
    let trials = Some(view.hidden_trials()).filter(|trials| *trials > 0)?;
    Some(format!(
        "This board counts regraded samples. To see the {}, add `--tier reported`, or put \
         tier = \"reported\" in a policy.",
        count(trials, "reported trial")
    ))
}

pub(crate) fn warn_of_unlike_tasks(context: &Context, figures: &[Figures<'_>]) {
    for rows in figures.chunk_by(|a, b| a.row.benchmark == b.row.benchmark) {
        let (benchmark, ranked) = (&rows[0].row.benchmark, rows[0].ranked);
        if ranked.common_tasks < ranked.tasks {
            context.ui.warn(format!(
                "the ranked rows of {benchmark} cover different tasks: {} of {} are common to all. \
                 --common-tasks counts only those that every row has",
                ranked.common_tasks, ranked.tasks
            ));
        }
    }
}

pub(crate) fn no_row(view: &View<'_>, name: &str) -> Failure {
    let hint = reported_hint(view).unwrap_or_else(|| {
        "name a model, or more as agent/model/effort; `benchproof board` lists them".to_owned()
    });
    Failure::input(format!("no row of the board is named {name:?}")).hint(hint)
}
