//! Breaks a picture along crooked cracks: the cells of a Voronoi diagram, in a warped plane.

use std::collections::BTreeMap;

use image::{GrayImage, RgbaImage};
use libm::{sin, sincos};

use super::Dice;
use super::picture::trimmed;

/// Nobody could tell a shorter shared edge from a corner, so no puzzle has one.
const MIN_SHARED_EDGE: u32 = 70;
const ATTEMPTS: usize = 600;
const COARSE_STEP: u32 = 6;
/// How far a cell's centre may move at a time, in pixels.
const NUDGE: f64 = 35.0;

type Point = (f64, f64);
/// Two fragments, by their places in a list.
pub(super) type Pair = (usize, usize);

/// The fragments, and the pairs of them that touch.
pub(super) fn shatter(
    picture: &RgbaImage,
    count: u8,
    dice: &mut Dice,
) -> Option<(Vec<RgbaImage>, Vec<Pair>)> {
    let (width, height) = picture.dimensions();
    let warped = warp(width, height, dice);
    let mut centres = Vec::new();
    for _ in 0..count {
        centres.push(open_spot(&centres, width, height, dice));
    }
    let cells = |centres: &[Point], step: u32| {
        GrayImage::from_fn(width / step, height / step, |x, y| {
            [nearest(centres, warped[((y * width + x) * step) as usize]).0 as u8].into()
        })
    };
    // A coarse grid is far quicker, so the full one is only asked to confirm.
    let short_edges = |centres: &[Point]| {
        let on_grid = |step: u32| {
            let shared = shared_edges(&cells(centres, step)).into_iter();
            let short = shared.filter(|(_, length)| length * step < MIN_SHARED_EDGE);
            short.map(|(pair, _)| pair).collect::<Vec<_>>()
        };
        let coarse = on_grid(COARSE_STEP);
        if coarse.is_empty() { on_grid(1) } else { coarse }
    };

    let mut short = short_edges(&centres);
    for _ in 0..ATTEMPTS {
        dice.shuffle(&mut short);
        let Some(&(a, b)) = short.first() else { break };
        let mut nudged = centres.clone();
        for index in [a, b] {
            nudged[index].0 += dice.between(-NUDGE, NUDGE);
            nudged[index].1 += dice.between(-NUDGE, NUDGE);
        }
        let then_short = short_edges(&nudged);
        if then_short.len() <= short.len() {
            (centres, short) = (nudged, then_short);
        }
    }
    let owners = short.is_empty().then(|| cells(&centres, 1))?;
    let piece = |owner| {
        trimmed(&RgbaImage::from_fn(width, height, |x, y| {
            let [red, green, blue, _] = picture[(x, y)].0;
            [red, green, blue, if owners[(x, y)][0] == owner { 255 } else { 0 }].into()
        }))
    };
    let pieces = (0..count).map(piece).collect::<Option<_>>()?;
    Some((pieces, shared_edges(&owners).into_keys().collect()))
}

/// Where each pixel moves to. A shear can be undone, so a chain of them keeps each cell whole.
fn warp(width: u32, height: u32, dice: &mut Dice) -> Vec<Point> {
    let shears = [(14.0, 37.0), (12.0, 29.0), (6.0, 15.0), (5.0, 12.0), (2.0, 6.0), (1.5, 4.5)]
        .map(|(reach, length)| (reach, length, sincos(dice.angle()), dice.angle()));
    let pixels = (0..height).flat_map(|y| (0..width).map(move |x| (f64::from(x), f64::from(y))));
    let moved = pixels.map(|pixel| {
        shears.iter().fold(pixel, |(x, y), (reach, length, (sine, cosine), phase)| {
            let shift = reach * sin((x * cosine + y * sine) / length + phase);
            (x - shift * sine, y + shift * cosine)
        })
    });
    moved.collect()
}

/// Of a few random spots, the farthest from the others, so that fragments are of a like size.
fn open_spot(centres: &[Point], width: u32, height: u32, dice: &mut Dice) -> Point {
    let mut along = |length: u32| dice.between(0.1, 0.9) * f64::from(length);
    let spots = [(); 12].map(|()| (along(width), along(height)));
    let room = |spot: &Point| nearest(centres, *spot).1;
    spots.into_iter().max_by(|a, b| room(a).total_cmp(&room(b))).unwrap_or_default()
}

/// The nearest centre's place in the list, and the square of its distance.
fn nearest(centres: &[Point], (x, y): Point) -> (usize, f64) {
    let mut best = (0, f64::INFINITY);
    for (index, centre) in centres.iter().enumerate() {
        let distance = (x - centre.0) * (x - centre.0) + (y - centre.1) * (y - centre.1);
        if distance < best.1 {
            best = (index, distance);
        }
    }
    best
}

/// How many sides of pixels each pair of fragments shares.
fn shared_edges(owners: &GrayImage) -> BTreeMap<Pair, u32> {
    let mut shared = BTreeMap::new();
    for (x, y, owner) in owners.enumerate_pixels() {
        for next in [owners.get_pixel_checked(x + 1, y), owners.get_pixel_checked(x, y + 1)] {
            if let Some(next) = next.filter(|next| *next != owner) {
                let (a, b) = (usize::from(owner[0]), usize::from(next[0]));
                *shared.entry((a.min(b), a.max(b))).or_default() += 1;
            }
        }
    }
    shared
}
