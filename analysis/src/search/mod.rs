//! Finding steps in the trajectories of a board's runs.

mod sieve;
mod steps;

use std::collections::BTreeMap;

use benchproof_archive::Archive;
use benchproof_formats::reported::TRAJECTORY_PLACES;
use benchproof_objects::{Held, Id, Layered, Source, TreeItem};
use benchproof_rules::records::{Body, Contestant};
use benchproof_rules::{Label, RowTally, Run, Status};
use rayon::prelude::*;
use serde::Serialize;

use self::steps::FoundStep;
pub use self::steps::Query;
use crate::error::Result;
use crate::number::Decimal;
use crate::view::View;
use crate::words::run_id;

const MAX_TRAJECTORY_BYTES: u64 = 256 << 20;

#[derive(Default, Serialize)]
pub struct Found<'a> {
    /// The first ones, in the log's order.
    pub hits: Vec<Hit<'a>>,
    pub matching_steps: usize,
    pub matching_runs: usize,
    pub searched_runs: usize,
    /// Their trajectories are withheld, removed, too large or not ATIF.
    pub unreadable_runs: usize,
    pub runs_without_trajectory: usize,
}

#[derive(Serialize)]
pub struct Hit<'a> {
    pub id: String,
    pub benchmark: &'a Label,
    pub task: &'a Label,
    #[serde(flatten)]
    pub contestant: &'a Contestant,
    pub status: Status,
    pub reward: Option<Decimal>,
    #[serde(flatten)]
    pub step: FoundStep,
}

/// Of the runs that `is_wanted`. It keeps `most` hits, and counts all.
pub fn search<'a>(
    archive: &Archive,
    view: &'a View<'a>,
    query: &Query,
    is_wanted: impl Fn(&Run<'_>) -> bool,
    most: usize,
) -> Result<Found<'a>> {
    let mut runs: Vec<_> =
        view.rows().flat_map(RowTally::runs).filter(|run| is_wanted(run)).collect();
    runs.sort_by_key(|run| run.place());
    let source = Layered(archive.store(), archive.store().withheld());
    let (mut found, mut with_trajectory) = (Found::default(), Vec::new());
    for run in runs {
        match evidence_of(archive, run)?.map_or(Ok(None), |it| trajectory_in(&source, it)) {
            Ok(Some(id)) => with_trajectory.push((run, id)),
            Ok(None) => found.runs_without_trajectory += 1,
            Err(_) => found.unreadable_runs += 1,
        }
    }
    let mut ids: Vec<Id> = with_trajectory.iter().map(|(_, id)| *id).collect();
    archive.store().sort_for_reading(&mut ids);
    ids.dedup();
    let steps_in = |id: Id| {
        let is_readable = !archive.ledger().removed().contains(&id)
            && source.size(id).ok()? <= MAX_TRAJECTORY_BYTES;
        let mut steps = query.steps_in(&is_readable.then(|| source.get(id))?.ok()?)?;
        let count = steps.len();
        steps.truncate(most);
        Some((id, (count, steps)))
    };
    let steps: BTreeMap<Id, _> = ids.into_par_iter().filter_map(steps_in).collect();

    for (run, id) in with_trajectory {
        let Some((count, steps)) = steps.get(&id) else {
            found.unreadable_runs += 1;
            continue;
        };
        found.searched_runs += 1;
        found.matching_runs += usize::from(*count > 0);
        found.matching_steps += count;
        let room = most - found.hits.len();
        found.hits.extend(steps.iter().take(room).map(|step| Hit {
            id: run_id(run),
            benchmark: run.benchmark,
            task: run.task,
            contestant: run.contestant,
            status: run.status,
            reward: run.reward.cloned().map(Decimal),
            step: step.clone(),
        }));
    }
    Ok(found)
}

fn evidence_of(archive: &Archive, run: &Run<'_>) -> Result<Option<Held>> {
    if let Some(trial) = run.trial {
        return Ok(trial.evidence.map(Held::from));
    }
    Ok(match archive.entry(run.index)?.record.body {
        Body::Submission(submission) => Some(submission.evidence),
        _ => None,
    })
}

fn trajectory_in(source: &impl Source, evidence: Held) -> benchproof_objects::Result<Option<Id>> {
    let root = evidence.tree(source)?;
    for place in TRAJECTORY_PLACES {
        let mut item = Some(TreeItem::Folder(root));
        for name in place.split('/') {
            let Some(TreeItem::Folder(folder)) = item.take() else { break };
            let folder = source.node(folder)?;
            item = folder
                .entries()
                .iter()
                .find(|it| it.name.as_str() == name)
                .map(|it| it.item.clone());
        }
        if let Some(TreeItem::File(blob) | TreeItem::Executable(blob)) = item {
            return Ok(Some(blob.id()));
        }
    }
    Ok(None)
}
