//! Breaks a picture along crooked cracks: the cells of a Voronoi diagram, in a warped plane.

use std::collections::BTreeMap;

use image::{GrayImage, RgbaImage};
use libm::{sin, sincos};

use crate::Dice;
use crate::picture::trimmed;

/// Nobody could tell a shorter shared edge from a corner, so no puzzle has one.
const MIN_SHARED_EDGE: u32 = 45;
const ATTEMPTS: usize = 400;

type Point = (f64, f64);
/// Two fragments, by their places in a list.
pub(crate) type Pair = (usize, usize);

/// The fragments, and the pairs of them that touch.
pub(crate) fn shatter(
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
    for _ in 0..ATTEMPTS {
        let owners = warped.iter().map(|point| nearest(&centres, *point).0 as u8);
        let owners = GrayImage::from_vec(width, height, owners.collect())?;
        let shared = shared_edges(&owners);
        if let Some((&(moved, _), _)) = shared.iter().find(|(_, edge)| **edge < MIN_SHARED_EDGE) {
            centres.remove(moved);
            centres.push(open_spot(&centres, width, height, dice));
            continue;
        }
        let piece = |owner| {
            trimmed(&RgbaImage::from_fn(width, height, |x, y| {
                let [red, green, blue, _] = picture[(x, y)].0;
                [red, green, blue, if owners[(x, y)][0] == owner { 255 } else { 0 }].into()
            }))
        };
        return Some(((0..count).map(piece).collect::<Option<_>>()?, shared.into_keys().collect()));
    }
    None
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
