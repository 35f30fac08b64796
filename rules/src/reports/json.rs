//! JSON read one level at a time. What is not asked for is skipped without recursion, so depth
//! costs no stack, and an odd value in one field does not spoil the rest.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, Deserializer};
use serde_json::value::RawValue;

pub(super) type Object<'a> = BTreeMap<String, &'a RawValue>;

pub(super) fn object(json: &str) -> serde_json::Result<Object<'_>> {
    serde_json::from_str(json)
}

pub(super) fn list(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}

/// A string, or a number as it was written, trimmed. Anything else is empty.
pub(super) fn text(value: &RawValue) -> String {
    let json = value.get();
    if json.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
        return json.to_owned();
    }
    // JavaScript's test runners write lone surrogates, which only the bytes reader lets through.
    let string = json.starts_with('"').then(|| value.deserialize_bytes(Lossy).ok());
    string.flatten().unwrap_or_default()
}

pub(super) fn field(object: &Object<'_>, key: &str) -> String {
    object.get(key).map(|value| text(value)).unwrap_or_default()
}

struct Lossy;

impl de::Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(super::trimmed(&String::from_utf8_lossy(bytes)))
    }
}
