use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

const MAX_SIDE: u32 = 8192;

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a size: write WIDTHxHEIGHT, each from 1 to {MAX_SIDE}")]
pub struct BadSize(String);

/// A picture's width and height, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Size {
    pub(super) width: u32,
    pub(super) height: u32,
}

impl Size {
    /// Room for 16-bit channels that do not compress, and for metadata.
    pub(super) fn max_png_bytes(self) -> usize {
        self.width as usize * self.height as usize * 9 + (16 << 20)
    }
}

impl FromStr for Size {
    type Err = BadSize;

    fn from_str(text: &str) -> Result<Self, BadSize> {
        let side = |text: &str| text.trim().parse().ok().filter(|n| (1..=MAX_SIDE).contains(n));
        let size = text
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some(Self { width: side(width)?, height: side(height)? }));
        size.ok_or_else(|| BadSize(text.to_owned()))
    }
}

impl TryFrom<String> for Size {
    type Error = BadSize;

    fn try_from(text: String) -> Result<Self, BadSize> {
        text.parse()
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}
