use benchproof_objects::Link;
use serde::{Deserialize, Serialize};

use super::node;

/// Disjoint counters: no token is in two of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tokens {
    /// Neither read from a cache nor written to one.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
}

impl Tokens {
    /// From counters whose `prompt` includes the cached tokens, as ATIF's, Harbor's and OpenAI's do.
    /// `None` if the cached tokens outnumber the prompt that is said to hold them.
    pub fn from_inclusive(
        prompt: u64,
        cache_read: u64,
        cache_write: u64,
        output: u64,
    ) -> Option<Self> {
        let input = prompt.checked_sub(cache_read)?.checked_sub(cache_write)?;
        Some(Self { input, cache_read, cache_write, output })
    }

    /// All input, cached or not.
    pub fn prompt(self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub fn all(self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

impl std::ops::Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
        }
    }
}

impl std::iter::Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), |sum, term| sum + term)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    pub total: Tokens,
    /// False if some requests may be missing or doubled. That never blocks a grade.
    pub complete: bool,
    pub requests: Option<Link<Requests>>,
}

/// Each request to the model, once, since prices depend on the hour.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Requests {
    pub requests: Vec<Request>,
}

node!(Requests, "requests");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Unix seconds.
    pub time: Option<u64>,
    pub tokens: Tokens,
}
