//! Scores against the cost of a run.

use super::labels::{self, Area, Label, Point};
use super::{range, scaled, score_ticks};
use crate::numbers;

/// Each layout's class, width and height, and the most characters of a label.
const SIZES: [(&str, f64, f64, usize); 2] =
    [("broad", 1000.0, 440.0, 40), ("narrow", 340.0, 400.0, 22)];
/// Between the place of free rows and the start of the logarithmic axis.
const ROOM_FOR_FREE: f64 = 50.0;

pub(crate) struct Priced {
    /// Its row's id in the table.
    pub(crate) row: String,
    pub(crate) colour: &'static str,
    pub(crate) name: String,
    /// All its figures, for a pointer that rests on it.
    pub(crate) title: String,
    pub(crate) usd: f64,
    pub(crate) score: f64,
    pub(crate) is_on_frontier: bool,
    pub(crate) is_provisional: bool,
}

pub(crate) struct Scatter {
    pub(crate) title: String,
    /// Those on the frontier come first, and so get the best places for their labels.
    pub(crate) rows: Vec<Priced>,
    /// The style sheet shows the one that fits the screen.
    pub(crate) layouts: Vec<Layout>,
}

pub(crate) struct Layout {
    pub(crate) class: &'static str,
    pub(crate) size: Point,
    pub(crate) x_ticks: Vec<(f64, String)>,
    pub(crate) y_ticks: Vec<(f64, f64)>,
    pub(crate) frontier: String,
    /// In the order of the rows.
    pub(crate) marks: Vec<(Point, Label)>,
}

impl Scatter {
    /// `None` unless there are two rows to set against each other.
    pub(crate) fn new(title: String, mut rows: Vec<Priced>, unit: f64) -> Option<Self> {
        let scores = range(rows.iter().map(|row| row.score)).filter(|_| rows.len() > 1)?;
        rows.sort_by_key(|row| !row.is_on_frontier);
        let ticks = score_ticks(scores, unit);
        let layouts = SIZES.iter().map(|size| Layout::new(&rows, &ticks, *size)).collect();
        Some(Self { title, rows, layouts })
    }
}

impl Layout {
    pub(crate) fn is_crowded(&self) -> bool {
        self.marks.iter().any(|(_, label)| label.is_crowded_out)
    }

    fn new(
        rows: &[Priced],
        scores: &[f64],
        (class, width, height, longest): (&'static str, f64, f64, usize),
    ) -> Self {
        let area = Area { left: 34.0, top: 0.0, right: width, bottom: height - 22.0 };
        let has_free = rows.iter().any(|row| row.usd <= 0.0);
        let free_at = area.left + 16.0;
        let across = (free_at + if has_free { ROOM_FOR_FREE } else { 10.0 }, width - 24.0);
        let prices = range(rows.iter().map(|row| row.usd).filter(|usd| *usd > 0.0));
        let prices = prices.map_or(Vec::new(), |it| price_ticks(it, (width / 70.0) as usize));
        let ends = range(prices.iter().map(|usd| usd.ln())).unwrap_or_default();
        let x = |usd: f64| if usd > 0.0 { scaled(usd.ln(), ends, across) } else { free_at };
        let heights = range(scores.iter().copied()).unwrap_or_default();
        let y = |score: f64| scaled(score, heights, (area.bottom - 8.0, 16.0));

        let free = has_free.then(|| (free_at, "free".to_owned()));
        let priced = prices
            .iter()
            .map(|usd| (x(*usd), numbers::usd(*usd).trim_end_matches(".00").to_owned()));
        let named = |row: &Priced| ((x(row.usd), y(row.score)), shortened(&row.name, longest));
        let points: Vec<_> = rows.iter().map(named).collect();
        let on_frontier = rows.iter().zip(&points).filter(|(row, _)| row.is_on_frontier);
        let mut frontier: Vec<Point> = on_frontier.map(|(_, (at, _))| *at).collect();
        frontier.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self {
            class,
            size: (width, height),
            x_ticks: free.into_iter().chain(priced).collect(),
            y_ticks: scores.iter().map(|score| (y(*score), *score)).collect(),
            frontier: frontier.iter().map(|(x, y)| format!("{x},{y} ")).collect(),
            marks: points.iter().map(|(at, _)| *at).zip(labels::place(&points, area)).collect(),
        }
    }
}

/// At most about `most` round prices that span these.
fn price_ticks((low, high): (f64, f64), most: usize) -> Vec<f64> {
    let (first, last) = (low.log10().floor() as i32, high.log10().ceil() as i32);
    let spanning = |factors: &[f64], every: usize| {
        let powers = (first..last + every as i32).step_by(every).map(|power| 10_f64.powi(power));
        let mut ticks: Vec<f64> =
            powers.flat_map(|power| factors.iter().map(move |it| it * power)).collect();
        ticks.truncate(ticks.partition_point(|tick| *tick < high) + 1);
        ticks.split_off(ticks.partition_point(|tick| *tick <= low).saturating_sub(1))
    };
    let dense = [spanning(&[1.0, 2.0, 5.0], 1), spanning(&[1.0, 3.0], 1)];
    let every = ((last - first) as usize).div_ceil(most.max(2) - 1).max(1);
    dense.into_iter().find(|ticks| ticks.len() <= most).unwrap_or_else(|| spanning(&[1.0], every))
}

/// Names differ most at their ends, so the middle goes.
fn shortened(name: &str, most: usize) -> String {
    let all: Vec<char> = name.chars().collect();
    match all.len() > most {
        true => {
            all[..most / 2].iter().chain(&['…']).chain(&all[all.len() + 1 - most / 2..]).collect()
        }
        false => name.to_owned(),
    }
}
