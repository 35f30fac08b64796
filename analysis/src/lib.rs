//! All that is shown beside a board: intervals, trends, comparisons, diffs and explanations.
//! None of it is in the board node, so an audit needs none of it.
//!
//! Internal to benchproof: this API may change in any release.

mod chain;
mod compare;
mod composite_figures;
mod diff;
mod explain;
pub mod failing;
mod figures;
mod flaky;
mod spending;
mod statistics;
mod summary;
mod task_list;
mod trend;
mod unreviewed;

pub use chain::chain_of;
pub use compare::{Comparison, compare};
pub use composite_figures::CompositeFigures;
pub use diff::{Change, Diff, RunChange, Step, diff};
pub use explain::{Explanation, explain, flag_detail};
pub use figures::{Figures, figures, figures_alone, tests_passed, unit};
pub use flaky::{Flaky, flaky_tasks};
pub use spending::Spending;
pub use statistics::Interval;
pub use summary::summary;
pub use task_list::{
    Disagreement, DisputedGrade, FlakyTask, ListedTask, flaky_in_play, tasks_in_play,
};
pub use trend::{Decline, Point, history};
pub use unreviewed::{Unreviewed, unreviewed};
