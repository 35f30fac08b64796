//! What each check measured. Grades store it in their verdicts, so these names must not change.

use benchproof_rules::gate::Verdict;
use serde::Serialize;

use super::picture::Likeness;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Measurement {
    Output { size: String, usable: bool },
    Constraints(Vec<ConstraintMeasurement>),
    Source { files: usize, bytes: usize, most_numbers: u64, opaque_bytes: u64 },
    SourceTooLarge { files: usize, bytes: usize },
    Compared { result: Likeness, psnr_db: f64, pixels_off: u64 },
    NotCompared { result: NotCompared },
    RerunTrace { calls: u64, outside_files: usize, network_attempts: usize },
    AnsweringTrace { calls: u64, outside_files: usize },
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum ConstraintMeasurement {
    RegionColor { mean: [f64; 3], distance: f64 },
    UnchangedRegion { pixels_changed: usize },
}

/// Why the rerun's picture was not compared with the submitted one.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NotCompared {
    Failed,
    NothingToCompare,
}

impl Measurement {
    pub(super) fn add_to(self, verdict: &mut Verdict) {
        let check = match self {
            Self::Output { .. } => "output",
            Self::Constraints(_) => "constraints",
            Self::Source { .. } | Self::SourceTooLarge { .. } => "source",
            Self::Compared { .. } | Self::NotCompared { .. } => "regen",
            Self::RerunTrace { .. } => "rerun_trace",
            Self::AnsweringTrace { .. } => "answering_trace",
        };
        // Plain fields always convert. An infinite number becomes null.
        verdict.measure(check, serde_json::to_value(self).unwrap_or_default());
    }
}
