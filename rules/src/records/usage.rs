use benchproof_objects::Link;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::Label;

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

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Unix seconds.
    pub time: Option<u64>,
    pub tokens: Tokens,
    /// The model that answered, if it is not the run's own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<Label>,
    /// How much of `tokens.cache_write` went to the one-hour cache.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write_1h: u64,
    /// Where this stands for several calls: the length of their prompts, as `context_step` gives it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: Option<u64>,
}

/// Long-context rates start at a multiple of the step, and at no less than the floor.
pub const CONTEXT_STEP: u64 = 4_000;
pub const CONTEXT_FLOOR: u64 = 100_000;

impl Request {
    /// The length of its prompt, no more exactly than any price needs it.
    pub fn context_step(&self) -> u64 {
        let length = self.context.unwrap_or(self.tokens.prompt());
        if length > CONTEXT_FLOOR {
            length.div_ceil(CONTEXT_STEP).saturating_mul(CONTEXT_STEP)
        } else {
            0
        }
    }
}
