use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::FlagCode;
use crate::Label;

/// A benchmark's settings; a later record of the same name replaces them. Its tasks are the
/// task records that name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Benchmark {
    pub name: Label,
    pub measure: Measure,
    /// Whether runs and grades count that used the host's programs in place of a pinned image.
    pub allow_host_image: bool,
    /// Flags that keep a submission off the board until a review restores it.
    pub freeze_on: BTreeSet<FlagCode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Iq,
    /// For rewards that show only that rules were kept. It never enters the composite.
    PassRate,
}

impl Benchmark {
    pub fn new(name: Label) -> Self {
        Self { name, measure: Measure::Iq, allow_host_image: false, freeze_on: BTreeSet::new() }
    }
}
