//! Containers, through the engine's API alone, so that the engine may be on another machine.

mod archive;
mod build;
mod container;
mod endpoint;
mod images;

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use benchproof_formats::task::Build;
use benchproof_images::ShelfWriter;
use benchproof_objects::Files;
use bollard::Docker;
use bollard::errors::Error as ApiError;
use bollard::models::ContainerSummaryStateEnum as State;
use bollard::query_parameters::{ListContainersOptions, RemoveContainerOptions};
use endpoint::Endpoint;
#[cfg(target_os = "linux")]
pub(crate) use images::{missing, startup};
use tokio::runtime::Handle;

use crate::error::Cause;
use crate::owner::{self, Life};
use crate::{
    Depot, Error, Image, Kind, Resources, Result, Root, Sandbox, Session, Spec, Startup, runtime,
};

/// Marks our containers. Its value is the folder that tells whether their process is alive.
const OWNER_LABEL: &str = "benchproof.owner";
const ADVICE: &str =
    "start Docker, or point DOCKER_HOST at an engine (unix://, tcp:// or npipe://)";
const CONNECT_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Engine {
    client: Docker,
    runtime: Handle,
    depot: Arc<Depot>,
}

/// By a variable, or as the current context.
pub(crate) fn is_named() -> bool {
    Endpoint::from_environment().map_or(true, |endpoint| endpoint.host.is_some())
}

fn status_of(error: &ApiError) -> Option<u16> {
    match error {
        ApiError::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

impl Engine {
    pub(crate) fn connect(depot: Arc<Depot>) -> Result<Self> {
        let runtime = runtime::handle()?;
        let client = runtime.block_on(async {
            let client = Endpoint::from_environment()?.client()?;
            Ok::<_, Cause>(tokio::time::timeout(CONNECT_LIMIT, client.negotiate_version()).await??)
        });
        let unavailable =
            |source| Error::Unavailable { kind: Kind::Docker, advice: ADVICE, source };
        Ok(Self { client: client.map_err(unavailable)?, runtime, depot })
    }

    fn call<T>(&self, action: &str, call: impl Future<Output = Result<T, ApiError>>) -> Result<T> {
        self.runtime.block_on(call).map_err(Error::during(action))
    }

    fn remove(&self, container: &str) -> Result<()> {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        match self.runtime.block_on(self.client.remove_container(container, Some(options))) {
            // Another process got there first.
            Err(error) if matches!(status_of(&error), Some(404 | 409)) => Ok(()),
            removed => removed.map_err(Error::during(format!("remove the container {container}"))),
        }
    }
}

impl Sandbox for Engine {
    fn kind(&self) -> Kind {
        Kind::Docker
    }

    fn start(&self, spec: &Spec) -> Result<Session> {
        let Root::Image(image) = &spec.root else {
            return Err(Error::unsupported(Kind::Docker, "run a task that has no image"));
        };
        container::start(self, &self.obtain(image)?, spec)
    }

    fn pin(&self, name: &str) -> Result<Image> {
        match self.find(name)? {
            Some(image) => Ok(image),
            None => self.describe(name, self.pull_by_name(name)?),
        }
    }

    fn find(&self, name: &str) -> Result<Option<Image>> {
        self.inspect(name)?.map(|found| self.describe(name, found)).transpose()
    }

    fn fetch(&self, image: &Image) -> Result<()> {
        self.obtain(image).map(drop)
    }

    fn save(&self, images: &[Image], archive: &mut dyn Write) -> Result<()> {
        archive::save(self, images, archive)
    }

    fn load(&self, archive: Box<dyn Read + Send>) -> Result<Vec<Image>> {
        archive::load(self, archive)
    }

    fn shelve(&self, image: &Image, writer: &mut ShelfWriter) -> Result<()> {
        archive::shelve(self, image, writer)
    }

    fn startup(&self, image: &Image) -> Result<Startup> {
        Ok(images::startup(self.obtain(image)?.config.unwrap_or_default()))
    }

    fn build(&self, name: &str, context: &Files, how: &Build) -> Result<Image> {
        self.build_image(name, context, how)
    }

    fn resources(&self) -> Result<Resources> {
        let info = self.call("ask the engine for its size", self.client.info())?;
        let count = |number: Option<i64>| number.unwrap_or_default().unsigned_abs();
        Ok(Resources {
            milli_cpus: count(info.ncpu) * 1000,
            memory_mb: count(info.mem_total) >> 20,
        })
    }

    fn cleanup(&self) -> Result<Vec<String>> {
        let filters = Some(HashMap::from([("label".to_owned(), vec![OWNER_LABEL.to_owned()])]));
        let options = ListContainersOptions { all: true, filters, ..Default::default() };
        let mut removed = Vec::new();
        for found in self.call("list containers", self.client.list_containers(Some(options)))? {
            let label = found.labels.as_ref().and_then(|labels| labels.get(OWNER_LABEL));
            let (Some(id), Some(folder)) = (&found.id, label.map(Path::new)) else { continue };
            let life = owner::life(folder);
            // A reboot clears the owner's folder, but it stops the container too.
            let stopped = matches!(found.state, Some(State::EXITED | State::DEAD));
            if life == Life::Dead || (life == Life::Unknown && stopped) {
                self.remove(id)?;
                owner::forget(folder);
                removed.push(format!("container {id:.12}"));
            }
        }
        Ok(removed)
    }
}
