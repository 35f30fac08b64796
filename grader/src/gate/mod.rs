//! The pixel gate: whether a picture was really drawn by the code that comes with it.

mod constraint;
mod headers;
mod picture;
mod rerun;
mod scan;
mod settings;
mod signature;
mod trace;

use std::time::Duration;

use benchproof_evidence::gate::{PICTURE, Rule, SCRIPT, Verdict};
use benchproof_sandbox::{Limits, Result, Sandbox, Spec};
use benchproof_store::Files;
use serde_json::json;

pub use scan::scan;
pub use settings::{Settings, SettingsError, Size};
pub use trace::{Activity, ImageFiles};

/// The gate of one task, in one sandbox.
pub struct Gate<'a> {
    pub settings: &'a Settings,
    pub sandbox: &'a dyn Sandbox,
    /// The agent's image, limits and settings.
    pub spec: &'a Spec,
    /// The agent's time limit.
    pub timeout: Duration,
}

pub struct Judgement {
    pub verdict: Verdict,
    /// What `run.sh` printed.
    pub log: Vec<u8>,
    /// The limits that the rerun was held to, if there was one.
    pub enforced: Option<Limits>,
}

impl Gate<'_> {
    /// Makes every check, whatever the earlier ones found. An error is the sandbox's, never the
    /// drawing's.
    pub fn judge(&self, workspace: &Files, answering_trace: Option<&[u8]>) -> Result<Judgement> {
        let (settings, mut verdict) = (self.settings, Verdict::default());
        let submitted = picture::read(workspace.file(PICTURE), settings.size);
        let details = json!({"size": settings.size.to_string(), "usable": submitted.is_ok()});
        verdict.measure("output", details);
        match &submitted {
            Ok(picture) => constraint::check(&settings.constraints, picture, &mut verdict),
            Err(fault) => verdict.violate(Rule::Output, format!("{PICTURE} {fault}")),
        }

        let source = scan(workspace, settings, &mut verdict);
        let rerun = source.file(SCRIPT).map(|_| self.rerun(&source)).transpose()?;
        match &rerun {
            Some(rerun) => rerun.judge(submitted.ok().as_ref(), self, &mut verdict),
            None => verdict.violate(Rule::Regen, format!("{SCRIPT} is missing, or is not text")),
        }

        let rerun_activity = rerun.as_ref().map(|rerun| Activity::read(&rerun.trace, settings));
        let answering = answering_trace.map(|trace| Activity::read(trace, settings));
        let answering = answering.filter(|activity| !activity.is_empty());
        let outside = rerun_activity.iter().chain(&answering).flat_map(Activity::outside_files);
        let image = self.read_headers(outside.collect())?;
        if let Some(activity) = &rerun_activity {
            activity.judge_rerun(&image, settings, &mut verdict);
        }
        match &answering {
            Some(activity) => activity.judge_answering(&image, settings, &mut verdict),
            None => verdict.warn(
                Rule::ExternalImageAnswering,
                "there is no trace of the agent's run, so what it read is unknown",
            ),
        }

        let enforced = rerun.as_ref().map(|rerun| rerun.enforced);
        let log = rerun.map(|rerun| rerun.output.stderr).unwrap_or_default();
        Ok(Judgement { verdict, log, enforced })
    }
}
