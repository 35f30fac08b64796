//! A row's score over time, and the alert when it falls.

use std::collections::BTreeMap;

use benchproof_rules::records::Average;
use benchproof_rules::{Cell, Label, RowTally, Run, Tally};

use crate::number::unit;
use crate::statistics::{CONFIDENCE, paired_p};

const HOUR: u64 = 3600;
/// Each period, with the fall below its mean that raises an alert: 7 and 9 points of 150.
const ALERTS: [(u64, f64); 2] = [(24, 7.0 / 150.0), (48, 9.0 / 150.0)];
const NOISE: f64 = 1e-9;

/// The score from `time` until the next point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub time: u64,
    pub score: f64,
    pub samples: u64,
}

/// The score is lower than 12 hours before, and `fall` below its mean over the last `hours`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decline<'a> {
    pub as_of: u64,
    pub hours: u64,
    pub fall: f64,
    /// A paired test over the tasks tells the fall from chance.
    pub is_beyond_noise: bool,
    /// The agent's version before, if another came within those hours; and the latest.
    pub earlier_version: Option<&'a Label>,
    pub version: Option<&'a Label>,
}

impl Decline<'_> {
    /// What may lie behind it, as two sentences.
    pub fn reading(&self) -> String {
        let noise = if self.is_beyond_noise { "is beyond noise" } else { "may be noise" };
        let version = match (self.earlier_version, self.version) {
            (Some(earlier), Some(now)) => format!("changed from {earlier} to {now}"),
            (_, Some(now)) => format!("stayed {now}"),
            (_, None) => "is not known".to_owned(),
        };
        format!("The fall {noise}. The agent's version {version}.")
    }
}

/// One task's samples so far.
#[derive(Clone, Default)]
struct Window {
    /// Each one's place in the log, and its reward.
    kept: BTreeMap<(u64, usize), f64>,
    sum: f64,
}

impl Window {
    fn take(&mut self, run: &Run<'_>, reward: f64, size: Option<u32>) {
        self.kept.insert(run.place(), reward);
        self.sum += reward;
        if size.is_some_and(|size| self.kept.len() > size as usize) {
            self.sum -= self.kept.pop_first().map_or(0.0, |(_, oldest)| oldest);
        }
    }

    /// What it adds to the mean's numerator and denominator.
    fn share(&self, average: Average) -> (f64, f64) {
        let count = self.kept.len() as f64;
        match average {
            Average::PerTask if count > 0.0 => (self.sum / count, 1.0),
            _ => (self.sum, count),
        }
    }
}

/// The row as its runs came in, judged by all that is known now. It ends at the row's score.
pub fn history(tally: &Tally<'_>, row: &RowTally<'_>) -> Vec<Point> {
    let mut arrivals = Vec::new();
    for (task, cell) in row.cells.values().enumerate() {
        let runs = cell.runs.iter();
        arrivals.extend(runs.filter_map(|run| Some((run.time, task, run, run.reward?))));
    }
    arrivals.sort_by_key(|(time, ..)| *time);

    let (average, unit) = (tally.policy.average, unit(tally, &row.row).to_f64());
    let mut windows = vec![Window::default(); row.cells.len()];
    let (mut sum, mut weight, mut samples) = (0.0, 0.0, 0);
    let mut points: Vec<Point> = Vec::new();
    for (time, task, run, reward) in arrivals {
        let window = &mut windows[task];
        let (before, held) = (window.share(average), window.kept.len());
        window.take(run, reward.to_f64(), tally.policy.window);
        let after = window.share(average);
        (sum, weight) = (sum + after.0 - before.0, weight + after.1 - before.1);
        samples += (window.kept.len() - held) as u64;
        points.pop_if(|last| last.time == time);
        points.push(Point { time, score: (sum / weight).clamp(0.0, 1.0) * unit, samples });
    }
    points
}

pub(crate) fn decline<'a>(
    tally: &Tally<'_>,
    row: &RowTally<'a>,
    as_of: u64,
) -> Option<Decline<'a>> {
    let (points, unit) = (history(tally, row), unit(tally, &row.row).to_f64());
    let now = points.last()?.score;
    let earlier = points.iter().rfind(|point| point.time + 12 * HOUR <= as_of)?.score;
    if now > earlier - NOISE {
        return None;
    }
    let (hours, from, fall) = ALERTS.into_iter().find_map(|(hours, limit)| {
        let from = as_of.saturating_sub(hours * HOUR);
        let fall = mean_between(&points, from, as_of) - now;
        (fall / unit > limit - NOISE).then_some((hours, from, fall))
    })?;
    let falls =
        row.cells.values().filter_map(|cell| fall_of(cell, tally.policy.window, from, as_of));
    let is_beyond_noise =
        paired_p(falls).is_some_and(|it| it.mean > 0.0 && it.p <= 1.0 - CONFIDENCE);

    let rewarded = row.runs().filter(|run| run.reward.is_some());
    let mut versions: Vec<_> =
        rewarded.filter_map(|run| Some((run.time, run.place(), run.agent_version?))).collect();
    versions.sort();
    let version = versions.last().map(|it| it.2);
    let in_use = &versions[versions.partition_point(|it| it.0 < from).saturating_sub(1)..];
    let earlier_version = in_use.iter().map(|it| it.2).rfind(|it| Some(*it) != version);
    Some(Decline { as_of, hours, fall, is_beyond_noise, earlier_version, version })
}

/// How far one task's mean reward is below its own mean over the period.
fn fall_of(cell: &Cell<'_>, size: Option<u32>, from: u64, to: u64) -> Option<f64> {
    let mut runs: Vec<_> = cell.runs.iter().filter_map(|run| Some((run, run.reward?))).collect();
    runs.sort_by_key(|(run, _)| run.time);
    let mut window = Window::default();
    let points = runs.into_iter().map(|(run, reward)| {
        window.take(run, reward.to_f64(), size);
        Point { time: run.time, score: window.share(Average::PerTask).0, samples: 0 }
    });
    let points: Vec<Point> = points.collect();
    Some(mean_between(&points, from, to) - points.last()?.score).filter(|fall| fall.is_finite())
}

/// Weighted by time, over the part of the period in which there was a score.
fn mean_between(points: &[Point], from: u64, to: u64) -> f64 {
    let (mut area, mut length, mut end) = (0.0, 0.0, to);
    for point in points.iter().rev() {
        let start = point.time.clamp(from, end);
        let seconds = (end - start) as f64;
        (area, length, end) = (area + point.score * seconds, length + seconds, start);
    }
    area / length
}
