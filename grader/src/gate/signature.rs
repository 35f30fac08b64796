//! Knowing a kind of file by its first bytes.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// Every signature fits in this many bytes.
pub(super) const HEADER_BYTES: usize = 32;

/// Each has about 40 fixed bits or more, so it can be sought at any offset without chance hits.
const PICTURES: &[(&str, &str)] = &[
    ("PNG", r"\x89PNG\r\n\x1a\n\x00\x00\x00.(?:IHDR|CgBI)"),
    (
        "JPEG",
        r"\xff\xd8\xff(?:\xe0\x00\x10JF|\xe1..Exif|\xdb\x00[\x43\x84]|\xee\x00\x0e|\xe2..ICC)",
    ),
    ("GIF", r"GIF8[79]a"),
    ("WebP", r"RIFF....WEBP"),
    ("TIFF", r"II\*\x00...\x00|MM\x00\*\x00|II\+\x00\x08\x00"),
    ("EXR", r"v/1\x01\x02.\x00\x00"),
    ("HDR", r"#\?(?:RADIANCE|RGBE)"),
    ("BMP", r"BM....\x00{4}..\x00\x00[\x0c\x28\x34\x38\x6c\x7c]\x00\x00\x00"),
    ("AVIF or HEIF", r"ftyp(?:avi[fs]|hei[cx]|mif1)"),
    ("JPEG 2000", r"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51\x00"),
    ("JPEG XL", r"\x00\x00\x00\x0cJXL "),
    ("PSD", r"8BPS\x00[\x01\x02]"),
    ("XCF", r"gimp xcf "),
    ("QOI", r"qoif\x00\x00"),
    ("DDS", r"DDS \x7c\x00\x00\x00"),
    ("KTX", r"\xabKTX [12]"),
    ("Netpbm", r"P[1-6Ff]\n[0-9]+ [0-9]+\n|P7\nWIDTH"),
];

/// Too short to seek, but sure enough at the start of a file.
const PICTURE_STARTS: &[(&str, &str)] = &[
    ("PNG", r"\x89PNG"),
    ("JPEG", r"\xff\xd8\xff"),
    ("TIFF", r"II\*\x00|MM\x00[*+]"),
    ("AVIF or HEIF", r"....ftyp(?:avi[fs]|hei[cx]|mif1)"),
    ("video", r"....ftyp(?:isom|mp4|qt)|\x1a\x45\xdf\xa3|RIFF....AVI "),
    ("JPEG XL", r"\xff\x0a"),
    ("ICO", r"\x00\x00\x01\x00[\x01-\x20]\x00...\x00[\x00\x01]\x00"),
    ("XPM", r"/\* XPM \*/"),
    ("Netpbm", r"P[1-6Ff]\s+(?:#|[0-9]+\s+[0-9]+\s)"),
];

/// Formats that the gate does not unpack.
const ARCHIVES: &[(&str, &str)] = &[
    ("xz", r"\xfd7zXZ\x00"),
    ("LZMA", r"\x5d\x00\x00..\xff{8}"),
    ("bzip2", r"BZh[1-9]1AY&SY"),
    ("Zstandard", r"\x28\xb5\x2f\xfd[\x00\x04\x20\x24\x60\x64\xa0\xa4]"),
    ("LZ4", r"\x04\x22\x4d\x18[\x40-\x7f][\x40\x50\x60\x70]"),
    ("zip", r"PK\x03\x04.\x00"),
    ("7z", r"7z\xbc\xaf\x27\x1c"),
];

/// For patterns that are fixed in the source. They match bytes, and `.` matches any byte.
#[expect(clippy::expect_used, reason = "the patterns are constants, and tests compile each")]
pub(super) fn pattern(source: &str) -> Regex {
    let built = RegexBuilder::new(source).unicode(false).dot_matches_new_line(true).build();
    built.expect("a valid pattern")
}

struct Signatures {
    names: Vec<&'static str>,
    any: Regex,
}

impl Signatures {
    fn new(prefix: &str, table: &[(&'static str, &str)]) -> Self {
        let groups: Vec<_> = table.iter().map(|(_, source)| format!("({source})")).collect();
        let names = table.iter().map(|(name, _)| *name).collect();
        Self { names, any: pattern(&format!("{prefix}(?:{})", groups.join("|"))) }
    }

    fn find(&self, bytes: &[u8]) -> Option<&'static str> {
        let groups = self.any.captures(bytes)?;
        self.names.iter().zip(groups.iter().skip(1)).find_map(|(name, hit)| hit.map(|_| *name))
    }
}

/// The format of a file that starts with `header`, if it is a picture.
pub(super) fn picture_at_start(header: &[u8]) -> Option<&'static str> {
    static ALL: LazyLock<Signatures> =
        LazyLock::new(|| Signatures::new(r"\A", &[PICTURES, PICTURE_STARTS].concat()));
    ALL.find(header)
}

pub(super) fn picture_within(bytes: &[u8]) -> Option<&'static str> {
    static ALL: LazyLock<Signatures> = LazyLock::new(|| Signatures::new("", PICTURES));
    ALL.find(bytes)
}

pub(super) fn archive_within(bytes: &[u8]) -> Option<&'static str> {
    static ALL: LazyLock<Signatures> = LazyLock::new(|| Signatures::new("", ARCHIVES));
    ALL.find(bytes)
}
