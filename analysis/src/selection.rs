//! A reader's own cut of a board: some rows, some tasks, or a row for each version of an agent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use benchproof_formats::count;
use benchproof_rules::records::{Contestant, Policy};
use benchproof_rules::{Label, Ledger, Run, Tally};

use crate::error::{Error, Result};
use crate::ranking::rows_with_each_task;
use crate::view::is_named;

#[derive(Default)]
pub struct Selection {
    /// Empty keeps all.
    pub rows: Vec<String>,
    /// Likewise.
    pub tasks: BTreeSet<Label>,
    pub common_tasks: bool,
    pub by_version: bool,
    /// Names of rows. An `agent@version` in one of them gets rows of its own.
    pub versions_in: Vec<String>,
    /// Runs borrow their contestants, so the new ones are kept here.
    pub versioned: OnceLock<BTreeMap<Contestant, BTreeMap<Label, Contestant>>>,
}

impl Selection {
    pub fn tally<'a>(&'a self, ledger: &'a Ledger, policy: &Policy) -> Result<Tally<'a>> {
        let may_split = self.by_version || self.versions_in.iter().any(|name| name.contains('@'));
        if !may_split && self.rows.is_empty() && self.tasks.is_empty() && !self.common_tasks {
            return Ok(ledger.tally(policy));
        }
        let (mut runs, mut said) = (Vec::from_iter(ledger.runs(policy)), Vec::new());
        if may_split && self.split(&mut runs) {
            said.push("by the agent's version".to_owned());
        }
        if !self.rows.is_empty() {
            let all: BTreeSet<_> = runs.iter().map(|run| run.contestant).collect();
            if let Some(name) =
                self.rows.iter().find(|name| !all.iter().any(|who| is_named(who, name)))
            {
                return Err(Error::NoSuchRow(name.clone()));
            }
            runs.retain(|run| self.rows.iter().any(|name| is_named(run.contestant, name)));
            said.push(format!("only {}", self.rows.join(", ")));
        }
        if !self.tasks.is_empty() {
            runs.retain(|run| self.tasks.contains(run.task));
            let found: BTreeSet<_> = runs.iter().map(|run| run.task).collect();
            if let Some(task) = self.tasks.iter().find(|task| !found.contains(task)) {
                return Err(Error::NoSuchTask(task.clone()));
            }
            said.push(format!("on {}", count(self.tasks.len(), "named task")));
        }
        if self.common_tasks {
            let common = common_tasks(&ledger.tally_of(policy, runs.clone()));
            runs.retain(|run| common.contains(&(run.benchmark, run.task)));
            said.push("on the tasks that all rows have".to_owned());
        }
        let selection = (!said.is_empty()).then(|| said.join("; "));
        Ok(Tally { selection, ..ledger.tally_of(policy, runs) })
    }

    /// Whether any run has moved to a row for its version.
    fn split<'a>(&'a self, runs: &mut [Run<'a>]) -> bool {
        let versioned = self.versioned.get_or_init(|| {
            let all: BTreeSet<_> =
                runs.iter().filter_map(|it| Some((it.contestant, it.agent_version?))).collect();
            let mut versioned = BTreeMap::<_, BTreeMap<_, _>>::new();
            for (who, version) in all {
                let Ok(agent) = format!("{}@{version}", who.agent).parse() else { continue };
                let split = Contestant { agent, ..who.clone() };
                let asks = |name: &String| is_named(&split, name) && !is_named(who, name);
                if self.by_version || self.versions_in.iter().any(asks) {
                    versioned.entry(who.clone()).or_default().insert(version.clone(), split);
                }
            }
            versioned
        });
        for run in runs {
            let split = versioned.get(run.contestant).zip(run.agent_version);
            run.contestant =
                split.and_then(|(all, version)| all.get(version)).unwrap_or(run.contestant);
        }
        !versioned.is_empty()
    }
}

/// Each with its benchmark. A row with no sample at all does not count.
fn common_tasks<'a>(tally: &Tally<'a>) -> BTreeSet<(&'a Label, &'a Label)> {
    let mut common = BTreeSet::new();
    for rows in tally.rows.chunk_by(|a, b| a.row.benchmark == b.row.benchmark) {
        let sampled = rows.iter().filter(|it| it.row.samples > 0).count();
        let having = rows_with_each_task(rows).into_iter().filter(|(_, count)| *count == sampled);
        let benchmark = rows.iter().flat_map(|row| row.runs()).next().map(|run| run.benchmark);
        common.extend(having.filter_map(|(task, _)| Some((benchmark?, task))));
    }
    common
}
