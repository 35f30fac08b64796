//! Where a run takes place, and whether that is the task and image that a log knows.

use std::time::Duration;

use benchproof_formats::task::{ImageOrigin, TaskFolder, drift};
use benchproof_objects::Source;
use benchproof_rules::records::{self, Network, PinnedImage, Statement};
use benchproof_sandbox::{
    Image, Root, Sandbox, Session, Spec, Stack, {self as sandbox},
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
    pub network: Network,
    pub stack: Option<Stack>,
}

impl Expected {
    pub fn of(task: &records::Task, source: &impl Source) -> benchproof_objects::Result<Self> {
        Ok(Self {
            statement: source.node(task.statement)?,
            image: task.image.map(|image| source.node(image)).transpose()?,
            network: task.network.clone(),
            stack: task.services.map(|it| Stack::from_record(it, source)).transpose()?,
        })
    }
}

impl Job<'_> {
    /// The log's, or else the one that the run began with.
    pub(super) fn network(&self, earlier: Option<&Checkpoint>) -> Network {
        let known = self.expected.as_ref().map(|it| &it.network).or(earlier.map(|it| &it.network));
        known.cloned().unwrap_or_else(|| self.task.network())
    }

    /// `None` if a log pins none, or the host's programs take its place.
    pub(super) fn pinned_image(&self, sandbox: &dyn Sandbox) -> Option<&PinnedImage> {
        let pinned = self.expected.as_ref()?.image.as_ref()?.pinned();
        pinned.filter(|it| !Root::passes_over(sandbox, &(*it).into(), self.task.has_setup_script()))
    }
}

pub(super) struct Place {
    pub(super) root: Root,
    pub(super) stack: Option<Stack>,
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
            Some(image) => {
                let stack = job.folder.map(|folder| earlier.stack(&folder.path)).transpose()?;
                Self { root: Root::Image(image), stack: stack.flatten(), drifted: false }
            }
            None => Self::afresh(sandbox, job)?,
        };
        Ok(Self { drifted: place.drifted || earlier.drifted, ..place })
    }

    fn afresh(sandbox: &dyn Sandbox, job: &Job) -> Result<Self> {
        let of_task = |drifted: bool| {
            let root = Root::of_task(sandbox, job.task)?;
            let has_none = !drifted && job.expected.as_ref().is_some_and(|it| it.stack.is_none());
            let stack = if has_none { None } else { Stack::of_task(sandbox, job.task, &root)? };
            Ok(Self { root, stack, drifted })
        };
        let drifted = |changes: Vec<String>| match job.allow_drift {
            true => of_task(true),
            false => Err(Error::Drift { task: job.task.name.clone(), changes }),
        };
        let Some(Expected { statement, stack, .. }) = &job.expected else { return of_task(false) };
        let changes = drift(statement, &job.task.statement());
        if !changes.is_empty() {
            return drifted(changes.iter().map(ToString::to_string).collect());
        }
        let Some(pinned) = job.pinned_image(sandbox) else { return of_task(false) };
        let root = Root::Image(pinned.into());
        let mut changes = Vec::from_iter(moved(sandbox, job.task, pinned)?);
        if let Some(stack) = stack.as_ref().filter(|_| changes.is_empty()) {
            changes.extend(moved_sidecar(sandbox, job.task, &root, stack)?);
        }
        match changes.is_empty() {
            true => Ok(Self { root, stack: stack.clone(), drifted: false }),
            false => drifted(changes),
        }
    }

    pub(super) fn image(&self) -> Option<PinnedImage> {
        self.root.image().map(Into::into)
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
    let is_built = matches!(task.image_origin(), ImageOrigin::Built(_));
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

/// Makes sure that each sidecar's pinned image is here, or names one that is not.
fn moved_sidecar(
    sandbox: &dyn Sandbox,
    task: &TaskFolder,
    main: &Root,
    stack: &Stack,
) -> Result<Option<String>> {
    for image in stack.images() {
        match sandbox.fetch(image) {
            Err(moved @ sandbox::Error::MovedImage { .. }) => return Ok(Some(moved.to_string())),
            Err(sandbox::Error::MissingImage { .. }) if image.registry_digest.is_none() => {
                // A build from the same cache gives the same image.
                Stack::of_task(sandbox, task, main)?;
                if let Err(error) = sandbox.fetch(image) {
                    return Ok(Some(error.to_string()));
                }
            }
            fetched => fetched?,
        }
    }
    Ok(None)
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
