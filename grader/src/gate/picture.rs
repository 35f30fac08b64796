//! Reading a PNG of a known size, and comparing two.

use std::io::Cursor;

use image::codecs::png::PngDecoder;
use image::{DynamicImage, ImageDecoder, ImageError, Limits, Rgba, RgbaImage};
use serde::{Deserialize, Serialize};

use super::size::Size;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unusable {
    #[error("is missing, or is not a regular file")]
    Missing,
    #[error("is not a readable PNG: {0}")]
    Unreadable(#[from] ImageError),
    #[error("is {found}, not {wanted}")]
    Size { found: Size, wanted: Size },
}

/// The size is checked before any pixel is unpacked, so a small file cannot claim much memory.
pub(super) fn read(png: Option<&impl AsRef<[u8]>>, wanted: Size) -> Result<RgbaImage, Unusable> {
    let png = png.ok_or(Unusable::Missing)?.as_ref();
    let decoder = PngDecoder::with_limits(Cursor::new(png), Limits::default())?;
    let (width, height) = decoder.dimensions();
    let found = Size { width, height };
    if found != wanted {
        return Err(Unusable::Size { found, wanted });
    }
    Ok(DynamicImage::from_decoder(decoder)?.into_rgba8())
}

/// The largest difference in any channel.
pub(super) fn distance(a: &Rgba<u8>, b: &Rgba<u8>) -> u8 {
    a.0.iter().zip(b.0).map(|(a, b)| a.abs_diff(b)).max().unwrap_or(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Likeness {
    Identical,
    NearIdentical,
    Different,
}

#[derive(Debug)]
pub(super) struct Comparison {
    pub(super) likeness: Likeness,
    /// Infinite for identical pictures.
    pub(super) psnr_db: f64,
    pub(super) pixels_off: u64,
}

/// How near the rerun's picture must come to the submitted one.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RegenRules {
    pub(super) min_psnr_db: f64,
    pub(super) channel_tolerance: u8,
    pub(super) max_off_percent: f64,
}

impl Default for RegenRules {
    fn default() -> Self {
        Self { min_psnr_db: 50.0, channel_tolerance: 8, max_off_percent: 0.1 }
    }
}

/// Compares two pictures of one size.
pub(super) fn compare(a: &RgbaImage, b: &RgbaImage, rules: &RegenRules) -> Comparison {
    let (mut squares, mut pixels_off, mut has_alpha) = (0, 0, false);
    for (a, b) in a.pixels().zip(b.pixels()) {
        has_alpha |= a[3] < u8::MAX || b[3] < u8::MAX;
        if a != b {
            squares +=
                a.0.iter().zip(b.0).map(|(a, b)| u64::from(a.abs_diff(b)).pow(2)).sum::<u64>();
            pixels_off += u64::from(distance(a, b) > rules.channel_tolerance);
        }
    }
    let pixels = f64::from(a.width()) * f64::from(a.height());
    // An alpha channel that is opaque throughout would only dilute the error.
    let samples = pixels * if has_alpha { 4.0 } else { 3.0 };
    let psnr_db = 10.0 * libm::log10(255.0 * 255.0 * samples / squares as f64);
    let few_off = pixels_off as f64 * 100.0 <= rules.max_off_percent * pixels;
    let likeness = match squares {
        0 => Likeness::Identical,
        _ if few_off && psnr_db >= rules.min_psnr_db => Likeness::NearIdentical,
        _ => Likeness::Different,
    };
    Comparison { likeness, psnr_db, pixels_off }
}

/// For a verdict's details, which should read the same on every machine.
pub(super) fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares 100 by 100 pixels with a copy in which the first `pixels` are redder by `by`.
    fn likeness(pixels: usize, by: u8) -> Likeness {
        let original = RgbaImage::from_pixel(100, 100, Rgba([0, 0, 0, 255]));
        let mut copy = original.clone();
        copy.pixels_mut().take(pixels).for_each(|pixel| pixel[0] = by);
        compare(&original, &copy, &RegenRules::default()).likeness
    }

    #[test]
    fn both_thresholds_must_hold() {
        assert_eq!(likeness(0, 0), Likeness::Identical);
        // A tenth of a percent is 10 pixels, and a difference of 8 is not counted.
        assert_eq!(likeness(10, 9), Likeness::NearIdentical);
        assert_eq!(likeness(11, 9), Likeness::Different);
        assert_eq!(likeness(11, 8), Likeness::NearIdentical);
        // 50 dB allows squared errors that add up to 19,507.
        assert_eq!(likeness(1, 139), Likeness::NearIdentical);
        assert_eq!(likeness(1, 140), Likeness::Different);
    }
}
