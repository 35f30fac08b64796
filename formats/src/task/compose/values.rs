//! Values as Compose spells them, each with its key for messages.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::FILE;
use crate::task::Reason;

#[derive(Clone)]
pub(super) struct Field<'a> {
    key: String,
    pub(super) value: &'a Value,
}

type Result<T> = std::result::Result<T, Reason>;

impl<'a> Field<'a> {
    pub(super) fn top(value: &'a Value) -> Self {
        Self { key: String::new(), value }
    }

    pub(super) fn refused(&self, key: &str, why: &'static str) -> Reason {
        let what = format!("environment/{FILE}: {key:.200}");
        Reason { what: what.trim_end_matches([':', ' ']).to_owned(), why }
    }

    pub(super) fn invalid(&self, must: &str) -> Reason {
        let key = if self.key.is_empty() { "it" } else { &self.key };
        self.refused(&format!("{key} must {must}"), "the compose file is not valid: correct it")
    }

    pub(super) fn unsupported(&self) -> Reason {
        self.refused(&self.key, "this key of Compose is not supported: do without it")
    }

    pub(super) fn reaches_the_host(&self) -> Reason {
        let why = "it would reach the host: do without it, and copy files in with the Dockerfile";
        self.refused(&format!("{} = {}", self.key, self.value), why)
    }

    pub(super) fn needs_the_hosts(&self, variable: &str) -> Reason {
        let why = "the host's variables are never read: write a value or a default";
        self.refused(&format!("{} needs {variable}", self.key), why)
    }

    fn below(&self, key: &str, value: &'a Value) -> Self {
        Self { key: format!("{}.{key}", self.key).trim_start_matches('.').to_owned(), value }
    }

    /// Without extensions, whose keys start with `x-`.
    pub(super) fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Object(all) => {
                let own = all.iter().filter(|(key, _)| !key.starts_with("x-"));
                Ok(own.map(|(key, value)| (key.as_str(), self.below(key, value))).collect())
            }
            _ => Err(self.invalid("be a mapping")),
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<Self> {
        self.value.get(key).map(|value| self.below(key, value))
    }

    /// One value stands for a list of it.
    pub(super) fn items(&self) -> Vec<Self> {
        let all = self.value.as_array().map_or(std::slice::from_ref(self.value), Vec::as_slice);
        let given = all.iter().filter(|value| !value.is_null());
        given.map(|value| Self { key: self.key.clone(), value }).collect()
    }

    /// With its variables filled in from their defaults.
    pub(super) fn text(&self) -> Result<String> {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
            crate::text::text_pattern(r"\$(?:\$|\{(\w+)(?::?-([^}]*)|[^}]*)\}|([A-Za-z_]\w*))")
        });
        let text = match self.value {
            Value::String(text) => text,
            Value::Bool(_) | Value::Number(_) => return Ok(self.value.to_string()),
            _ => return Err(self.invalid("be text")),
        };
        let mut unset = None;
        let filled = VARIABLE.replace_all(text, |found: &Captures<'_>| {
            match (found.get(1).or(found.get(3)).map(|name| name.as_str()), found.get(2)) {
                (None, _) => "$".to_owned(),
                // Harbor sets it to the folder `environment/`.
                (Some("CONTEXT_DIR"), _) => ".".to_owned(),
                (_, Some(default)) => default.as_str().to_owned(),
                (Some(name), None) => unset.insert(name.to_owned()).clone(),
            }
        });
        match unset {
            Some(name) => Err(self.needs_the_hosts(&name)),
            None if filled.contains('\0') => Err(self.invalid("hold no NUL")),
            None => Ok(filled.into_owned()),
        }
    }

    pub(super) fn texts(&self) -> Result<Vec<String>> {
        self.items().iter().map(Self::text).collect()
    }

    /// A list, or a line that is split as a shell would.
    pub(super) fn words(&self) -> Result<Vec<String>> {
        match self.value.is_string() {
            true => shlex::split(&self.text()?).ok_or_else(|| self.invalid("close its quotes")),
            false => self.texts(),
        }
    }

    /// A mapping, or a list of `NAME=VALUE`.
    pub(super) fn variables(&self) -> Result<BTreeMap<String, String>> {
        if let Value::Object(all) = self.value {
            let read = |(name, value): (&String, &'a Value)| match value {
                Value::Null => Err(self.needs_the_hosts(name)),
                value => Ok((name.clone(), self.below(name, value).text()?)),
            };
            return all.iter().map(read).collect();
        }
        let split = |line: String| match line.split_once('=') {
            Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
            None => Err(self.needs_the_hosts(&line)),
        };
        self.texts()?.into_iter().map(split).collect()
    }

    pub(super) fn number(&self) -> Result<f64> {
        let number = self.text()?.parse().ok().filter(|it| (0.0..=1e9).contains(it));
        number.ok_or_else(|| self.invalid("be a number"))
    }

    pub(super) fn millis(&self) -> Result<u64> {
        let time = self.text()?.parse::<jiff::SignedDuration>().ok();
        let millis = time.and_then(|time| u32::try_from(time.as_millis()).ok());
        millis.map(u64::from).ok_or_else(|| self.invalid("be a time such as 30s"))
    }

    pub(super) fn megabytes(&self) -> Result<u64> {
        let text = self.text()?.to_ascii_lowercase();
        let text = text.trim_end_matches('b').trim_end_matches('i');
        let units = [("k", 1.0 / 1024.0), ("m", 1.0), ("g", 1024.0), ("", 1.0 / 1_048_576.0)];
        let scaled = |(unit, scale): &(&str, f64)| {
            Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * scale)
        };
        let size = units.iter().find_map(scaled).filter(|size| (1.0..=1e9).contains(size));
        size.map(|size| size as u64).ok_or_else(|| self.invalid("be a size such as 512m"))
    }
}
