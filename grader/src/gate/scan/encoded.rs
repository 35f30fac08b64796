//! Pictures and data that are spelled in base64 or hex.

use std::io::Read;
use std::sync::LazyLock;

use benchproof_objects::RelativePath;
use benchproof_rules::gate::{Rule, Verdict};
use flate2::bufread::{GzDecoder, ZlibDecoder};
use regex::bytes::Regex;

use super::text;
use crate::gate::settings::SourceRules;
use crate::gate::signature::{archive_within, pattern, picture_within};

/// Pieces of a run may lie this far apart: room for quotes, indentation and a name.
const MAX_GAP: usize = 64;
/// Charged for each try, so that a text of nothing but headers ends soon.
const COST_OF_A_TRY: usize = 1024;

pub(super) fn check(
    path: &RelativePath,
    text: &[u8],
    rules: &SourceRules,
    allowance: &mut Allowance,
    verdict: &mut Verdict,
) {
    static DATA_URI: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)data:image/(?:[\w.+;=-]{1,80};base64,\s*[\w+/%]{16}|[a-z]{3,4},%)")
    });
    let text = text::without_escapes(text);
    let (mut found, mut unpacked) = (Found::default(), 0);
    for view in [&*text, &text::strings(&text)] {
        // A stream makes sense in one reading alone, so none is counted twice.
        unpacked = unpacked.max(readings(view).map(|bytes| found.search(&bytes, allowance)).sum());
    }
    if DATA_URI.is_match(&text) {
        verdict.violate(Rule::EmbeddedBitmap, format!("{path} holds a picture as a data URI"));
    } else if let Some(format) = found.picture {
        verdict
            .violate(Rule::EmbeddedBitmap, format!("{path} holds an encoded picture ({format})"));
    }
    if let Some(format) = found.archive {
        let detail =
            format!("{path} holds an encoded archive ({format}), which cannot be measured");
        verdict.violate(Rule::EmbeddedData, detail);
    }

    let run = longest_run(&text);
    let (unpacked, limit) = (run.bytes().max(unpacked), rules.max_data_bytes);
    if unpacked > limit {
        let detail = format!(
            "{path} holds encoded data that unpacks to {unpacked} bytes or more; the limit is {limit}"
        );
        verdict.violate(Rule::EmbeddedData, detail);
    } else if run.chars > rules.warn_encoded_chars {
        let detail = format!("{path} holds an encoded string of {} characters", run.chars);
        verdict.warn(Rule::EmbeddedData, detail);
    }
}

/// The text read as base64 and as hex, from each possible alignment. Whatever is not a digit is
/// passed over, so it does not matter how a payload was wrapped or split.
fn readings(text: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    static HEX_PREFIX: LazyLock<Regex> = LazyLock::new(|| pattern("0[xX]"));
    let base64: Vec<u8> = text.iter().filter_map(|byte| base64_digit(*byte)).collect();
    let hex = HEX_PREFIX.replace_all(text, b"");
    let hex: Vec<u8> =
        hex.iter().filter_map(|byte| char::from(*byte).to_digit(16)).map(|n| n as u8).collect();
    let base64 = (0..4).map(move |skip| pack(base64.get(skip..).unwrap_or_default(), 6));
    base64.chain((0..2).map(move |skip| pack(hex.get(skip..).unwrap_or_default(), 4)))
}

/// Takes both the standard and the URL-safe alphabet.
fn base64_digit(byte: u8) -> Option<u8> {
    match byte {
        b'A'..=b'Z' => Some(byte - b'A'),
        b'a'..=b'z' => Some(byte - b'a' + 26),
        b'0'..=b'9' => Some(byte - b'0' + 52),
        b'+' | b'-' => Some(62),
        b'/' | b'_' => Some(63),
        _ => None,
    }
}

fn pack(digits: &[u8], bits_each: u32) -> Vec<u8> {
    let (mut bytes, mut held, mut bits) = (Vec::with_capacity(digits.len()), 0u32, 0);
    for digit in digits {
        held = (held << bits_each) | u32::from(*digit);
        bits += bits_each;
        if bits >= 8 {
            bits -= 8;
            bytes.push((held >> bits) as u8);
        }
    }
    bytes
}

/// The work that may still go into unpacking, for the whole source. It keeps the scan linear.
pub(super) struct Allowance(usize);

impl Allowance {
    pub(super) fn new(source_bytes: usize) -> Self {
        Self((4 << 20) + 4 * source_bytes)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.0 == 0
    }
}

#[derive(Default)]
struct Found {
    picture: Option<&'static str>,
    archive: Option<&'static str>,
}

impl Found {
    /// Returns what the zlib and gzip streams in `bytes` unpack to.
    fn search(&mut self, bytes: &[u8], allowance: &mut Allowance) -> u64 {
        static PACKED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"\x78[\x01\x5e\x9c\xda]|\x1f\x8b\x08"));
        self.picture = self.picture.or_else(|| picture_within(bytes));
        self.archive = self.archive.or_else(|| archive_within(bytes));
        let mut unpacked = 0;
        for header in PACKED.find_iter(bytes) {
            if allowance.is_spent() {
                break;
            }
            let stream = bytes.get(header.start()..).unwrap_or_default();
            let (mut unread, mut content) = (stream, Vec::new());
            let decoder: Box<dyn Read> = match header.len() {
                2 => Box::new(ZlibDecoder::new(&mut unread)),
                _ => Box::new(GzDecoder::new(&mut unread)),
            };
            // A header is often there by chance. Its checksum tells.
            if decoder.take(allowance.0 as u64).read_to_end(&mut content).is_ok() {
                unpacked += content.len() as u64;
                self.picture = self.picture.or_else(|| picture_within(&content));
            }
            let work = COST_OF_A_TRY + (stream.len() - unread.len()) + content.len();
            allowance.0 = allowance.0.saturating_sub(work);
        }
        unpacked
    }
}

#[derive(Clone, Copy, Default)]
struct Run {
    chars: u64,
    hex_chars: u64,
}

impl Run {
    fn bytes(self) -> u64 {
        self.hex_chars / 2 + (self.chars - self.hex_chars) * 3 / 4
    }
}

/// Long words of base64 or hex digits that follow each other closely are one run.
fn longest_run(text: &[u8]) -> Run {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w+/-]{32,}"));
    let (mut longest, mut run, mut end) = (Run::default(), Run::default(), 0);
    for piece in PIECE.find_iter(text) {
        let digits = piece.as_bytes();
        // Rulers, long names and SVG paths have more of these than chance would give.
        if digits.iter().filter(|byte| b"_-".contains(byte)).count() * 8 > digits.len() {
            continue;
        }
        if piece.start() - end > MAX_GAP {
            run = Run::default();
        }
        end = piece.end();
        run.chars += digits.len() as u64;
        if digits.iter().all(u8::is_ascii_hexdigit) {
            run.hex_chars += digits.len() as u64;
        }
        longest = std::cmp::max_by_key(longest, run, |run| run.bytes());
    }
    longest
}
