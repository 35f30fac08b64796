use serde::{Deserialize, Serialize};

use crate::{Fraction, Label};

/// What earns points, and what a rank allows. The latest record is in force. Without one, the
/// default is: a sample earns its cost, and anyone may have five runs at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Incentives {
    /// Days and months begin at midnight in this zone.
    pub utc_offset_minutes: i16,
    /// What a run is taken to have cost if its usage is incomplete, or its model has no price.
    pub fallback_usd: Fraction,
    /// The first that matches a cell applies. With none, the multiplier is 1.
    pub multipliers: Vec<Multiplier>,
    /// For each day with a sample.
    pub daily: Fraction,
    pub streaks: Vec<Streak>,
    /// For a volunteer whom no entry of `ranks` covers.
    pub runs_at_once: u32,
    pub ranks: Vec<RankAllowance>,
}

impl Default for Incentives {
    fn default() -> Self {
        Self {
            utc_offset_minutes: 0,
            fallback_usd: Fraction::zero(),
            multipliers: Vec::new(),
            daily: Fraction::zero(),
            streaks: Vec::new(),
            runs_at_once: 5,
            ranks: Vec::new(),
        }
    }
}

/// It rises from `from` for each whole hour that a cell has been idle, and stops at `up_to`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Multiplier {
    /// A condition that is `None` matches every cell.
    pub benchmark: Option<Label>,
    pub agent: Option<Label>,
    pub model_prefix: Option<Label>,
    pub samples_below: Option<u32>,
    pub from: Fraction,
    pub per_hour: Fraction,
    pub up_to: Fraction,
}

/// Paid on the day that makes this many in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Streak {
    pub days: u32,
    pub points: Fraction,
}

/// For those who ended last month at this rank or better.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RankAllowance {
    pub top: u32,
    pub runs_at_once: u32,
}
