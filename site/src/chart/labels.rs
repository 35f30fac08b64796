//! Finds each point's label a place where it covers no point and no other label.

use std::f64::consts::TAU;

/// Of the labels' font, which is monospaced so that widths are known without a browser.
const CHARACTER_WIDTH: f64 = 6.7;
const HEIGHT: f64 = 14.0;
const POINT_RADIUS: f64 = 5.0;
/// How far from its point a label is tried. Past the first, a line leads to it.
const DISTANCES: [f64; 6] = [8.0, 18.0, 30.0, 44.0, 60.0, 80.0];
/// In twelfths of a turn from the right, best first.
const DIRECTIONS: [u8; 12] = [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4];

pub(super) type Point = (f64, f64);

#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) left: f64,
    pub(super) top: f64,
    pub(super) right: f64,
    pub(super) bottom: f64,
}

pub(crate) struct Label {
    pub(crate) text: String,
    /// The middle of its left edge.
    pub(crate) at: Point,
    /// Where the line from its point ends, if it needs one.
    pub(crate) leader: Option<Point>,
    /// There was no room. It is shown only while its point is singled out.
    pub(crate) is_crowded_out: bool,
}

impl Area {
    fn around((x, y): Point, half_width: f64, half_height: f64) -> Self {
        Self {
            left: x - half_width,
            top: y - half_height,
            right: x + half_width,
            bottom: y + half_height,
        }
    }

    fn meets(&self, other: &Self) -> bool {
        self.left < other.right
            && other.left < self.right
            && self.top < other.bottom
            && other.top < self.bottom
    }

    fn holds(&self, other: &Self) -> bool {
        self.left <= other.left
            && other.right <= self.right
            && self.top <= other.top
            && other.bottom <= self.bottom
    }
}

/// Earlier points choose first.
pub(super) fn place(points: &[(Point, String)], within: Area) -> Vec<Label> {
    let dot = |(at, _): &(Point, _)| Area::around(*at, POINT_RADIUS, POINT_RADIUS);
    let mut dots: Vec<Area> = points.iter().map(dot).collect();
    let mut labels: Vec<Area> = Vec::new();
    let label = |(point, text): &(Point, String)| {
        let cells: f64 = text.chars().map(|it| if it < '\u{2e80}' { 1.0 } else { 2.0 }).sum();
        let half_width = cells * CHARACTER_WIDTH / 2.0;
        let spots = DISTANCES.into_iter().flat_map(|distance| DIRECTIONS.map(|it| (distance, it)));
        let mut spots = spots.map(|(distance, direction)| {
            let (down, right) = (f64::from(direction) / 12.0 * TAU).sin_cos();
            let end = (point.0 + right * distance, point.1 + down * distance);
            let side = |part: f64| if part.abs() < 0.1 { 0.0 } else { part.signum() };
            let lift = if side(right) == 0.0 { side(down) } else { down };
            let middle = (end.0 + side(right) * half_width, end.1 + lift * HEIGHT / 2.0);
            (
                Area::around(middle, half_width, HEIGHT / 2.0),
                (distance > DISTANCES[0]).then_some(end),
            )
        });
        let free = spots.find(|(area, leader)| {
            within.holds(area)
                && !dots.iter().chain(&labels).any(|taken| taken.meets(area))
                && !along(*point, *leader).any(|step| labels.iter().any(|taken| taken.meets(&step)))
        });
        if let Some((area, leader)) = free {
            labels.push(area);
            dots.extend(along(*point, leader));
        }
        let beside = (point.0 + DISTANCES[0]).min(within.right - 2.0 * half_width).max(0.0);
        let at = free
            .map_or((beside, point.1 - HEIGHT), |(area, _)| (area.left, area.top + HEIGHT / 2.0));
        let whole = |(x, y): Point| ((x * 10.0).round() / 10.0, (y * 10.0).round() / 10.0);
        let leader = free.and_then(|(_, leader)| leader).map(whole);
        Label { text: text.clone(), at: whole(at), leader, is_crowded_out: free.is_none() }
    };
    points.iter().map(label).collect()
}

/// Small areas along a leader.
fn along(from: Point, to: Option<Point>) -> impl Iterator<Item = Area> {
    to.into_iter().flat_map(move |to| {
        (1..8).map(move |step| {
            let share = f64::from(step) / 8.0;
            Area::around(
                (from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share),
                1.0,
                1.0,
            )
        })
    })
}
