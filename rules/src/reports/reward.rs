use std::collections::BTreeMap;

use benchproof_objects::Files;

use super::json::object;
use super::{MAX_REPORT_BYTES, repair};
use crate::{Fraction, ScorerVersion};

const MAX_REWARD_BYTES: usize = 64 << 10;
/// The fifteen decimal places that a double is sure to keep.
const WHOLE: u64 = 10u64.pow(15);
/// How far a long sum of doubles may stray from 0 or 1.
const ROUNDING_ERROR: f64 = 1e-12;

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
    #[error("{file} is past the limit of {limit} bytes")]
    TooLarge { file: &'static str, limit: usize },
    #[error("reward.txt does not hold one number")]
    NotANumber,
    #[error("reward.json is not an object with a number at `reward`, or at its only key")]
    NoReward,
    #[error("{file} holds {value:?}, and a reward is from 0 to 1")]
    OutOfRange { file: &'static str, value: f64 },
    #[error("reward.json has no `reward`, and not all its values are numbers")]
    NoMean,
    #[error("reward.json and reward.txt disagree")]
    Disagree,
}

impl StatedReward {
    /// `output` is what the tests left in /logs/verifier.
    pub fn read(version: ScorerVersion, output: &Files) -> Result<Self, RewardError> {
        let json = text_of(version, output, "reward.json")?.map(|it| Self::from_json(version, &it));
        let text = text_of(version, output, "reward.txt")?.map(|it| Self::from_text(version, &it));
        match (json.transpose()?, text.transpose()?) {
            (Some(json), Some(text)) if json.reward != text.reward => Err(RewardError::Disagree),
            (json, text) => json.or(text).ok_or(RewardError::Missing),
        }
    }

    /// Another number in reward.json, such as `f2p_passed` or `apply_failed`.
    pub fn number(&self, key: &str) -> Option<f64> {
        self.others.get(key).copied()
    }

    fn from_text(version: ScorerVersion, text: &str) -> Result<Self, RewardError> {
        let value = text.trim().parse().map_err(|_| RewardError::NotANumber)?;
        Ok(Self { reward: in_range(version, "reward.txt", value)?, others: BTreeMap::new() })
    }

    fn from_json(version: ScorerVersion, json: &str) -> Result<Self, RewardError> {
        let as_harbor = version.reads_harbors_rewards();
        let json = if as_harbor { &repair::finite(json) } else { json };
        let fields = object(json).map_err(|_| RewardError::NoReward)?;
        let numbers = fields.iter().filter_map(|(key, value)| match value.get() {
            "true" | "false" if as_harbor => Some((key.clone(), f64::from(value.get() == "true"))),
            number => Some((key.clone(), number.parse().ok()?)),
        });
        let others: BTreeMap<String, f64> = numbers.collect();
        let reward_at =
            |key: &str, lacking| in_range(version, "reward.json", *others.get(key).ok_or(lacking)?);
        let keys = fields.keys().filter(|key| !as_harbor || *key != "apply_failed");
        let reward = match keys.collect::<Vec<_>>()[..] {
            _ if fields.contains_key("reward") => reward_at("reward", RewardError::NoReward)?,
            [only] => reward_at(only, RewardError::NoReward)?,
            ref several if as_harbor => {
                let parts = several.iter().map(|key| reward_at(key, RewardError::NoMean));
                let sum: Fraction = parts.collect::<Result<Vec<_>, _>>()?.iter().sum();
                let mean = sum.checked_div(&(several.len() as u64).into());
                let rounded = mean.map(|mean| Fraction::from_decimal(&mean.rounded(15)));
                rounded.and_then(Result::ok).ok_or(RewardError::NoReward)?
            }
            _ => return Err(RewardError::NoReward),
        };
        Ok(Self { reward, others })
    }
}

fn text_of(
    version: ScorerVersion,
    output: &Files,
    file: &'static str,
) -> Result<Option<String>, RewardError> {
    let as_harbor = version.reads_harbors_rewards();
    let limit = if as_harbor { MAX_REPORT_BYTES } else { MAX_REWARD_BYTES };
    let decode = if as_harbor { repair::decoded } else { String::from_utf8_lossy };
    match output.file(file) {
        Some(bytes) if bytes.len() > limit => Err(RewardError::TooLarge { file, limit }),
        found => Ok(found.map(|bytes| decode(bytes).into_owned())),
    }
}

fn in_range(
    version: ScorerVersion,
    file: &'static str,
    value: f64,
) -> Result<Fraction, RewardError> {
    let is_near =
        |end: &f64| version.reads_harbors_rewards() && (value - end).abs() <= ROUNDING_ERROR;
    let value = [0.0, 1.0].into_iter().find(is_near).unwrap_or(value);
    let reward = Fraction::new((value * WHOLE as f64).round() as u64, WHOLE);
    reward.filter(|_| (0.0..=1.0).contains(&value)).ok_or(RewardError::OutOfRange { file, value })
}
