use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::Workers;
use crate::volunteer::claims::CellFilter;

/// With no `picks` and no `auto`, only the cells that are held already are run.
pub struct GoRequest {
    pub filter: CellFilter,
    /// Cells to claim, by name.
    pub picks: Vec<String>,
    /// Tops up to this many held cells. Probation allows fewer, so the rest are claimed as runs end.
    pub auto: Option<NonZeroUsize>,
    /// Keeps topping up as runs end, until there have been this many.
    pub refill: Option<NonZeroUsize>,
    pub workers: Workers,
    /// A script that stands for the cells' agent.
    pub script: Option<PathBuf>,
}
