//! Reads JSON that other tools wrote: a field of the wrong type is a warning, not an error.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use regex::bytes::{Captures, Regex};
use serde::de;
use serde_json::Value;

const MAX_BYTES: usize = 256 << 20;
/// In memory a value takes 32 bytes and an object over 600, however briefly they are written.
const MAX_VALUES: usize = 10_000_000;
const MAX_CONTAINERS: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 1000;
const MAX_WARNINGS: usize = 20;
const MAX_COUNT: u64 = (1 << 53) - 1;

/// Parses JSON as Python writes it: a byte-order mark is skipped, a lone surrogate reads as
/// U+FFFD, and `NaN` or `Infinity` as that word in quotes.
pub fn parse_json(bytes: &[u8]) -> serde_json::Result<Value> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.len() > MAX_BYTES {
        return Err(de::Error::custom(format!("it is past the limit of {MAX_BYTES} bytes")));
    }
    if bytes.len() > MAX_CONTAINERS {
        check_counts(bytes)?;
    }
    serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&mended(bytes)))
}

fn check_counts(json: &[u8]) -> serde_json::Result<()> {
    let (mut containers, mut commas, mut in_string, mut bytes) = (0, 0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => containers += 1,
            b',' if !in_string => commas += 1,
            _ => continue,
        }
        if containers > MAX_CONTAINERS || commas >= MAX_VALUES {
            return Err(de::Error::custom(format!(
                "it is past the limit of {MAX_VALUES} values, or {MAX_CONTAINERS} lists and objects"
            )));
        }
    }
    Ok(())
}

fn mended(json: &[u8]) -> Cow<'_, [u8]> {
    #[expect(clippy::expect_used, reason = "the patterns are constants, which the tests compile")]
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            // A string that is never closed matches too, or it would be read again for each `NaN`.
            r#"(?s-u)"(?:[^"\\]|\\.)*"?|NaN|-?Infinity"#,
            r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [token, escape] = &*PATTERNS;
    let unless_lone = |found: &Captures| {
        if found[0].len() == 6 { br"\ufffd".to_vec() } else { found[0].to_vec() }
    };
    token.replace_all(json, |found: &Captures| match &found[0] {
        string @ [b'"', ..] => escape.replace_all(string, unless_lone).into_owned(),
        word => [b"\"", word, b"\""].concat(),
    })
}

/// Fetches fields by JSON pointer. One that is absent or null is `None`, with no warning.
#[derive(Debug, Default)]
pub(crate) struct Fields {
    pub(crate) warnings: Vec<String>,
}

impl Fields {
    pub(crate) fn warn(&mut self, warning: String) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn read<'a, T>(
        &mut self,
        parent: &'a Value,
        pointer: &str,
        expected: &str,
        convert: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Option<T> {
        let converted = convert(parent.pointer(pointer).filter(|value| !value.is_null())?);
        if converted.is_none() {
            self.warn(format!("`{}` is not {expected}, and is left out", dotted(pointer)));
        }
        converted
    }

    /// A name or the like: text that is short, and not empty. A number reads as its digits.
    pub(crate) fn text(&mut self, parent: &Value, pointer: &str) -> Option<String> {
        let text = self.read(parent, pointer, "text", |value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        });
        if text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
            let field = dotted(pointer);
            self.warn(format!("`{field}` is over {MAX_TEXT_BYTES} bytes long, and is left out"));
            return None;
        }
        text.filter(|text| !text.is_empty())
    }

    pub(crate) fn number(&mut self, parent: &Value, pointer: &str) -> Option<f64> {
        if parent.pointer(pointer).is_some_and(Value::is_string) {
            self.warn(format!("`{}` is text, where a number belongs", dotted(pointer)));
        }
        self.read(parent, pointer, "a number", |value| {
            let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
            number.filter(|number| number.is_finite())
        })
    }

    pub(crate) fn count(&mut self, parent: &Value, pointer: &str) -> Option<u64> {
        let number = self.number(parent, pointer)?;
        let is_count = number.fract() == 0.0 && (0.0..=MAX_COUNT as f64).contains(&number);
        self.read(parent, pointer, "a count", |_| is_count.then_some(number as u64))
    }

    /// A time with no zone reads as UTC, so that the result is the same on every machine.
    pub(crate) fn time(&mut self, parent: &Value, pointer: &str) -> Option<Timestamp> {
        self.read(parent, pointer, "a time", |value| {
            let text = value.as_str()?;
            let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
            text.parse().ok().or_else(in_utc)
        })
    }

    pub(crate) fn list<'a>(&mut self, parent: &'a Value, pointer: &str) -> &'a [Value] {
        self.read(parent, pointer, "a list", Value::as_array).map_or(&[], Vec::as_slice)
    }
}

pub(crate) fn dotted(pointer: &str) -> String {
    pointer.trim_start_matches('/').replace('/', ".")
}
