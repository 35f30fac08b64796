use std::collections::BTreeMap;

use benchproof_objects::Files;

use super::json::object;
use crate::Fraction;

const MAX_REWARD_BYTES: usize = 64 << 10;

/// What the tests themselves say, in `reward.json` or `reward.txt`.
#[derive(Clone, Debug, PartialEq)]
pub struct StatedReward {
    pub reward: Fraction,
    others: BTreeMap<String, f64>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum RewardError {
    #[error("the tests wrote neither reward.json nor reward.txt")]
    Missing,
    #[error("{file} is past the limit of {MAX_REWARD_BYTES} bytes")]
    TooLarge { file: &'static str },
    #[error("reward.txt does not hold one number")]
    NotANumber,
    #[error("reward.json is not an object with a number at `reward`, or at its only key")]
    NoReward,
    #[error("{file} holds {value:?}, and a reward is from 0 to 1")]
    OutOfRange { file: &'static str, value: f64 },
    #[error("reward.json and reward.txt disagree")]
    Disagree,
}

impl StatedReward {
    /// `output` is what the tests left in /logs/verifier.
    pub fn read(output: &Files) -> Result<Self, RewardError> {
        let json = small_file(output, "reward.json")?.map(|json| Self::from_json(&json));
        let text = small_file(output, "reward.txt")?.map(|text| Self::from_text(&text));
        match (json.transpose()?, text.transpose()?) {
            (Some(json), Some(text)) if json.reward != text.reward => Err(RewardError::Disagree),
            (json, text) => json.or(text).ok_or(RewardError::Missing),
        }
    }

    /// Another number in reward.json, such as `f2p_passed` or `apply_failed`.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.others.get(key).copied()
    }

    fn from_text(text: &str) -> Result<Self, RewardError> {
        let value = text.trim().parse().map_err(|_| RewardError::NotANumber)?;
        Ok(Self { reward: in_range("reward.txt", value)?, others: BTreeMap::new() })
    }

    fn from_json(json: &str) -> Result<Self, RewardError> {
        let fields = object(json).map_err(|_| RewardError::NoReward)?;
        let only = fields.values().next().filter(|_| fields.len() == 1);
        let value = fields.get("reward").or(only).and_then(|value| value.get().parse().ok());
        let reward = in_range("reward.json", value.ok_or(RewardError::NoReward)?)?;
        let numbers = fields.into_iter().filter_map(|(key, n)| Some((key, n.get().parse().ok()?)));
        Ok(Self { reward, others: numbers.collect() })
    }
}

fn small_file(output: &Files, file: &'static str) -> Result<Option<String>, RewardError> {
    match output.file(file) {
        Some(bytes) if bytes.len() > MAX_REWARD_BYTES => Err(RewardError::TooLarge { file }),
        found => Ok(found.map(|bytes| String::from_utf8_lossy(bytes).into_owned())),
    }
}

/// Rounds to the fifteen decimal places that a double is sure to keep.
fn in_range(file: &'static str, value: f64) -> Result<Fraction, RewardError> {
    const WHOLE: u64 = 10u64.pow(15);
    let reward = Fraction::new((value * WHOLE as f64).round() as u64, WHOLE);
    reward.filter(|_| (0.0..=1.0).contains(&value)).ok_or(RewardError::OutOfRange { file, value })
}
