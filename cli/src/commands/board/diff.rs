use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use benchproof_analysis as analysis;
use benchproof_analysis::{Change, RunChange, Step};
use benchproof_formats::settings::PolicyFile;
use benchproof_rules::records::{Contestant, Kind, Leaderboard, Measure, Row};
use benchproof_rules::{Fraction, Ledger, Run};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::results::{Moment, Scale, View, columns, ledger_at};
use crate::table::or_dash;
use crate::ui::count;

const ENTRIES_SHOWN: usize = 6;

/// Explain each change in a row by the entries or the rule that caused it
///
/// With FROM, it compares two moments of the log, and --policy applies to both. With --policy
/// alone, it compares the policy in force with that one. With neither, it starts from the last
/// published board.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The earlier log size or date
    from: Option<Moment>,
    /// The later one [default: now]
    to: Option<Moment>,
    /// The rules of the earlier board alone
    #[arg(long, value_name = "FILE")]
    from_policy: Option<PathBuf>,
}

pub(super) fn run(context: &Context, view: &View, args: Args) -> Result {
    if args.to.is_some() && view.at.is_some() {
        return Err(Failure::input("TO and --at both name the later board; give one"));
    }
    let archive = context.archive()?;
    let new = ledger_at(&archive, args.to.or(view.at))?;
    view.check_benchmark(&new)?;
    let earlier = match args.from {
        None if view.policy.is_some() || args.from_policy.is_some() => None,
        from => Some(ledger_at(&archive, Some(from.map_or_else(|| published(&new), Ok)?))?),
    };
    let old = earlier.as_deref().unwrap_or(&new);
    if old.size() > new.size() {
        return Err(Failure::input("FROM is later than TO"));
    }
    let shared = view.policy.as_deref().filter(|_| args.from.is_some());
    let before = old.tally(&view.policy_from(args.from_policy.as_deref().or(shared), old)?);
    let after = view.tally(context, &new)?;
    let roots = |size| archive.log().root_at(size);
    let policy_entry =
        new.policy_entry().filter(|index| view.policy.is_none() && *index >= old.size());
    let boards = [before.leaderboard(&roots), after.leaderboard(&roots)];
    let report = Report { ledger: &new, boards, policy_entry };

    let (mut rows, mut text) = (Vec::new(), vec![report.heading()]);
    for ((benchmark, who), steps) in
        analysis::diff(&before, &after).iter().filter(|(key, _)| view.shows(&key.0))
    {
        let from = steps.first().and_then(|step| step.before.as_ref());
        let to = steps.last().and_then(|step| step.after.as_ref());
        let mut json = columns::contestant(who);
        json["benchmark"] = json!(benchmark);
        (json["before"], json["after"]) = (row_json(from), row_json(to));
        json["causes"] = steps.iter().map(|step| report.step_json(step)).collect();
        rows.push(json);
        let causes = steps.iter().flat_map(|step| report.step_text(step));
        let causes: String = causes.map(|line| format!("\n  {line}")).collect();
        text.push(format!(
            "{benchmark}: {who}: {} -> {}{causes}",
            report.row(from, 0),
            report.row(to, 1)
        ));
    }
    let (mut composite, mut lines) = (Vec::new(), Vec::new());
    for (who, iqs) in report.composite().into_iter().filter(|_| view.shows_all()) {
        let mut json = columns::contestant(who);
        (json["before"], json["after"]) = (columns::decimal(iqs[0]), columns::decimal(iqs[1]));
        composite.push(json);
        lines.extend(report.composite_text(who, iqs));
    }
    text.extend((!lines.is_empty()).then(|| lines.join("\n")));
    if rows.is_empty() && composite.is_empty() {
        text.push("No row changed.".to_owned());
    }
    text.extend(view.reported_hint(&after));
    let [from, to] = report.boards.each_ref().map(|board| {
        json!({"log_size": board.log_size, "combined": board.combined,
               "policy": columns::object(&columns::of_policy(), &board.policy)})
    });
    let json = json!({"from": from, "to": to, "rows": rows, "composite": composite});
    context.ui.result(&json, || text.join("\n\n"))
}

fn published(ledger: &Ledger) -> Result<Moment> {
    let last = ledger.entries().iter().rposition(|entry| entry.kind == Kind::Board);
    last.map(|index| Moment::Size(index as u64)).ok_or_else(|| {
        Failure::input("no board has been published, so there is none to start from")
            .hint("give an earlier log size or date, or --policy FILE")
    })
}

fn row_json(row: Option<&Row>) -> Value {
    row.map_or(Value::Null, |row| {
        let pass_rate = row.mean.as_ref().filter(|_| row.measure == Measure::PassRate);
        json!({"iq": columns::decimal(row.iq.as_ref()), "pass_rate": columns::decimal(pass_rate),
               "samples": row.samples, "tasks": row.tasks, "left_out": row.left_out})
    })
}

struct Report<'a> {
    ledger: &'a Ledger,
    boards: [Leaderboard; 2],
    /// The new entry that changed the policy in force.
    policy_entry: Option<u64>,
}

