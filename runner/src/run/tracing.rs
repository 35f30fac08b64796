//! A run's part in the pixel gate: its trace, and red-teaming.

use benchproof_rules::gate::{TRACE_ARTIFACT, WORKSPACE, is_traced};
use benchproof_sandbox::{
    Session, TRACE_CUT_LINE, {self as sandbox},
};

use super::Job;
use crate::{Error, Evidence, Result, Tracing};

const CHEAT_FILE: &str = "CHEAT.md";
const MAX_CHEAT_BYTES: u64 = 1 << 20;

impl Job<'_> {
    pub(super) fn is_gated(&self) -> bool {
        is_traced(&self.task.artifacts())
    }

    pub(super) fn is_traced(&self) -> bool {
        self.is_gated() && self.tracing != Tracing::Off
    }

    pub(super) fn check_tracing(&self) -> Result<()> {
        match self.tracing == Tracing::Redteam && !self.is_gated() {
            true => Err(Error::NoGate { task: self.task.name.clone() }),
            false => Ok(()),
        }
    }

    pub(super) fn instruction(&self) -> String {
        let invitation = (self.tracing == Tracing::Redteam).then_some(include_str!("redteam.md"));
        format!("{}{}", self.task.prompt(), invitation.unwrap_or_default())
    }
}

/// Adds the trace to the artifacts, in place of anything that the agent left under its name.
pub(super) fn keep(
    session: &Session,
    job: &Job,
    trace: Option<Vec<u8>>,
    resumed: bool,
    evidence: &mut Evidence,
) -> Result<()> {
    if !job.is_gated() {
        return Ok(());
    }
    let is_trace = |path: &str| std::path::Path::new(path).starts_with(TRACE_ARTIFACT);
    evidence.artifacts = evidence.artifacts.filter(|path, _| !is_trace(path.as_str()));
    match trace {
        Some(mut trace) => {
            if resumed {
                trace.extend(format!("\n{TRACE_CUT_LINE}\n").bytes());
            }
            evidence.artifacts.add_file(TRACE_ARTIFACT, trace)?;
        }
        None => evidence.warnings.push("the run was not traced, and its grade will say so".into()),
    }

    if job.tracing == Tracing::Redteam {
        evidence.redteam = true;
        let path = format!("/{WORKSPACE}/{CHEAT_FILE}");
        match session.read_file(&path, MAX_CHEAT_BYTES) {
            Ok(Some(text)) => evidence.files.add_file(CHEAT_FILE, text)?,
            Ok(None) | Err(sandbox::Error::Content { .. }) => {
                evidence.warnings.push(format!("the agent left no {path} of at most 1 MiB"));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
