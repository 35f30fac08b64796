//! What a task demands of the picture itself.

use benchproof_objects::Files;
use benchproof_rules::gate::{Rule, Verdict};
use image::RgbaImage;
use serde::Deserialize;

use super::measurement::{ConstraintMeasurement, Measurement};
use super::picture::{self, hundredths};
use super::size::Size;

/// Left, top, right and bottom, in pixels. The right and bottom edges lie just outside.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Region([u32; 4]);

impl Region {
    fn within(self, size: Size) -> Result<Self, String> {
        let [left, top, right, bottom] = self.0;
        if left < right && right <= size.width && top < bottom && bottom <= size.height {
            return Ok(self);
        }
        Err(format!("{:?} is not [left, top, right, bottom] within {size}", self.0))
    }

    fn contains(self, x: u32, y: u32) -> bool {
        let [left, top, right, bottom] = self.0;
        (left..right).contains(&x) && (top..bottom).contains(&y)
    }
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum ConstraintSetting {
    RegionColor {
        #[serde(rename = "box")]
        region: Region,
        color: [u8; 3],
        tolerance: f64,
    },
    UnchangedRegion {
        edit_box: Region,
        /// A PNG in the task's `tests/`.
        reference: String,
        #[serde(default)]
        tolerance: u8,
    },
}

#[derive(Clone, Debug)]
pub(super) enum Constraint {
    RegionColor { region: Region, color: [u8; 3], tolerance: f64 },
    UnchangedRegion { edit_box: Region, reference: RgbaImage, tolerance: u8 },
}

impl ConstraintSetting {
    pub(super) fn load(self, size: Size, tests: &Files) -> Result<Constraint, String> {
        match self {
            Self::RegionColor { region, color, tolerance } if tolerance >= 0.0 => {
                Ok(Constraint::RegionColor { region: region.within(size)?, color, tolerance })
            }
            Self::RegionColor { .. } => Err("tolerance must be 0 or more".to_owned()),
            Self::UnchangedRegion { edit_box, reference, tolerance } => {
                let reference = picture::read(tests.file(&reference), size)
                    .map_err(|fault| format!("tests/{reference} {fault}"))?;
                let edit_box = edit_box.within(size)?;
                Ok(Constraint::UnchangedRegion { edit_box, reference, tolerance })
            }
        }
    }
}

pub(super) fn check(constraints: &[Constraint], picture: &RgbaImage, verdict: &mut Verdict) {
    let measured =
        constraints.iter().map(|constraint| constraint.check(picture, verdict)).collect();
    Measurement::Constraints(measured).add_to(verdict);
}

impl Constraint {
    fn check(&self, picture: &RgbaImage, verdict: &mut Verdict) -> ConstraintMeasurement {
        match self {
            Self::RegionColor { region, color, tolerance } => {
                let mean = mean_color(picture, *region);
                let gaps = mean.iter().zip(color).map(|(mean, target)| mean - f64::from(*target));
                let distance = gaps.map(|gap| gap * gap).sum::<f64>().sqrt();
                let (Region(corners), mean) = (region, mean.map(hundredths));
                if distance > *tolerance {
                    let detail = format!(
                        "region_color: the mean colour of {corners:?} is {mean:?}, which is \
                         {distance:.1} from {color:?}; the tolerance is {tolerance}"
                    );
                    verdict.violate(Rule::Constraint, detail);
                }
                ConstraintMeasurement::RegionColor { mean, distance: hundredths(distance) }
            }
            Self::UnchangedRegion { edit_box, reference, tolerance } => {
                let pairs = picture.enumerate_pixels().zip(reference.pixels());
                let changed = pairs.filter(|((x, y, new), old)| {
                    new != old
                        && !edit_box.contains(*x, *y)
                        && picture::distance(new, old) > *tolerance
                });
                let (Region(corners), changed) = (edit_box, changed.count());
                if changed > 0 {
                    let detail = format!(
                        "unchanged_region: {changed} of the pixels outside {corners:?} changed"
                    );
                    verdict.violate(Rule::Constraint, detail);
                }
                ConstraintMeasurement::UnchangedRegion { pixels_changed: changed }
            }
        }
    }
}

/// As seen on white, so that a colour cannot be met by pixels that nobody sees.
fn mean_color(picture: &RgbaImage, Region([left, top, right, bottom]): Region) -> [f64; 3] {
    let mut sums = [0u64; 3];
    let inside = (top..bottom).flat_map(|y| (left..right).map(move |x| (x, y)));
    for pixel in inside.filter_map(|(x, y)| picture.get_pixel_checked(x, y)) {
        let alpha = u64::from(pixel[3]);
        for (sum, channel) in sums.iter_mut().zip(pixel.0) {
            *sum += u64::from(channel) * alpha + 255 * (255 - alpha);
        }
    }
    let pixels = f64::from(right - left) * f64::from(bottom - top);
    sums.map(|sum| sum as f64 / (255.0 * pixels))
}
