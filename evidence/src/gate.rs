//! What the runner, the grader and an auditor share of the pixel gate: where a drawing's files
//! lie, and the verdict on them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// In a task's `tests/`: the gate's settings. A task that has this file is gated.
pub const SETTINGS_FILE: &str = "gate.toml";
/// In a grade's output: the [`Verdict`].
pub const VERDICT_FILE: &str = "gate.json";
/// The folder that holds a drawing, from the sandbox's root.
pub const WORKSPACE: &str = "workspace";
/// These three are a drawing, within the workspace.
pub const SCRIPT: &str = "run.sh";
pub const SOURCE: &str = "src";
pub const PICTURE: &str = "out/final.png";
/// The artifact that holds the trace of the agent's run. The runner traces a task that declares it.
pub const TRACE_ARTIFACT: &str = "logs/artifacts/agent.strace";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Output,
    EmbeddedBitmap,
    EmbeddedData,
    ForbiddenImport,
    ModelWeights,
    Regen,
    ExternalImage,
    ExternalImageAnswering,
    Network,
    Constraint,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub rule: Rule,
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    pub violations: Vec<Finding>,
    pub warnings: Vec<Finding>,
    /// What each check measured, by the check's name.
    pub checks: BTreeMap<String, serde_json::Value>,
}

/// More findings of one rule would add nothing but length.
const MAX_FINDINGS_OF_A_RULE: usize = 20;

impl Verdict {
    pub fn passes(&self) -> bool {
        self.violations.is_empty()
    }

    pub fn violate(&mut self, rule: Rule, detail: impl Into<String>) {
        record(&mut self.violations, Finding { rule, detail: detail.into() });
    }

    pub fn warn(&mut self, rule: Rule, detail: impl Into<String>) {
        record(&mut self.warnings, Finding { rule, detail: detail.into() });
    }

    pub fn measure(&mut self, check: &str, details: serde_json::Value) {
        self.checks.insert(check.to_owned(), details);
    }
}

fn record(findings: &mut Vec<Finding>, new: Finding) {
    let alike = findings.iter().filter(|old| old.rule == new.rule).count();
    if alike < MAX_FINDINGS_OF_A_RULE && !findings.contains(&new) {
        findings.push(new);
    }
}
