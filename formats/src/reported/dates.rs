//! Times as spreadsheets write them. One with no zone is UTC, so every machine reads it alike.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};

const PLAIN_DATES: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"];
const TIMES: [&str; 7] = [
    "",
    " %H:%M",
    " %H:%M:%S%.f",
    " %H:%M:%S%.f %z",
    " %H:%M:%S%.f%:z",
    " %I:%M %p",
    " %I:%M:%S %p",
];

/// Unix seconds, if the day comes first and if the month does. For most spellings they agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Readings {
    pub(super) day_first: Option<u64>,
    pub(super) month_first: Option<u64>,
}

pub(super) fn read(text: &str) -> Readings {
    let text = text.strip_suffix("UTC").unwrap_or(text).trim_end();
    match unix(text).or_else(|| iso(text)).or_else(|| spelled(text, &PLAIN_DATES)) {
        Some(time) => Readings { day_first: Some(time), month_first: Some(time) },
        None => Readings {
            day_first: spelled(text, &DAY_FIRST),
            month_first: spelled(text, &MONTH_FIRST),
        },
    }
}

/// Seconds or milliseconds. Smaller numbers are spreadsheets' day counts, whose start varies.
fn unix(text: &str) -> Option<u64> {
    let number: f64 = text.parse().ok()?;
    [number, number / 1000.0].into_iter().find(|it| (1e9..1e10).contains(it)).map(|it| it as u64)
}

fn iso(text: &str) -> Option<u64> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    seconds(text.parse().ok().or_else(in_utc)?)
}

fn spelled(text: &str, dates: &[&str]) -> Option<u64> {
    let formats = dates.iter().flat_map(|date| TIMES.map(|time| format!("{date}{time}")));
    formats.filter_map(|format| strtime::parse(format, text).ok()).find_map(|parsed| {
        let offset = parsed.offset().unwrap_or(Offset::UTC);
        seconds(offset.to_timestamp(parsed.to_datetime().ok()?).ok()?)
    })
}

/// `None` before 1970, which also rules out a short year that was read as a whole one.
pub(super) fn seconds(time: Timestamp) -> Option<u64> {
    time.as_second().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn reads_every_usual_spelling() {
        for text in [
            "2026-05-13T14:30:00Z",
            "2026-05-13T22:30:00.25+08:00",
            "2026-05-13 14:30",
            "2026-05-13 14:30:00 UTC",
            "2026/5/13 14:30:00",
            "13.05.2026 14:30",
            "13/05/26 14:30",
            "5/13/2026 2:30 PM",
            "May 13, 2026 2:30:00 PM",
            "1778682600",
            "1778682600000",
        ] {
            let readings = read(text);
            assert_eq!(readings.day_first.or(readings.month_first), Some(1_778_682_600), "{text}");
        }
        assert_ne!(read("01/02/2026").day_first, read("01/02/2026").month_first);
        assert_eq!(read("46155").day_first, None);
    }
}
