//! The pages about the log itself, and about those who fill it.

pub(crate) mod agents;
pub(crate) mod cells;
pub(crate) mod entries;
pub(crate) mod join;
pub(crate) mod log;
pub(crate) mod volunteer;
pub(crate) mod volunteers;

use crate::Result;
use crate::cache::Cache;
use crate::paths::Place;
use crate::plan::Plan;

pub(crate) fn plan(cache: &Cache<'_>, plan: &mut Plan) -> Result<()> {
    plan.always(Place::Join, 1);
    plan.always(Place::Log, 1);
    cells::plan(cache, plan);
    entries::plan(cache, plan);
    volunteers::plan(cache, plan);
    volunteer::plan(cache, plan)
}
