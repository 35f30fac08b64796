//! One run, submitted or imported, down to its evidence.

pub(crate) mod evidence;
pub(crate) mod files;
mod harness;
mod layers;
mod standing;
mod submission;
mod trajectory;
mod trial;

use benchproof_objects::Id;
use benchproof_rules::records::{SubmissionId, Tier, Usage};

use crate::Result;
use crate::cache::Cache;
use crate::numbers::{self, grouped};
use crate::page::{Check, Page, Span, plain};
use crate::paths::Place;
use crate::plan::{Plan, digest};

pub(crate) fn page(cache: &Cache<'_>, record: Id, trial: usize) -> Result<Option<Page>> {
    match cache.ledger.submission(SubmissionId::new(record)) {
        Some(logged) if trial == 0 => submission::page(cache, logged),
        _ => trial::Trial::find(cache, record, trial)?.map(|it| it.page(cache)).transpose(),
    }
}

pub(crate) fn plan(cache: &Cache<'_>, plan: &mut Plan) -> Result<()> {
    submission::plan(cache, plan)?;
    for run in cache.runs(Tier::Reported)?.all.iter().filter(|run| run.has_page) {
        let (index, trial) = run.place;
        let chain = trial::chain(cache, index, run.record)?;
        let shown = digest((run, crate::plan::digest_of_entries(cache.ledger, chain)));
        plan.stamped_part(Place::Run(run.record, trial), 0, shown);
        plan.stamped_part(Place::Files(run.record, trial), 0, 0);
    }
    Ok(())
}

/// `why` and `show` give the log as it is now, so the export says what became of the run by then.
fn check(cache: &Cache<'_>, tier: Tier, record: Id, is_on_board: bool) -> Check {
    let why = (tier == Tier::Regraded).then(|| format!("why {record}"));
    let export =
        is_on_board.then(|| format!("export trials {} | grep {record}", cache.pinned(tier)));
    let commands = [format!("show {record}")].into_iter().chain(why).chain(export).collect();
    Check { commands, prints: vec![("record", record)] }
}

fn effort_facts(
    duration_ms: Option<u64>,
    steps: Option<u64>,
    usage: Option<&Usage>,
) -> [(&'static str, Option<Span>); 3] {
    let minutes = duration_ms.map(|ms| numbers::float(ms as f64 / 60e3, 1));
    let tokens = usage.map(|Usage { total, complete, .. }| {
        let doubt = if *complete { "" } else { " (incomplete)" };
        let [input, read, written, output] =
            [total.input, total.cache_read, total.cache_write, total.output].map(grouped);
        format!("{input} in, {read} read from cache, {written} written to it, {output} out{doubt}")
    });
    [("Minutes", minutes.map(plain)), ("Steps", steps.map(plain)), ("Tokens", tokens.map(plain))]
}
