use benchproof_rules::records::{Hours, LongContext, Peak, Price, Prices, PricesFault, Weekday};
use benchproof_rules::{Fraction, Label};
use serde::Deserialize;

use super::Exact;

/// One `[[model]]` table for each model.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub struct PricesFile(pub Prices);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    model: Vec<ModelKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelKeys {
    name: Label,
    input: Exact,
    cache_read: Option<Exact>,
    cache_write: Option<Exact>,
    cache_write_1h: Option<Exact>,
    output: Exact,
    peak: Option<PeakKeys>,
    long_context: Option<LongContextKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LongContextKeys {
    above: u64,
    input: Exact,
    cache_read: Option<Exact>,
    cache_write: Option<Exact>,
    cache_write_1h: Option<Exact>,
    output: Exact,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PeakKeys {
    utc_offset: String,
    hours: Vec<String>,
    days: Option<Vec<String>>,
    off_peak: Exact,
}

/// Serde keeps only an error's text, so each message includes its cause.
#[derive(Debug, thiserror::Error)]
enum BadPrices {
    #[error("the model {0} is listed twice")]
    Twice(Label),
    #[error("the model {0}: {1}")]
    Peak(Label, BadPeak),
    #[error(transparent)]
    Fault(PricesFault),
}

#[derive(Debug, thiserror::Error)]
enum BadPeak {
    #[error("{0:?} is not a UTC offset, such as \"+08:00\"")]
    Offset(String),
    #[error("{0:?} is not a day, such as \"mon\"")]
    Day(String),
    #[error("{0:?} is not a span, such as \"09:00-12:00\"")]
    Span(String),
    #[error(transparent)]
    Fault(PricesFault),
}

impl TryFrom<Keys> for PricesFile {
    type Error = BadPrices;

    fn try_from(keys: Keys) -> Result<Self, BadPrices> {
        let mut models = keys.model.into_iter().map(price).collect::<Result<Vec<_>, _>>()?;
        models.sort_by(|a, b| a.model.cmp(&b.model));
        if let Some([twice, _]) = models.array_windows().find(|[a, b]| a.model == b.model) {
            return Err(BadPrices::Twice(twice.model.clone()));
        }
        let prices = Prices { models, since: None };
        prices.fault().map_or(Ok(Self(prices)), |fault| Err(BadPrices::Fault(fault)))
    }
}

fn price(keys: ModelKeys) -> Result<Price, BadPrices> {
    let peak = keys.peak.map(peak).transpose();
    let or_input = |rate: Option<Exact>| rate.unwrap_or_else(|| keys.input.clone()).0;
    let usual = Price {
        peak: peak.map_err(|fault| BadPrices::Peak(keys.name.clone(), fault))?,
        model: keys.name,
        cache_read: or_input(keys.cache_read),
        cache_write: or_input(keys.cache_write),
        input: keys.input.0,
        output: keys.output.0,
        cache_write_1h: keys.cache_write_1h.map(|rate| rate.0),
        long_context: None,
    };
    Ok(Price { long_context: keys.long_context.map(|long| long_context(long, &usual)), ..usual })
}

/// A cache rate that is left out rises in step with the input's.
fn long_context(keys: LongContextKeys, usual: &Price) -> LongContext {
    let rise = keys.input.0.checked_div(&usual.input).unwrap_or_else(Fraction::one);
    let or_risen = |rate: Option<Exact>, usual: &Fraction| rate.map_or(usual * &rise, |it| it.0);
    LongContext {
        above: keys.above,
        cache_read: or_risen(keys.cache_read, &usual.cache_read),
        cache_write: or_risen(keys.cache_write, &usual.cache_write),
        cache_write_1h: or_risen(keys.cache_write_1h, &usual.one_hour_rate()),
        input: keys.input.0,
        output: keys.output.0,
    }
}

fn peak(keys: PeakKeys) -> Result<Peak, BadPeak> {
    let day = |text: &String| weekday(text).ok_or_else(|| BadPeak::Day(text.clone()));
    let span = |text: &String| hours(text).ok_or_else(|| BadPeak::Span(text.clone()));
    let peak = Peak {
        utc_offset_minutes: offset(&keys.utc_offset).ok_or(BadPeak::Offset(keys.utc_offset))?,
        days: match keys.days {
            Some(days) => days.iter().map(day).collect::<Result<_, _>>()?,
            None => Weekday::ALL.into(),
        },
        hours: keys.hours.iter().map(span).collect::<Result<_, _>>()?,
        off_peak: keys.off_peak.0,
    };
    peak.fault().map_or(Ok(peak), |fault| Err(BadPeak::Fault(fault)))
}

fn weekday(text: &str) -> Option<Weekday> {
    let text = text.trim().to_ascii_lowercase();
    Weekday::ALL.into_iter().find(|day| text.len() >= 3 && day.to_string().starts_with(&text))
}

fn hours(text: &str) -> Option<Hours> {
    let (from, to) = text.split_once(['-', '–'])?;
    Some(Hours { from: minutes(from)?, to: minutes(to)? })
}

pub(super) fn offset(text: &str) -> Option<i16> {
    let text = text.trim();
    let (sign, size) = text.strip_prefix('-').map_or((1, text), |size| (-1, size));
    Some(sign * i16::try_from(minutes(size)?).ok()?)
}

/// `9`, `09:30` or `+08:00`.
fn minutes(text: &str) -> Option<u16> {
    let (hours, minutes) = text.trim().split_once(':').unwrap_or((text.trim(), "0"));
    let (hours, minutes): (u8, u8) = (hours.parse().ok()?, minutes.parse().ok()?);
    (minutes < 60).then(|| u16::from(hours) * 60 + u16::from(minutes))
}
