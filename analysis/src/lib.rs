//! All that is shown beside a board: intervals, trends, comparisons, diffs, explanations and
//! exports. None of it is in the board node, so an audit needs none of it.
//!
//! Internal to benchproof: this API may change in any release.

mod board;
pub mod board_diff;
mod cell_figures;
mod chain;
mod compare;
mod composite_figures;
pub mod desk;
mod diff;
mod error;
mod explain;
mod export;
pub mod failing;
mod figures;
mod flaky;
mod history;
mod keys;
mod layers;
mod moment;
mod number;
pub mod object;
mod points;
mod prices;
mod rank_ranges;
mod ranking;
pub mod search;
mod selection;
mod spending;
mod statistics;
mod summary;
mod task_figures;
mod task_list;
mod trend;
mod view;
mod why;
pub mod words;

pub use board::{Board, leaderboard, outside_window};
pub use cell_figures::{CellFigures, CostCache, cell_figures};
pub use chain::{chain_of, volunteers_part};
pub use compare::{Compared, Comparison, TaskMeans, compare};
pub use composite_figures::CompositeFigures;
pub use diff::{Change, Diff, RunChange, Step, diff};
pub use error::Error;
pub use explain::{Explanation, explain, flags_on};
pub use export::{Export, Field, Paper, every_eval_ever, policy_fields};
pub use figures::{Figures, Ranked, figures};
pub use flaky::{Flaky, flaky_tasks};
pub use history::{PeriodEnd, RowHistory, histories};
pub use keys::{
    Ban, Banned, KeyRoles, Named, annulled_entries, banned, key_with_fingerprint, reason_of,
    roles_by_key,
};
pub use layers::{ShownChange, ShownLayer, layers_of};
pub use moment::{Moment, ledger_at};
pub use number::{Decimal, Float, Score, unit};
pub use points::{Points, PointsRow, points};
pub use prices::{Costs, corrected_since, new_prices};
pub use ranking::Provisional;
pub use selection::Selection;
pub use spending::Spending;
pub use statistics::Interval;
pub use summary::summary;
pub use task_figures::{TaskFigures, TaskKind, task_figures};
pub use task_list::{
    Disagreement, DisputedGrade, FlakyTask, ListedTask, flaky_in_play, tasks_in_play,
};
pub use trend::{Decline, Point, history};
pub use view::View;
pub use why::{ChainLink, why};
