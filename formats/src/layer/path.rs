use std::cmp::Ordering;
use std::fmt::{self, Write};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

const MAX_PATH_BYTES: usize = 4000;
const MAX_NAME_BYTES: usize = 255;

/// Bytes that need not be UTF-8. As text, `%`, control characters and bytes that are not UTF-8
/// are written as in a URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct RawText(pub Vec<u8>);

impl fmt::Display for RawText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in self.0.utf8_chunks() {
            for letter in part.valid().chars() {
                match letter == '%' || letter.is_control() {
                    true => letter.to_string().bytes().try_for_each(|it| write!(f, "%{it:02X}"))?,
                    false => f.write_char(letter)?,
                }
            }
            part.invalid().iter().try_for_each(|byte| write!(f, "%{byte:02X}"))?;
        }
        Ok(())
    }
}

impl From<String> for RawText {
    fn from(text: String) -> Self {
        Self(percent_decode_str(&text).collect())
    }
}

impl From<RawText> for String {
    fn from(text: RawText) -> Self {
        text.to_string()
    }
}

/// A path from the sandbox's root, which cannot lead above it. Paths sort name by name, so a
/// folder comes just before its content.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "RawText")]
pub struct LayerPath(RawText);

#[derive(Debug, thiserror::Error)]
#[error("the path {0:.200} is too long, or has a part that is empty, `.` or `..`")]
pub struct BadLayerPath(String);

impl TryFrom<RawText> for LayerPath {
    type Error = BadLayerPath;

    fn try_from(text: RawText) -> Result<Self, BadLayerPath> {
        let is_name = |name: &[u8]| {
            !matches!(name, b"" | b"." | b"..")
                && name.len() <= MAX_NAME_BYTES
                && !name.contains(&0)
        };
        match text.0.len() <= MAX_PATH_BYTES && text.0.split(|it| *it == b'/').all(is_name) {
            true => Ok(Self(text)),
            false => Err(BadLayerPath(text.to_string())),
        }
    }
}

impl LayerPath {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self, BadLayerPath> {
        RawText(bytes.into()).try_into()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0.0
    }

    /// For matching against known names.
    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.as_bytes())
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.as_bytes().split(|byte| *byte == b'/')
    }

    pub fn parent(&self) -> Option<Self> {
        let end = self.as_bytes().iter().rposition(|byte| *byte == b'/')?;
        Some(Self(RawText(self.as_bytes()[..end].to_vec())))
    }

    /// Whether it is `folder`, or lies below it.
    pub fn is_within(&self, folder: impl AsRef<[u8]>) -> bool {
        self.as_bytes()
            .strip_prefix(folder.as_ref())
            .is_some_and(|it| matches!(it, [] | [b'/', ..]))
    }
}

impl Ord for LayerPath {
    fn cmp(&self, other: &Self) -> Ordering {
        self.names().cmp(other.names())
    }
}

impl PartialOrd for LayerPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for LayerPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}", self.0)
    }
}
