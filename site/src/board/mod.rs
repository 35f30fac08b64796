//! The pages that are drawn from a board: its rows and tasks, and the questions across them.

mod charts;
pub(crate) mod front;
pub(crate) mod grid;
pub(crate) mod pair;
pub(crate) mod row;
pub(crate) mod sheet;
pub(crate) mod task;

use crate::Result;
use crate::cache::Cache;
use crate::paths::TIERS;
use crate::plan::Plan;

pub(crate) fn plan(cache: &Cache<'_>, plan: &mut Plan) -> Result<()> {
    front::plan(cache, plan);
    for tier in TIERS {
        grid::plan(cache, tier, plan)?;
        task::plan(cache, tier, plan)?;
        for sheet in cache.sheets(tier) {
            let digests: Vec<u64> = sheet.rows.iter().map(sheet::SheetRow::digest).collect();
            row::plan(sheet, &digests, plan);
            pair::plan(sheet, &digests, plan);
        }
    }
    Ok(())
}
