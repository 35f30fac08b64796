//! Benchmarks, policies and price tables as people write them, in TOML. The last two can also be
//! tables within a benchmark's file.

mod benchmark;
mod policy;
mod prices;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use benchproof_rules::{Fraction, Label};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

pub use self::benchmark::BenchmarkFile;
pub use self::policy::PolicyFile;
pub use self::prices::PricesFile;
use crate::reported::label;
use crate::text::{NotText, decode};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot read {}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is past the limit of {MAX_BYTES} bytes", path.display())]
    TooLarge { path: PathBuf },
    #[error("cannot read {}", path.display())]
    Text { path: PathBuf, source: NotText },
    #[error("{} is empty: it sets no key", path.display())]
    Empty { path: PathBuf },
    #[error("{} is not valid", path.display())]
    Toml { path: PathBuf, source: Box<toml::de::Error> },
    #[error("{} is empty: it names nothing", path.display())]
    NoNames { path: PathBuf },
    #[error("line {line} of {} is no name: {why}", path.display())]
    Name { path: PathBuf, line: usize, why: String },
}

pub fn read_text(path: &Path) -> Result<String, SettingsError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|source| SettingsError::Io { path: path.to_owned(), source })?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(SettingsError::TooLarge { path: path.to_owned() });
    }
    let text =
        decode(&bytes).map_err(|source| SettingsError::Text { path: path.into(), source })?;
    Ok(text.into_owned())
}

/// One to a line. Empty lines are passed over.
pub fn read_names(path: &Path) -> Result<Vec<Label>, SettingsError> {
    let text = read_text(path)?;
    let lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
    let names = lines.map(|(line, text)| {
        label(text).map_err(|why| SettingsError::Name { path: path.to_owned(), line, why })
    });
    let names = names.collect::<Result<Vec<_>, _>>()?;
    if names.is_empty() { Err(SettingsError::NoNames { path: path.to_owned() }) } else { Ok(names) }
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, SettingsError> {
    let text = read_text(path)?;
    // A file that was cut short, or never saved, must not pass for the defaults.
    if toml::from_str::<toml::Table>(&text).is_ok_and(|keys| keys.is_empty()) {
        return Err(SettingsError::Empty { path: path.to_owned() });
    }
    toml::from_str(&text)
        .map_err(|error| SettingsError::Toml { path: path.to_owned(), source: error.into() })
}

/// A number with the value that was written: `0.1` is a tenth, and `"1/3"` a third.
#[derive(Clone, Debug)]
struct Exact(Fraction);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = scalar(deserializer)?;
        let number = text.parse().or_else(|_| Fraction::from_decimal(&text));
        number.map(Self).map_err(de::Error::custom)
    }
}

/// A string, or a number's digits.
fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => Ok(text.trim().to_owned()),
        toml::Value::Integer(number) => Ok(number.to_string()),
        toml::Value::Float(number) => Ok(number.to_string()),
        other => Err(de::Error::custom(format!("expected a number, not a {}", other.type_str()))),
    }
}
