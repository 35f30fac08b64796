//! Between a sandbox's own types and the records that describe it.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use benchproof_formats::task::{Build, ImageOrigin, TaskFolder};
use benchproof_objects::{Files, Id, Objects, Source};
use benchproof_rules::records::{self, Engine, ImageSource, PinnedImage, Restriction, SandboxUsed};

use crate::{FileSource, Image, Kind, Limits, Result, Root, Sandbox, Session};

/// Tasks state no limit on processes. This one stops a fork bomb, and no honest build.
const MAX_PROCESSES: u64 = 4096;

impl From<records::Limits> for Limits {
    fn from(limits: records::Limits) -> Self {
        Self {
            milli_cpus: limits.millicpus,
            memory_mb: limits.memory_mb,
            storage_mb: limits.storage_mb,
            processes: Some(MAX_PROCESSES),
        }
    }
}

impl From<&Image> for PinnedImage {
    fn from(image: &Image) -> Self {
        let spelled = |digest: &String| format!("sha256:{digest}");
        Self {
            name: image.name.clone(),
            platform: image.platform.clone(),
            config: spelled(&image.config),
            layers: image.layers.iter().map(spelled).collect(),
            registry_digest: image.by_digest(),
        }
    }
}

impl From<&PinnedImage> for Image {
    fn from(image: &PinnedImage) -> Self {
        let bare = |digest: &String| digest.rsplit(':').next().unwrap_or_default().to_owned();
        Self {
            name: image.name.clone(),
            platform: image.platform.clone(),
            config: bare(&image.config),
            layers: image.layers.iter().map(bare).collect(),
            registry_digest: image.registry_digest.as_ref().map(bare),
        }
    }
}

impl FileSource {
    /// For a task whose image no log pins.
    pub fn puts_on_host(self, task: &TaskFolder) -> bool {
        self == Self::Host
            || self == Self::Either && (task.has_setup_script() || task.runs_on_host())
    }
}

impl Root {
    /// Where a task's agent would run now: on the host, in the image that task.toml names, or in
    /// one built from `environment/`.
    pub fn of_task(sandbox: &dyn Sandbox, task: &TaskFolder) -> Result<Self> {
        if sandbox.files().puts_on_host(task) {
            return Ok(Self::Host(task.environment()));
        }
        Self::of_origin(sandbox, &task.image_origin(), &task.environment())
    }

    /// Whether this sandbox would use the host's programs in place of an image that a log pins.
    pub fn passes_over(sandbox: &dyn Sandbox, pinned: &Image, has_setup_script: bool) -> bool {
        match sandbox.files() {
            FileSource::Either => has_setup_script && sandbox.fetch(pinned).is_err(),
            files => files == FileSource::Host,
        }
    }

    pub(crate) fn of_origin(
        sandbox: &dyn Sandbox,
        origin: &ImageOrigin,
        environment: &Files,
    ) -> Result<Self> {
        match origin {
            ImageOrigin::Named(name) => sandbox.pin(name),
            ImageOrigin::Built(build) => built_once(sandbox, &build.files(environment), build),
        }
        .map(Self::Image)
    }

    pub fn from_record(
        image: &records::Image,
        source: &impl Source,
    ) -> benchproof_objects::Result<Self> {
        match &image.source {
            ImageSource::Pinned(pinned) => Ok(Self::Image(pinned.into())),
            ImageSource::Host { environment } => source.files(*environment).map(Self::Host),
        }
    }

    /// A host's environment goes into `objects`.
    pub fn to_record(&self, objects: &mut Objects) -> benchproof_objects::Result<records::Image> {
        let source = match self {
            Self::Image(image) => ImageSource::Pinned(image.into()),
            Self::Host(files) => ImageSource::Host { environment: objects.put_files(files)? },
        };
        Ok(records::Image { source })
    }
}

impl Session {
    /// What really held this session, whose command had this time limit.
    pub fn used(&self, timeout: Option<Duration>) -> SandboxUsed {
        let engine = match self.kind {
            Kind::Builtin => Engine::Builtin,
            Kind::Docker => Engine::Docker,
            Kind::Kubernetes => Engine::Kubernetes,
        };
        let enforced = self.enforced;
        let restrictions = [
            enforced.milli_cpus.map(|_| Restriction::Cpu),
            enforced.memory_mb.map(|_| Restriction::Memory),
            enforced.storage_mb.map(|_| Restriction::Storage),
            enforced.processes.map(|_| Restriction::Processes),
            timeout.map(|_| Restriction::Time),
            self.network_closed.then_some(Restriction::Network),
        ];
        let enforced = restrictions.into_iter().flatten().collect();
        SandboxUsed { engine, host_image: self.is_on_host, enforced }
    }
}

/// The image is named by the environment's content, so that a later call finds it.
fn built_once(sandbox: &dyn Sandbox, environment: &Files, how: &Build) -> Result<Image> {
    // No two builds give the same image, and a second one would take the name from the first.
    static BUILDING: Mutex<()> = Mutex::new(());
    let tree = Objects::new()
        .put_files(environment)
        .map_err(|source| crate::Error::Content { path: "environment".into(), source })?;
    let Build { dockerfile, args, target, .. } = how;
    let id = match (dockerfile, args.is_empty(), target) {
        (None, true, None) => tree.id(),
        _ => Id::of(format!("{tree} {dockerfile:?} {args:?} {target:?}").as_bytes()),
    };
    let name = format!("localhost/benchproof-task:{}", id.short());
    if let Some(image) = sandbox.find(&name)? {
        return Ok(image);
    }
    let _turn = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
    sandbox.find(&name)?.map_or_else(|| sandbox.build(&name, environment, how), Ok)
}
