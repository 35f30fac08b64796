//! A painted wall, with lines that run a long way, so that they show which fragments meet.

use image::RgbaImage;
use libm::{hypot, sin, sincos};

use super::Dice;

const PLASTERS: [[u8; 3]; 4] = [[232, 216, 184], [226, 186, 128], [214, 160, 140], [190, 206, 184]];
const PIGMENTS: [[u8; 3]; 9] = [
    [168, 36, 32],
    [28, 78, 156],
    [36, 116, 72],
    [240, 188, 28],
    [104, 52, 132],
    [226, 108, 28],
    [30, 158, 170],
    [92, 58, 36],
    [252, 250, 244],
];

/// A wavy line across the whole wall.
struct Wave {
    direction: (f64, f64),
    through: (f64, f64),
    height: f64,
    length: f64,
}

impl Wave {
    fn new(through: (f64, f64), dice: &mut Dice) -> Self {
        let (height, length) = (dice.between(0.0, 30.0), dice.between(45.0, 90.0));
        Self { direction: sincos(dice.angle()), through, height, length }
    }

    /// Positive on one side of the line, and negative on the other.
    fn offset(&self, x: f64, y: f64) -> f64 {
        let ((sine, cosine), x, y) = (self.direction, x - self.through.0, y - self.through.1);
        x * sine - y * cosine + self.height * sin((x * cosine + y * sine) / self.length)
    }
}

enum Shape {
    Band(Wave),
    Ring { centre: (f64, f64), radius: f64 },
}

pub(super) fn paint(area: f64, dice: &mut Dice) -> RgbaImage {
    let height = (area * 0.75).sqrt();
    let width = area / height;
    let spot = |dice: &mut Dice| (dice.between(0.1, 0.9) * width, dice.between(0.1, 0.9) * height);
    let fields = [(); 2].map(|()| Wave::new(spot(dice), dice));
    let mut pigments = PIGMENTS;
    dice.shuffle(&mut pigments);
    let mut strokes = Vec::new();
    for (index, colour) in pigments.into_iter().cycle().take((width / 50.0) as usize).enumerate() {
        let shape = match index % 3 {
            0 => Shape::Ring { centre: spot(dice), radius: dice.between(70.0, 170.0) },
            _ => Shape::Band(Wave::new(spot(dice), dice)),
        };
        strokes.push((shape, dice.between(3.0, 10.0), colour));
    }
    RgbaImage::from_fn(width as u32, height as u32, |x, y| {
        let (x, y) = (f64::from(x), f64::from(y));
        let stroke = strokes.iter().find(|(shape, half_width, _)| {
            let offset = match shape {
                Shape::Band(wave) => wave.offset(x, y),
                Shape::Ring { centre, radius } => hypot(x - centre.0, y - centre.1) - radius,
            };
            offset.abs() < *half_width
        });
        let side = |field: &Wave| usize::from(field.offset(x, y) > 0.0);
        let plaster = || PLASTERS[side(&fields[0]) * 2 + side(&fields[1])];
        let [red, green, blue] = stroke.map_or_else(plaster, |(_, _, colour)| *colour);
        [red, green, blue, 255].into()
    })
}
