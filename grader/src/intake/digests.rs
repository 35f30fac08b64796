//! A task folder's ids, as benchproof and other tools compute them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use benchproof_formats::task::nar_digest;
use benchproof_objects::{Id, Objects};
use benchproof_rules::Label;
use serde::Serialize;

use super::error::Result;
use super::event::Tell;
use super::folders::{Batch, each_task};

#[derive(Serialize)]
pub struct Digests {
    pub name: Label,
    pub statement: Id,
    pub tests: Id,
    pub nar: String,
    pub harbor: String,
    pub dradar: String,
    /// Why it can be neither run nor graded, if so.
    pub refusal: Option<String>,
    /// The same, without the settings, so that tasks can be counted by them.
    #[serde(skip)]
    kinds: BTreeSet<&'static str>,
}

/// How many tasks are refused for each reason, the commonest first.
pub fn count_refusals(tasks: &[Digests]) -> Vec<(usize, &'static str)> {
    let mut counts = BTreeMap::new();
    tasks.iter().flat_map(|it| &it.kinds).for_each(|why| *counts.entry(*why).or_default() += 1);
    let mut counts = Vec::from_iter(counts.into_iter().map(|(why, count)| (count, why)));
    counts.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    counts
}

pub fn digests(paths: &[PathBuf], tell: Tell<'_>) -> Result<Batch<Digests>> {
    each_task(paths, tell, |folder, task, _| {
        let mut objects = Objects::new();
        let tests = task.tests(objects.put_files(task.tests_files())?.into());
        let refusal = task.check_replayable().err();
        Ok(Digests {
            statement: objects.put_node(&task.statement())?.id(),
            tests: objects.put_node(&tests)?.id(),
            nar: nar_digest(folder)?,
            harbor: task.harbor_digest(),
            dradar: task.dradar_digest(),
            kinds: refusal.iter().flat_map(|it| &it.reasons).map(|it| it.why).collect(),
            refusal: refusal.map(|it| it.reason()),
            name: task.name.clone(),
        })
    })
}
