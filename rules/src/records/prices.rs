use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{CONTEXT_FLOOR, CONTEXT_STEP, display_as_stored, is_default};
use crate::{Fraction, Label};

/// Peak hours start and end on a quarter of an hour, as every UTC offset does.
pub const PRICE_STEP_MINUTES: u16 = 15;
pub const MINUTES_A_DAY: u16 = 24 * 60;

/// What tokens cost from here on. Models that it does not list keep their prices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    /// Sorted by model.
    pub models: Vec<Price>,
    /// Makes it a correction: these prices also hold for what was logged from this position on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub since: Option<u64>,
}

/// US dollars for a million tokens of each counter, at peak hours if there are any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub model: Label,
    pub input: Fraction,
    pub cache_read: Fraction,
    pub cache_write: Fraction,
    pub output: Fraction,
    pub peak: Option<Peak>,
    /// By default twice `input`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write_1h: Option<Fraction>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub long_context: Option<LongContext>,
}

/// The rates for the whole of a request whose prompt has more than `above` tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    pub above: u64,
    pub input: Fraction,
    pub cache_read: Fraction,
    pub cache_write: Fraction,
    pub cache_write_1h: Fraction,
    pub output: Fraction,
}

impl Price {
    pub fn one_hour_rate(&self) -> Fraction {
        self.cache_write_1h.clone().unwrap_or_else(|| &self.input + &self.input)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peak {
    /// Fixed, so that no time zone database decides a cost.
    pub utc_offset_minutes: i16,
    pub days: BTreeSet<Weekday>,
    pub hours: Vec<Hours>,
    /// What the rates are multiplied by at all other times.
    pub off_peak: Fraction,
}

/// Minutes after local midnight. `to` is not included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hours {
    pub from: u16,
    pub to: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weekday {
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

display_as_stored!(Weekday);

impl Weekday {
    pub const ALL: [Self; 7] = [
        Self::Monday,
        Self::Tuesday,
        Self::Wednesday,
        Self::Thursday,
        Self::Friday,
        Self::Saturday,
        Self::Sunday,
    ];
}

impl Prices {
    /// What keeps it out of a log, if anything does.
    pub fn fault(&self) -> Option<PricesFault> {
        if self.models.is_empty() {
            Some(PricesFault::NoModel)
        } else if !self.models.is_sorted_by(|a, b| a.model < b.model) {
            Some(PricesFault::Unsorted)
        } else if (self.models.iter().flat_map(|price| &price.long_context))
            .any(|long| long.above < CONTEXT_FLOOR || !long.above.is_multiple_of(CONTEXT_STEP))
        {
            Some(PricesFault::LongContext)
        } else {
            self.models.iter().find_map(|price| price.peak.as_ref()?.fault())
        }
    }
}

impl Peak {
    pub fn fault(&self) -> Option<PricesFault> {
        let on_step = |minutes: u16| minutes.is_multiple_of(PRICE_STEP_MINUTES);
        let offset = self.utc_offset_minutes.unsigned_abs();
        if self.days.is_empty() || self.hours.is_empty() {
            Some(PricesFault::EmptyPeak)
        } else if self.hours.iter().any(|span| span.from >= span.to || span.to > MINUTES_A_DAY) {
            Some(PricesFault::PeakHours)
        } else if offset > 14 * 60 {
            Some(PricesFault::Offset)
        } else if !on_step(offset)
            || !self.hours.iter().all(|it| on_step(it.from) && on_step(it.to))
        {
            Some(PricesFault::OffStep)
        } else {
            None
        }
    }
}

/// Why a price table cannot enter a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PricesFault {
    #[error("a price table lists at least one model")]
    NoModel,
    #[error("a price table lists each model once, in order")]
    Unsorted,
    #[error("a peak has at least one day and one span of hours")]
    EmptyPeak,
    #[error("peak hours end after they start, and by 24:00; split a span that passes midnight")]
    PeakHours,
    #[error("a UTC offset is at most 14 hours")]
    Offset,
    #[error("peak hours and their UTC offset fall on a quarter of an hour")]
    OffStep,
    #[error(
        "long-context rates start at a multiple of {CONTEXT_STEP} tokens, from {CONTEXT_FLOOR} up"
    )]
    LongContext,
}
