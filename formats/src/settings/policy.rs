use std::fmt;

use benchproof_rules::Label;
use benchproof_rules::records::{Average, Composite, Policy, PolicyFault, Tier, Volunteers};
use serde::{Deserialize, Deserializer, de};

use super::{Exact, scalar};

const UNNAMED: &str = "custom";

/// A key that is left out has its default. It displays as the file that reads back the same.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub struct PolicyFile(pub Policy);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    name: Option<Label>,
    window: Option<Window>,
    average: Option<Average>,
    composite: Option<Composite>,
    composite_of: Option<Vec<Label>>,
    scale: Option<Exact>,
    tier: Option<Tier>,
    comparable_only: Option<bool>,
    graders: Option<u32>,
    volunteers: Option<Volunteers>,
}

struct Window(Option<u32>);

impl<'de> Deserialize<'de> for Window {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = scalar(deserializer)?;
        if text.eq_ignore_ascii_case("all") {
            return Ok(Self(None));
        }
        let bad = |_| de::Error::custom("a window is a number of samples, or \"all\"");
        Ok(Self(Some(text.parse().map_err(bad)?)))
    }
}

impl TryFrom<Keys> for PolicyFile {
    type Error = PolicyFault;

    fn try_from(keys: Keys) -> Result<Self, Self::Error> {
        let default = Policy::default();
        let mut composite_of = keys.composite_of.unwrap_or_default();
        composite_of.sort();
        composite_of.dedup();
        let mut policy = Policy {
            name: default.name.clone(),
            window: keys.window.map_or(default.window, |window| window.0),
            average: keys.average.unwrap_or(default.average),
            composite: keys.composite.unwrap_or(default.composite),
            composite_of,
            scale: keys.scale.map_or_else(|| default.scale.clone(), |scale| scale.0),
            tier: keys.tier.unwrap_or(default.tier),
            comparable_only: keys.comparable_only.unwrap_or(default.comparable_only),
            graders: keys.graders.unwrap_or(default.graders),
            volunteers: keys.volunteers.unwrap_or(default.volunteers),
        };
        match keys.name {
            Some(name) => policy.name = name.to_string(),
            // Other rules must not pass under the default's name.
            None if (Policy { tier: default.tier, ..policy.clone() }) != default => {
                UNNAMED.clone_into(&mut policy.name);
            }
            None => {}
        }
        policy.fault().map_or(Ok(Self(policy)), Err)
    }
}

impl PolicyFile {
    /// Changes that one key as a file would, so that both ways give one board.
    pub fn with_volunteers(mut policy: Policy, volunteers: Option<Volunteers>) -> Policy {
        policy.volunteers = volunteers.unwrap_or(policy.volunteers);
        let default = Policy::default();
        if volunteers.is_some_and(|it| it != default.volunteers) && policy.name == default.name {
            UNNAMED.clone_into(&mut policy.name);
        }
        policy
    }

    /// Each key with its value, as TOML spells it.
    pub fn keys(policy: &Policy) -> [(&'static str, String); 10] {
        let quoted = |text: &dyn fmt::Display| toml::Value::from(text.to_string()).to_string();
        let names: Vec<String> = policy.composite_of.iter().map(|name| quoted(name)).collect();
        let scale = policy.scale.to_string();
        [
            ("name", quoted(&policy.name)),
            ("window", policy.window.map_or_else(|| quoted(&"all"), |size| size.to_string())),
            ("average", quoted(&policy.average)),
            ("composite", quoted(&policy.composite)),
            ("composite_of", format!("[{}]", names.join(", "))),
            ("scale", if scale.parse::<i64>().is_ok() { scale } else { quoted(&scale) }),
            ("tier", quoted(&policy.tier)),
            ("comparable_only", policy.comparable_only.to_string()),
            ("graders", policy.graders.to_string()),
            ("volunteers", quoted(&policy.volunteers)),
        ]
    }
}

impl fmt::Display for PolicyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::keys(&self.0).iter().try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))
    }
}
