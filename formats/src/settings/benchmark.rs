//! One file that describes a benchmark, for `benchmark apply`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use benchproof_rules::records::{
    AgentVersion, Benchmark, Contestant, FlagCode, Incentives, Measure, Multiplier, RankAllowance,
    Streak, Terms,
};
use benchproof_rules::{Fraction, Label};
use serde::{Deserialize, Deserializer, de};

use super::prices::offset;
use super::{Exact, PolicyFile, PricesFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchmarkFile {
    pub name: Label,
    /// Task folders or datasets, from the file's own folder.
    #[serde(default)]
    pub tasks: Vec<PathBuf>,
    #[serde(default)]
    pub withhold: bool,
    /// Left out, it and the measure stay as they are, or follow from the first task.
    pub allow_host_image: Option<bool>,
    pub measure: Option<Measure>,
    claims_required: Option<bool>,
    /// Left out, the rules' default applies. Empty, no flag freezes.
    freeze_on: Option<BTreeSet<FlagCode>>,
    #[serde(default, deserialize_with = "with_one_version_each")]
    agents: Vec<AgentKeys>,
    #[serde(default)]
    limits: LimitKeys,
    pub policy: Option<PolicyFile>,
    pub prices: Option<PricesFile>,
    pub incentives: Option<IncentivesFile>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentKeys {
    name: Label,
    #[serde(default)]
    models: Vec<Label>,
    #[serde(default)]
    efforts: Vec<Label>,
    version: Option<Label>,
    confirmed_version: Option<Label>,
}

fn agent_versions(agents: &[AgentKeys]) -> Vec<AgentVersion> {
    let mut all = BTreeSet::new();
    for keys in agents {
        for (version, pinned) in [(&keys.version, true), (&keys.confirmed_version, false)] {
            let agent = keys.name.clone();
            all.extend(version.clone().map(|version| AgentVersion { agent, version, pinned }));
        }
    }
    all.into_iter().collect()
}

fn with_one_version_each<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<AgentKeys>, D::Error> {
    let agents = Vec::deserialize(deserializer)?;
    match agent_versions(&agents).array_windows().find(|[a, b]| a.agent == b.agent) {
        Some([AgentVersion { agent, .. }, _]) => Err(de::Error::custom(format!(
            "{agent} may have one `version` or one `confirmed_version`"
        ))),
        None => Ok(agents),
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitKeys {
    start_within: Option<Seconds>,
    grace: Option<Seconds>,
    cooldown: Option<Seconds>,
    starts: Option<std::num::NonZeroU32>,
    claims: Option<std::num::NonZeroU32>,
    artifacts_mb: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy)]
struct Seconds(u32);

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let time = super::scalar(deserializer)?.parse::<jiff::SignedDuration>().ok();
        let whole = time.filter(|time| time.subsec_nanos() == 0);
        let seconds = whole.and_then(|time| time.as_secs().try_into().ok());
        let expected = "expected a time with its unit, such as \"90s\", \"20m\" or \"60h\"";
        seconds.map(Self).ok_or_else(|| de::Error::custom(expected))
    }
}

impl BenchmarkFile {
    /// `known` is the benchmark as the log has it.
    pub fn benchmark(&self, known: Option<&Benchmark>) -> Benchmark {
        let base = known.cloned().unwrap_or_else(|| Benchmark::new(self.name.clone()));
        let (limits, usual) = (&self.limits, Terms::default());
        let seconds = |given: Option<Seconds>, usual| given.map_or(usual, |seconds| seconds.0);
        Benchmark {
            measure: self.measure.unwrap_or(base.measure),
            allow_host_image: self.allow_host_image.unwrap_or(base.allow_host_image),
            freeze_on: self.freeze_on.clone().unwrap_or_default(),
            never_freeze: self.freeze_on.as_ref().is_some_and(BTreeSet::is_empty),
            claims_required: self.claims_required.unwrap_or(true),
            lineup: self.agents.iter().flat_map(AgentKeys::contestants).collect(),
            agent_versions: agent_versions(&self.agents),
            terms: Terms {
                start_within_seconds: seconds(limits.start_within, usual.start_within_seconds),
                grace_seconds: seconds(limits.grace, usual.grace_seconds),
                cooldown_seconds: seconds(limits.cooldown, usual.cooldown_seconds),
                most_starts: limits.starts.map_or(usual.most_starts, u32::from),
                claim_limit: limits.claims.map_or(usual.claim_limit, u32::from),
            },
            artifacts_mb: (limits.artifacts_mb.map(|cap| u64::from(cap.get())))
                .filter(|cap| *cap < crate::layer::MAX_LAYER_BYTES >> 20),
            ..base
        }
    }
}

impl AgentKeys {
    fn contestants(&self) -> Vec<Contestant> {
        let or_none = |labels: &[Label]| match labels {
            [] => vec![None],
            labels => labels.iter().cloned().map(Some).collect(),
        };
        let mut all = Vec::new();
        for model in or_none(&self.models) {
            for effort in or_none(&self.efforts) {
                all.push(Contestant { agent: self.name.clone(), model: model.clone(), effort });
            }
        }
        all
    }
}

#[derive(Deserialize)]
#[serde(try_from = "IncentiveKeys")]
pub struct IncentivesFile(pub Incentives);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IncentiveKeys {
    utc_offset: Option<String>,
    fallback_usd: Option<Exact>,
    daily: Option<Exact>,
    runs_at_once: Option<u32>,
    #[serde(default)]
    streaks: Vec<StreakKeys>,
    #[serde(default)]
    ranks: Vec<RankAllowance>,
    #[serde(default)]
    multipliers: Vec<MultiplierKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StreakKeys {
    days: u32,
    points: Exact,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MultiplierKeys {
    benchmark: Option<Label>,
    agent: Option<Label>,
    model_prefix: Option<Label>,
    samples_below: Option<u32>,
    from: Exact,
    per_hour: Option<Exact>,
    up_to: Option<Exact>,
}

impl TryFrom<IncentiveKeys> for IncentivesFile {
    type Error = &'static str;

    fn try_from(keys: IncentiveKeys) -> Result<Self, Self::Error> {
        let or_zero = |number: Option<Exact>| number.map_or_else(Fraction::zero, |it| it.0);
        let zone = keys.utc_offset.as_deref().map_or(Some(0), offset);
        let streak = |keys: StreakKeys| Streak { days: keys.days, points: keys.points.0 };
        Ok(Self(Incentives {
            utc_offset_minutes: zone.ok_or("utc_offset is an offset such as \"+08:00\"")?,
            fallback_usd: or_zero(keys.fallback_usd),
            multipliers: keys.multipliers.into_iter().map(multiplier).collect::<Result<_, _>>()?,
            daily: or_zero(keys.daily),
            streaks: keys.streaks.into_iter().map(streak).collect(),
            runs_at_once: keys.runs_at_once.unwrap_or(Incentives::default().runs_at_once),
            ranks: keys.ranks,
        }))
    }
}

fn multiplier(keys: MultiplierKeys) -> Result<Multiplier, &'static str> {
    let MultiplierKeys { benchmark, agent, model_prefix, samples_below, from, .. } = keys;
    let (per_hour, up_to) = match (keys.per_hour, keys.up_to) {
        (Some(per_hour), Some(up_to)) => (per_hour.0, up_to.0),
        (None, None) => (Fraction::zero(), from.0.clone()),
        _ => return Err("a multiplier has both per_hour and up_to, or neither"),
    };
    Ok(Multiplier { benchmark, agent, model_prefix, samples_below, from: from.0, per_hour, up_to })
}
