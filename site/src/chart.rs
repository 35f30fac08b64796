//! Charts of IQ, laid out for `chart.html`, whose picture is 480 by 260.

const LEFT: f64 = 60.0;
const RIGHT: f64 = 440.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 232.0;
const Y_STEPS: u32 = 5;

pub(crate) struct Chart {
    pub(crate) title: String,
    pub(crate) x_ticks: Vec<Tick>,
    pub(crate) y_ticks: Vec<Tick>,
    pub(crate) series: Vec<Series>,
    pub(crate) frontier: String,
    /// Whether series are told apart by number, there being more than colours.
    pub(crate) numbered: bool,
}

pub(crate) struct Tick {
    pub(crate) at: String,
    pub(crate) label: String,
}

pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) line: String,
    pub(crate) end: (String, String),
}

type Point = (f64, f64);

/// Maps values to the picture.
struct Frame {
    x_from: f64,
    x_to: f64,
    scale: f64,
}

impl Frame {
    fn x(&self, x: f64) -> String {
        let span = self.x_to - self.x_from;
        let share = if span > 0.0 { (x - self.x_from) / span } else { 0.5 };
        format!("{:.1}", LEFT + share * (RIGHT - LEFT))
    }

    fn y(&self, y: f64) -> String {
        format!("{:.1}", BOTTOM - y / self.scale * (BOTTOM - TOP))
    }

    fn line(&self, points: &[Point]) -> String {
        points.iter().map(|(x, y)| format!("{},{} ", self.x(*x), self.y(*y))).collect()
    }

    fn chart(
        &self,
        title: &str,
        x_ticks: Vec<(f64, String)>,
        series: Vec<(String, Vec<Point>)>,
    ) -> Chart {
        let y_tick = |step: u32| {
            let y = self.scale * f64::from(step) / f64::from(Y_STEPS);
            Tick { at: self.y(y), label: ((y * 100.0).round() / 100.0).to_string() }
        };
        let series = series.into_iter().filter_map(|(name, points)| {
            let (x, y) = points.last()?;
            Some(Series { name, line: self.line(&points), end: (self.x(*x), self.y(*y)) })
        });
        Chart {
            title: title.to_owned(),
            x_ticks: x_ticks.into_iter().map(|(x, label)| Tick { at: self.x(x), label }).collect(),
            y_ticks: (0..=Y_STEPS).map(y_tick).collect(),
            series: series.collect(),
            frontier: String::new(),
            numbered: false,
        }
    }
}

fn range(values: impl Iterator<Item = f64> + Clone) -> Option<(f64, f64)> {
    values.clone().reduce(f64::min).zip(values.reduce(f64::max))
}

pub(crate) struct Priced {
    pub(crate) name: String,
    pub(crate) usd: f64,
    pub(crate) iq: f64,
    pub(crate) on_frontier: bool,
}

/// Cost is on a logarithmic axis, so a free run has no place on it.
pub(crate) fn against_cost(mut rows: Vec<Priced>, scale: f64) -> Option<Chart> {
    rows.retain(|row| row.usd > 0.0);
    let point = |row: &Priced| (row.usd.log10(), row.iq);
    let (low, high) = range(rows.iter().map(|row| row.usd.log10()))?;
    let frame = Frame { x_from: low.floor(), x_to: high.floor() + 1.0, scale };
    let powers = frame.x_from as i32..=frame.x_to as i32;
    let ticks = powers.map(|power| {
        (
            f64::from(power),
            format!("${:.*}", power.min(0).unsigned_abs() as usize, 10_f64.powi(power)),
        )
    });
    let mut frontier: Vec<Point> = rows.iter().filter(|row| row.on_frontier).map(point).collect();
    frontier.sort_by(|a, b| a.0.total_cmp(&b.0));
    let series = rows.iter().map(|row| (row.name.clone(), vec![point(row)])).collect();
    let chart = frame.chart(
        "IQ against the cost of a run; the dashed line is the frontier",
        ticks.collect(),
        series,
    );
    Some(Chart { frontier: frame.line(&frontier), numbered: true, ..chart })
}

/// Each series has Unix seconds with the IQ then. `None` if under an hour has passed.
pub(crate) fn over_time(mut series: Vec<(String, Vec<Point>)>, scale: f64) -> Option<Chart> {
    let times = series.iter().flat_map(|(_, points)| points).map(|(time, _)| *time);
    let (x_from, x_to) = range(times).filter(|(from, to)| to - from >= 3600.0)?;
    for (_, points) in &mut series {
        // An IQ stands until the next sample.
        let ends = points.iter().skip(1).map(|(time, _)| *time).chain([x_to]);
        *points = points.iter().zip(ends).flat_map(|(at, end)| [*at, (end, at.1)]).collect();
    }
    let format = if x_to - x_from < 3.0 * 86_400.0 { "%b %-d %H:%M" } else { "%Y-%m-%d" };
    let ticks = [x_from, f64::midpoint(x_from, x_to), x_to]
        .map(|time| (time, crate::words::utc(time as u64, format)));
    Some(Frame { x_from, x_to, scale }.chart("IQ over time (UTC)", ticks.into(), series))
}
