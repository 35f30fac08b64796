//! What the proxy saw of a run's calls to its provider. The evidence has one line for each.

use benchproof_rules::records::{Ending, Tokens};
use serde::{Deserialize, Serialize};

pub const CALLS_FILE: &str = "calls.jsonl";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// Unix seconds.
    pub time: u64,
    /// `None` if the provider was not reached.
    pub status: Option<u16>,
    pub outcome: Outcome,
    /// It belongs to the agent's main conversation, and not to a subagent's or a side request.
    pub main: bool,
    /// The one that answered.
    pub model: Option<String>,
    /// As it was sent.
    pub effort: Option<String>,
    /// The tools that were offered.
    pub tools: Vec<String>,
    /// The tools that the reply called, those that the provider runs itself included.
    pub called: Vec<String>,
    pub tokens: Option<Tokens>,
    /// How much of the cache writes went to the one-hour cache.
    pub cache_write_1h: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered,
    /// The model, or its provider's policy, declined the task.
    Refused,
    /// The conversation has outgrown the model.
    TooLong,
    LoginFailed,
    QuotaSpent,
    ProviderFailed,
    /// The agent hung up first, or was stopped.
    #[default]
    Unfinished,
}

impl Outcome {
    /// The ending of a run that got no further, if this is not the model's own doing.
    pub fn failure(self) -> Option<Ending> {
        match self {
            Self::LoginFailed => Some(Ending::LoginFailed),
            Self::QuotaSpent => Some(Ending::QuotaSpent),
            Self::ProviderFailed => Some(Ending::ProviderFailed),
            Self::Answered | Self::Refused | Self::TooLong | Self::Unfinished => None,
        }
    }

    pub fn is_the_models(self) -> bool {
        matches!(self, Self::Answered | Self::Refused | Self::TooLong)
    }
}

/// Up to the first line that cannot be read.
pub fn read(lines: &[u8]) -> Vec<Call> {
    serde_json::Deserializer::from_slice(lines).into_iter().map_while(Result::ok).collect()
}
