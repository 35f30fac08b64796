//! What the runner, the grader and an auditor share of the pixel gate: where a drawing's files
//! lie, and the verdict on them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use benchproof_objects::RelativePath;
use serde::{Deserialize, Serialize};

/// In a task's `tests/`: the gate's settings. A task that has this file is gated.
pub const SETTINGS_FILE: &str = "gate.toml";
/// Among a grade's reports: the [`Verdict`].
pub const VERDICT_FILE: &str = "gate.json";
/// In a grade's output: what the rerun printed.
pub const RERUN_LOG_FILE: &str = "rerun.log";
/// The folder that holds a drawing, from the sandbox's root.
pub const WORKSPACE: &str = "workspace";
/// These three are a drawing, within the workspace.
pub const SCRIPT: &str = "run.sh";
pub const SOURCE: &str = "src";
pub const PICTURE: &str = "out/final.png";
/// The artifact that holds the trace of the agent's run.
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

/// A line for each finding.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, findings) in [("violation", &self.violations), ("warning", &self.warnings)] {
            for Finding { rule, detail } in findings {
                writeln!(f, "{kind} ({rule}): {}", detail.replace('\n', "\\n"))?;
            }
        }
        Ok(())
    }
}

/// Whether a task's declared artifacts hold all that the gate reads.
pub fn is_collected(artifacts: &[RelativePath]) -> bool {
    let declares = |path: &str| artifacts.iter().any(|it| Path::new(path).starts_with(it.as_str()));
    let drawing = [SCRIPT, SOURCE, PICTURE].map(|part| format!("{WORKSPACE}/{part}"));
    drawing.iter().all(|path| declares(path)) && is_traced(artifacts)
}

/// A copy of a task from a hub has no `tests/`, so this is how the runner knows a gated one.
pub fn is_traced(artifacts: &[RelativePath]) -> bool {
    artifacts.iter().any(|path| path.as_str() == TRACE_ARTIFACT)
}

fn record(findings: &mut Vec<Finding>, new: Finding) {
    let alike = findings.iter().filter(|old| old.rule == new.rule).count();
    if alike < MAX_FINDINGS_OF_A_RULE && !findings.contains(&new) {
        findings.push(new);
    }
}
