//! The pixel gate: whether a picture was really drawn by the code that comes with it.

mod constraint;
mod headers;
mod measurement;
mod picture;
mod rerun;
mod scan;
mod settings;
mod signature;
mod size;
mod trace;

use std::time::Duration;

use benchproof_objects::Files;
use benchproof_rules::gate::{PICTURE, Rule, SCRIPT, Verdict};
use benchproof_rules::records::{Rerun, SandboxUsed};
use benchproof_sandbox::{Cancel, Result, Root, Sandbox, Spec};
use measurement::Measurement;
pub use scan::scan;
pub use settings::{Settings, SettingsError};
pub use size::{BadSize, Size};
pub use trace::{Activity, ImageFiles};

/// For a task that gives its agent no time limit.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1800);

/// The gate of one task, in one sandbox.
pub struct Gate<'a> {
    settings: &'a Settings,
    sandbox: &'a dyn Sandbox,
    spec: Spec,
    timeout: Duration,
    cancel: Cancel,
}

pub struct Judgement {
    pub verdict: Verdict,
    /// What `run.sh` printed.
    pub log: Vec<u8>,
    /// The limits that the rerun was held to, if there was one.
    pub used: Option<SandboxUsed>,
}

impl<'a> Gate<'a> {
    /// `root` is the agent's image.
    pub fn new(
        settings: &'a Settings,
        sandbox: &'a dyn Sandbox,
        root: Root,
        rerun: &Rerun,
    ) -> Self {
        let timeout = rerun.limits.timeout_ms.map_or(DEFAULT_TIMEOUT, Duration::from_millis);
        let mut spec = Spec::new(root);
        spec.limits = rerun.limits.into();
        spec.env = rerun.env.iter().map(|it| (it.name.clone(), it.value.clone())).collect();
        spec.user.clone_from(&rerun.user);
        spec.lifetime = timeout.saturating_add(spec.start_timeout);
        Self { settings, sandbox, spec, timeout, cancel: Cancel::default() }
    }

    /// Setting `flag` stops the rerun, and the judgement then means nothing.
    pub(crate) fn cancel(self, flag: &Cancel) -> Self {
        Self { cancel: flag.clone(), ..self }
    }

    /// Makes every check, whatever the earlier ones found. An error is the sandbox's, never the
    /// drawing's.
    pub fn judge(&self, workspace: &Files, answering_trace: Option<&[u8]>) -> Result<Judgement> {
        let (settings, mut verdict) = (self.settings, Verdict::default());
        let submitted = picture::read(workspace.file(PICTURE), settings.size);
        Measurement::Output { size: settings.size.to_string(), usable: submitted.is_ok() }
            .add_to(&mut verdict);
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

        let used = rerun.as_ref().map(|rerun| rerun.used.clone());
        let log = rerun.map(|rerun| rerun.output.stderr).unwrap_or_default();
        Ok(Judgement { verdict, log, used })
    }
}