impl Report<'_> {
    /// Each key of the policy that differs, with its two values.
    fn rules(&self) -> BTreeMap<&'static str, String> {
        let [old, new] = self.boards.each_ref().map(|board| PolicyFile::keys(&board.policy));
        let differing = old.into_iter().zip(new).filter(|(old, new)| old != new);
        differing.map(|((key, old), (_, new))| (key, format!("{key} {old} -> {new}"))).collect()
    }

    fn heading(&self) -> String {
        let [old, new] = &self.boards;
        let mut lines = vec![format!("Log size {} -> {}", old.log_size, new.log_size)];
        let rules: Vec<String> = self.rules().into_values().collect();
        if !rules.is_empty() {
            lines.push(format!("Policy: {}{}", rules.join(", "), self.by(self.policy_entry)));
        }
        if old.combined != new.combined && !old.combined.is_empty() {
            let [old, new] = [old, new].map(|board| board.combined.join(", "));
            lines.push(format!("Benchmarks in the composite: [{old}] -> [{new}]"));
        }
        lines.join("\n")
    }

    fn row(&self, row: Option<&Row>, side: usize) -> String {
        row.map_or("no row".to_owned(), |row| {
            let score = or_dash(Scale::of_row(row, &self.boards[side].policy));
            format!("{score} ({})", count(row.samples, "sample"))
        })
    }

    fn by(&self, entries: impl IntoIterator<Item = u64>) -> String {
        let entries: Vec<u64> = entries.into_iter().collect();
        let named = entries
            .iter()
            .take(ENTRIES_SHOWN)
            .filter_map(|index| Some(format!("{} #{index}", self.ledger.entry(*index)?.kind)));
        let named = named.collect::<Vec<_>>().join(", ");
        match entries.len() {
            0 => String::new(),
            1..=ENTRIES_SHOWN => format!(", by {named}"),
            all => format!(", by {named} and {} more", all - ENTRIES_SHOWN),
        }
    }

    fn step_text(&self, step: &Step<'_>) -> Vec<String> {
        match &step.cause {
            Change::Measure(entry) => vec![format!("the measure changed{}", self.by(*entry))],
            Change::Rule(key) => {
                let rule = self.rules().remove(key).unwrap_or_default();
                let before = self.row(step.before.as_ref(), 0);
                let after = self.row(step.after.as_ref(), usize::from(*key == "scale"));
                vec![format!("the rule {rule}: {before} -> {after}")]
            }
            Change::Runs(runs) => {
                let mut alike: BTreeMap<_, Vec<&RunChange<'_>>> = BTreeMap::new();
                for change in runs {
                    let statuses = [change.before, change.after].map(|run| run.map(|it| it.status));
                    alike.entry(statuses).or_default().push(change);
                }
                alike.values().map(|changes| self.runs_text(changes)).collect()
            }
        }
    }

    /// `changes` all go from one status to one other.
    fn runs_text(&self, changes: &[&RunChange<'_>]) -> String {
        let side = |pick: for<'a> fn(&RunChange<'a>) -> Option<Run<'a>>, absent: &str| {
            let Some(run) = changes.first().and_then(|it| pick(it)) else {
                return absent.to_owned();
            };
            let sum: Fraction = changes.iter().filter_map(|it| pick(it)?.reward).sum();
            let status = run.status.to_string().replace('_', " ");
            run.reward.map_or(status.clone(), |_| format!("{status} (reward {})", sum.decimal()))
        };
        let runs = match changes {
            [only] => format!("1 run of {}", only.run.task),
            _ => count(changes.len(), "run"),
        };
        let entries: BTreeSet<u64> = changes.iter().flat_map(|it| &it.entries).copied().collect();
        let (before, after) = (side(|it| it.before, "new"), side(|it| it.after, "gone"));
        format!("{runs}: {before} -> {after}{}", self.by(entries))
    }

    fn step_json(&self, step: &Step<'_>) -> Value {
        let entries = |indexes: &mut dyn Iterator<Item = u64>| -> Value {
            let known = indexes.filter_map(|index| Some((index, self.ledger.entry(index)?)));
            known.map(|(index, it)| json!({"index": index, "kind": it.kind, "id": it.id})).collect()
        };
        let state = |run: Option<Run<'_>>| {
            run.map(|run| json!({"status": run.status, "reward": columns::decimal(run.reward)}))
        };
        let mut json = match &step.cause {
            Change::Measure(entry) => {
                json!({"cause": "measure", "entries": entries(&mut entry.iter().copied())})
            }
            Change::Rule(key) => {
                let entries = entries(&mut self.policy_entry.into_iter());
                json!({"cause": "rule", "key": key, "entries": entries})
            }
            Change::Runs(runs) => {
                let runs = runs.iter().map(|it| {
                    json!({"record": it.run.id, "part": it.run.part, "task": it.run.task,
                           "before": state(it.before), "after": state(it.after),
                           "entries": entries(&mut it.entries.iter().copied())})
                });
                json!({"cause": "entries", "runs": runs.collect::<Value>()})
            }
        };
        json["before"] = row_json(step.before.as_ref());
        json["after"] = row_json(step.after.as_ref());
        json
    }

    /// Those that changed.
    fn composite(&self) -> BTreeMap<&Contestant, [Option<&Fraction>; 2]> {
        let mut iqs: BTreeMap<_, [_; 2]> = BTreeMap::new();
        for (side, board) in self.boards.iter().enumerate() {
            for row in &board.composite {
                iqs.entry(&row.contestant).or_default()[side] = Some(&row.iq);
            }
        }
        iqs.retain(|_, [before, after]| before != after);
        iqs
    }

    /// `None` if it would only repeat one benchmark's row.
    fn composite_text(&self, who: &Contestant, iqs: [Option<&Fraction>; 2]) -> Option<String> {
        let [before, after] = [0, 1].map(|side| {
            or_dash(
                iqs[side].map(|iq| Scale::new(Measure::Iq, &self.boards[side].policy).exact(iq)),
            )
        });
        let combines = self.boards.iter().any(|board| board.combined.len() > 1);
        combines.then(|| format!("Composite: {who}: {before} -> {after}"))
    }
}
