use std::io::Cursor;
use std::path::Path;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage, RgbaImage, imageops};

use super::Error;

const MAX_SIDE: u32 = 8192;

/// A PNG or JPEG, turned the way up that a viewer shows it.
pub fn read_picture(path: &Path) -> Result<RgbaImage, Error> {
    let reader = ImageReader::open(path).and_then(ImageReader::with_guessed_format);
    let mut reader = reader.map_err(Error::io(path))?;
    let mut limits = image::Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
    reader.limits(limits);
    let decode = || {
        let mut decoder = reader.into_decoder()?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok(picture.into_rgba8())
    };
    decode().map_err(|source| Error::Picture { path: path.to_owned(), source })
}

pub(super) fn scaled(picture: &RgbaImage, factor: f64) -> RgbaImage {
    let side = |length: u32| ((f64::from(length) * factor) as u32).max(1);
    let filter = imageops::FilterType::Triangle;
    imageops::resize(picture, side(picture.width()), side(picture.height()), filter)
}

pub(super) fn with_area(picture: &RgbaImage, area: f64) -> RgbaImage {
    scaled(picture, (area / f64::from(picture.width()) / f64::from(picture.height())).sqrt())
}

/// The smallest part that holds all that is not transparent, if anything is.
pub(super) fn trimmed(picture: &RgbaImage) -> Option<RgbaImage> {
    let seen = picture.enumerate_pixels().filter(|(_, _, pixel)| is_solid(pixel));
    let [left, top, right, bottom] = seen
        .map(|(x, y, _)| [x, y, x, y])
        .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])?;
    Some(imageops::crop_imm(picture, left, top, right - left + 1, bottom - top + 1).to_image())
}

pub(super) fn is_solid(pixel: &image::Rgba<u8>) -> bool {
    pixel[3] >= 128
}

/// Pixels alone: whatever else the source held, such as a caption, is left behind.
pub(super) fn png(picture: impl Into<DynamicImage>) -> Result<Vec<u8>, Error> {
    let mut bytes = Cursor::new(Vec::new());
    let encoder =
        PngEncoder::new_with_quality(&mut bytes, CompressionType::Default, FilterType::Up);
    picture.into().write_with_encoder(encoder).map_err(Error::Encode)?;
    Ok(bytes.into_inner())
}

pub(super) fn fill(picture: &mut RgbImage, [left, top, width, height]: [u32; 4], colour: [u8; 3]) {
    let block = RgbImage::from_pixel(width, height, colour.into());
    imageops::replace(picture, &block, left.into(), top.into());
}
