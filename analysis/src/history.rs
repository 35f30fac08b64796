//! Each row's score, period by period.

use std::num::NonZeroU64;

use benchproof_rules::records::{Contestant, Measure};
use benchproof_rules::{Label, RowTally};
use serde::Serialize;

use crate::number::{Float, Score};
use crate::trend::history;
use crate::view::{View, is_named};
use crate::words::timestamp;

#[derive(Serialize)]
pub struct RowHistory<'a> {
    pub benchmark: &'a Label,
    #[serde(flatten)]
    pub contestant: &'a Contestant,
    #[serde(skip)]
    pub measure: Measure,
    pub points: Vec<PeriodEnd>,
}

/// The last change of a score within one period.
#[derive(Serialize)]
pub struct PeriodEnd {
    pub time: String,
    #[serde(flatten)]
    pub score: Score<Float>,
    pub samples: u64,
}

/// Of every row, or of those that `name` could mean. `period` is in seconds.
pub fn histories<'a>(view: &'a View<'_>, name: Option<&str>, period: u64) -> Vec<RowHistory<'a>> {
    let period = NonZeroU64::new(period).unwrap_or(NonZeroU64::MIN);
    let of_row = |it: &'a RowTally<'_>| {
        let (all, measure) = (history(&view.tally, it), it.row.measure);
        let periods = all.chunk_by(|a, b| a.time / period == b.time / period);
        let points = periods.filter_map(<[_]>::last).map(|point| PeriodEnd {
            time: timestamp(point.time),
            score: Score { measure, value: Float(point.score) },
            samples: point.samples,
        });
        let (benchmark, contestant) = (&it.row.benchmark, &it.row.contestant);
        RowHistory { benchmark, contestant, measure, points: points.collect() }
    };
    let named = view.rows().filter(|it| name.is_none_or(|name| is_named(&it.row.contestant, name)));
    named.map(of_row).collect()
}
