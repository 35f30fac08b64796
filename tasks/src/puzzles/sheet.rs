//! The question: fragments shuffled, turned and labelled, each in its own box.

use image::{RgbImage, RgbaImage};

use super::picture::{fill, is_solid, png, trimmed};
use super::shatter::Pair;
use super::{Dice, Error, Puzzle, letters};

const RULE: u32 = 4;
const MARGIN: u32 = 12;
const LABEL_HEIGHT: u32 = 48;

pub(super) fn lay_out(
    pieces: &[RgbaImage],
    touching: &[Pair],
    dice: &mut Dice,
) -> Result<Puzzle, Error> {
    let mut places: Vec<usize> = (0..pieces.len()).collect();
    dice.shuffle(&mut places);
    let turned: Vec<RgbaImage> = pieces.iter().map(|piece| turn(piece, dice.angle())).collect();
    let widest = turned.iter().map(RgbaImage::width).max().unwrap_or_default();
    let tallest = turned.iter().map(RgbaImage::height).max().unwrap_or_default();
    let (width, height) = (widest + 2 * MARGIN, tallest + 2 * MARGIN + LABEL_HEIGHT);
    let columns = (pieces.len() as f64).sqrt().ceil() as u32;
    let rows = (pieces.len() as u32).div_ceil(columns);

    let size = |boxes: u32, side: u32| boxes * (side + RULE) + RULE;
    let mut sheet = RgbImage::from_pixel(size(columns, width), size(rows, height), [110; 3].into());
    for (piece, &place) in turned.iter().zip(&places) {
        let (left, top) =
            (size(place as u32 % columns, width), size(place as u32 / columns, height));
        fill(&mut sheet, [left, top, width, height], [24; 3]);
        letters::draw(&mut sheet, place, left + MARGIN, top + MARGIN);
        let left = left + (width - piece.width()) / 2;
        let top = top + (height + LABEL_HEIGHT - piece.height()) / 2;
        for (x, y, pixel) in piece.enumerate_pixels().filter(|(_, _, pixel)| is_solid(pixel)) {
            sheet.put_pixel(left + x, top + y, [pixel[0], pixel[1], pixel[2]].into());
        }
    }
    let label = |piece: usize| char::from(b'A' + places[piece] as u8).to_string();
    let key = touching.iter().map(|(a, b)| (label(*a), label(*b))).collect();
    Ok(Puzzle { question: png(sheet)?, key, synthetic: false })
}

fn turn(piece: &RgbaImage, angle: f64) -> RgbaImage {
    let (sine, cosine) = libm::sincos(angle);
    let (width, height) = (f64::from(piece.width()), f64::from(piece.height()));
    let side = libm::hypot(width, height).ceil();
    let turned = RgbaImage::from_fn(side as u32, side as u32, |x, y| {
        let (x, y) = (f64::from(x) + 0.5 - side / 2.0, f64::from(y) + 0.5 - side / 2.0);
        let (x, y) = (x * cosine + y * sine + width / 2.0, y * cosine - x * sine + height / 2.0);
        let source = piece.get_pixel_checked(x as u32, y as u32).filter(|_| x >= 0.0 && y >= 0.0);
        source.copied().unwrap_or([0; 4].into())
    });
    trimmed(&turned).unwrap_or_else(|| piece.clone())
}
