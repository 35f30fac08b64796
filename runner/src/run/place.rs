//! Where a run takes place, and whether that is the task and image that a log knows.

use std::time::Duration;

use benchproof_formats::task::{TaskFolder, drift};
use benchproof_rules::records::{self, PinnedImage, Statement};
use benchproof_sandbox::{
    Image, Kind, Root, Sandbox, Session, Spec, {self as sandbox},
};

use super::{Job, time_limit};
use crate::{Checkpoint, Error, Result};

/// Time to set up, and to collect, on top of the agent's own.
const MARGIN: Duration = Duration::from_secs(60 * 60);

/// A task as a log knows it.
#[derive(Clone, Debug)]
pub struct Expected {
    pub statement: Statement,
    pub image: Option<records::Image>,
}

impl Job<'_> {
    /// `None` if a log pins none, or this sandbox runs no images.
    pub(super) fn pinned_image(&self, sandbox: &dyn Sandbox) -> Option<&PinnedImage> {
        let pinned = self.expected.as_ref()?.image.as_ref()?.pinned();
        pinned.filter(|_| sandbox.kind() != Kind::Builtin)
    }
}

pub(super) struct Place {
    pub(super) root: Root,
    pub(super) drifted: bool,
}

impl Place {
    /// A run that resumes keeps its image, whatever the tag stands for now, unless a log pins one.
    pub(super) fn find(
        sandbox: &dyn Sandbox,
        job: &Job,
        earlier: Option<&Checkpoint>,
    ) -> Result<Self> {
        let Some(earlier) = earlier else { return Self::afresh(sandbox, job) };
        let kept = earlier.image.as_ref().filter(|_| job.expected.is_none()).map(Image::from);
        let place = match kept.filter(|image| sandbox.fetch(image).is_ok()) {
            Some(image) => Self { root: Root::Image(image), drifted: false },
            None => Self::afresh(sandbox, job)?,
        };
        Ok(Self { drifted: place.drifted || earlier.drifted, ..place })
    }

    fn afresh(sandbox: &dyn Sandbox, job: &Job) -> Result<Self> {
        let of_task = |drifted| Ok(Self { root: Root::of_task(sandbox, job.task)?, drifted });
        let drifted = |changes: Vec<String>| match job.allow_drift {
            true => of_task(true),
            false => Err(Error::Drift { task: job.task.name.clone(), changes }),
        };
        let Some(Expected { statement, .. }) = &job.expected else { return of_task(false) };
        let changes = drift(statement, &job.task.statement());
        if !changes.is_empty() {
            return drifted(changes.iter().map(ToString::to_string).collect());
        }
        let Some(pinned) = job.pinned_image(sandbox) else { return of_task(false) };
        match moved(sandbox, job.task, pinned)? {
            Some(change) => drifted(vec![change]),
            None => Ok(Self { root: Root::Image(pinned.into()), drifted: false }),
        }
    }

    pub(super) fn image(&self) -> Option<PinnedImage> {
        if let Root::Image(image) = &self.root { Some(image.into()) } else { None }
    }

    pub(super) fn spec(&self, task: &TaskFolder) -> Spec {
        let (phase, usual) = (task.agent(), Spec::new(self.root.clone()));
        Spec {
            limits: phase.limits.into(),
            env: phase.env.clone(),
            workdir: phase.workdir.clone(),
            user: phase.user.clone(),
            start_timeout: phase.build_timeout,
            lifetime: time_limit(task).map_or(usual.lifetime, |limit| limit + MARGIN),
            ..usual
        }
    }
}

/// Makes sure that the pinned image is here, or says what is here in its place.
fn moved(sandbox: &dyn Sandbox, task: &TaskFolder, pinned: &PinnedImage) -> Result<Option<String>> {
    // A built image's tag is not the task's own, and another process's build may have taken it.
    let is_built = task.agent().image.is_none();
    let tagged = if is_built { Ok(None) } else { sandbox.find(&pinned.name) };
    let found = match tagged {
        Ok(Some(image)) => image,
        Ok(None) | Err(sandbox::Error::Unsupported { .. }) => match sandbox.fetch(&pinned.into()) {
            Err(moved @ sandbox::Error::MovedImage { .. }) => return Ok(Some(moved.to_string())),
            Err(sandbox::Error::MissingImage { .. }) if is_built => {
                match Root::of_task(sandbox, task)? {
                    Root::Image(built) => built,
                    Root::Host(_) => return Ok(None),
                }
            }
            fetched => return Ok(fetched.map(|()| None)?),
        },
        Err(error) => return Err(error.into()),
    };
    let (PinnedImage { name, config, .. }, found) = (pinned, PinnedImage::from(&found));
    let change = format!("the image {name} has moved from {config} to {}", found.config);
    Ok((!pinned.has_same_content(&found)).then_some(change))
}

/// A warning that names the task's limits which this sandbox cannot enforce.
pub(super) fn unenforced(task: &TaskFolder, session: &Session) -> Vec<String> {
    let (asked, enforced) = (task.agent().limits, session.enforced());
    let limits = [
        ("cpus", asked.millicpus, enforced.milli_cpus),
        ("memory_mb", asked.memory_mb, enforced.memory_mb),
        ("storage_mb", asked.storage_mb, enforced.storage_mb),
    ];
    let lax =
        limits.into_iter().filter(|(_, asked, enforced)| asked.is_some() && enforced.is_none());
    let names = lax.map(|(name, ..)| name).collect::<Vec<_>>().join(", ");
    let warning = format!("this sandbox cannot enforce {names}, and the submission says so");
    Vec::from_iter((!names.is_empty()).then_some(warning))
}

/// An image's, or else this machine's, as OCI names it.
pub(crate) fn architecture(root: Option<&Root>) -> &str {
    match (root, std::env::consts::ARCH) {
        (Some(Root::Image(image)), _) => image.platform.split('/').nth(1).unwrap_or_default(),
        (_, "x86_64") => "amd64",
        (_, "aarch64") => "arm64",
        (_, other) => other,
    }
}
