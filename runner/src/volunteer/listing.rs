//! Lists and discards the runs on this machine.

use std::path::PathBuf;

use benchproof_formats::timestamp;
use benchproof_rules::Label;
use serde::Serialize;

use super::error::Result;
use crate::{Machine, RunState, RunSummary, Runs};

/// What comes from a checkpoint is `None` if the run has none.
#[derive(Clone, Debug, Serialize)]
pub struct ListedRun {
    pub id: String,
    pub state: RunState,
    pub task: Label,
    pub agent: String,
    pub agent_version: Option<String>,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub saved_at: Option<String>,
    pub expires_at: Option<String>,
    pub elapsed_ms: Option<u64>,
    pub tokens: Option<u64>,
    pub folder: PathBuf,
    pub bundle: Option<PathBuf>,
}

/// The newest checkpoint comes last.
pub fn list_runs(machine: &Machine, with_finished: bool) -> Result<Vec<ListedRun>> {
    let mut runs = Runs::of(machine).list()?;
    runs.retain(|run| with_finished || !matches!(run.state, RunState::Signed | RunState::Pushed));
    runs.sort_by_key(|run| run.checkpoint.as_ref().map(|checkpoint| checkpoint.saved_at));
    Ok(runs.into_iter().map(listed).collect())
}

/// Deletes the runs whose ids start with `prefixes`, and gives their ids. If one cannot be opened,
/// none is deleted.
pub fn discard_runs(machine: &Machine, prefixes: &[String]) -> Result<Vec<String>> {
    let runs = Runs::of(machine);
    let folders = prefixes.iter().map(|prefix| runs.open(prefix)).collect::<Result<Vec<_>, _>>()?;
    let ids = folders.iter().map(|folder| folder.id.clone()).collect();
    folders.into_iter().try_for_each(|folder| folder.discard())?;
    Ok(ids)
}

fn listed(run: RunSummary) -> ListedRun {
    let (bundle, checkpoint) = (run.bundle(), run.checkpoint.as_ref());
    ListedRun {
        id: run.id,
        state: run.state,
        task: run.plan.task,
        agent: run.plan.agent.agent,
        agent_version: checkpoint.and_then(|it| it.agent_version()).map(str::to_owned),
        model: run.plan.model,
        effort: run.plan.effort,
        saved_at: checkpoint.map(|it| timestamp(it.saved_at)),
        expires_at: checkpoint.map(|it| timestamp(it.expires())),
        elapsed_ms: checkpoint.map(|it| it.elapsed_ms),
        tokens: checkpoint.and_then(|it| it.tokens),
        folder: run.folder,
        bundle,
    }
}
