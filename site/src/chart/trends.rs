//! Scores over time. Each row has a small chart of its own, and all share their axes, since dozens
//! of lines in one chart cannot be followed.

use benchproof_rules::Fraction;

use super::{range, scaled, score_ticks};
use crate::{numbers, words};

/// Within the picture of `trends.html`.
const ACROSS: (f64, f64) = (30.0, 234.0);
const UP: (f64, f64) = (72.0, 8.0);
const DAY: u64 = 86_400;

pub(crate) struct Line {
    /// Its row's id in the table.
    pub(crate) row: String,
    pub(crate) colour: &'static str,
    pub(crate) name: String,
    /// Unix seconds, with the score from then on. There are at least two.
    pub(crate) points: Vec<(u64, f64)>,
}

pub(crate) struct Trends {
    pub(crate) title: String,
    pub(crate) times: [String; 2],
    /// The lowest and the highest.
    pub(crate) scores: (f64, f64),
    pub(crate) panels: Vec<Panel>,
}

pub(crate) struct Panel {
    pub(crate) line: Line,
    pub(crate) path: String,
    pub(crate) end: (f64, f64),
    pub(crate) change: String,
    pub(crate) fell_most: bool,
}

impl Line {
    /// From its first score to its last.
    pub(crate) fn change(&self) -> f64 {
        self.points.last().zip(self.points.first()).map_or(0.0, |(last, first)| last.1 - first.1)
    }
}

impl Trends {
    /// `None` with no lines.
    pub(crate) fn new(title: String, lines: Vec<Line>, unit: &Fraction) -> Option<Self> {
        let points = lines.iter().flat_map(|line| &line.points);
        let times = range(points.clone().map(|(time, _)| *time as f64))?;
        let ticks = score_ticks(range(points.map(|(_, score)| *score))?, unit.to_f64());
        let scores = range(ticks.into_iter())?;
        let worst = lines.iter().map(Line::change).fold(0.0, f64::min);
        let singles_out = lines.len() > 1 && worst < 0.0;

        let panel = |line: Line| {
            let at = |(time, score): &(u64, f64)| {
                (scaled(*time as f64, times, ACROSS).round(), scaled(*score, scores, UP).round())
            };
            let mut corners: Vec<_> = line.points.iter().map(at).collect();
            // A score stands until the next, and of those within one pixel the last is drawn.
            corners.reverse();
            corners.dedup_by_key(|(x, _)| *x);
            corners.reverse();
            corners.dedup_by_key(|(_, y)| *y);
            let (start, end) = (at(line.points.first()?), at(line.points.last()?));
            let steps: String = corners.iter().map(|(x, y)| format!("H{x}V{y}")).collect();
            let ends = [line.points.first()?.1, line.points.last()?.1];
            let [first, last] = ends.map(|score| numbers::estimate(score, unit));
            Some(Panel {
                path: format!("M{},{}{steps}H{}", start.0, start.1, end.0),
                end,
                change: format!("{first} → {last}"),
                fell_most: singles_out && line.change() == worst,
                line,
            })
        };
        let is_short = times.1 - times.0 < (3 * DAY) as f64;
        let format = if is_short { "%b %-d %H:%M" } else { "%Y-%m-%d" };
        let panels = lines.into_iter().filter_map(panel).collect();
        let times = [times.0, times.1].map(|time| words::utc(time as u64, format));
        Some(Self { title, times, scores, panels })
    }
}
