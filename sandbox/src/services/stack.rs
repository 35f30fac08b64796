//! What a task's compose file and images say, resolved, so that any sandbox can start it.

use benchproof_formats::task::{Declared, ImageOrigin, TaskFolder};
use benchproof_objects::{Link, Objects, Source};
use benchproof_rules::records::{MAIN_SERVICE, Service, Services, Upload};
use benchproof_rules::task::variables;

use crate::{Error, Image, Kind, Result, Root, Sandbox, Spec, Startup};

/// What Harbor gives the main service as its command.
const IDLE: [&str; 3] = ["sh", "-c", "sleep infinity"];
const IDLE_LINES: [&str; 2] = ["sleep infinity", "tail -f /dev/null"];

/// Services in the order in which they start, each sidecar with its root.
#[derive(Clone, Debug)]
pub struct Stack(pub(super) Vec<(Service, Option<Root>)>);

impl Stack {
    /// Pulls or builds what is missing. `None` if there is nothing to it but the agent's sandbox.
    pub fn of_task(sandbox: &dyn Sandbox, task: &TaskFolder, main: &Root) -> Result<Option<Self>> {
        let starts_main =
            task.shares_container() || task.has_compose() || task.settings.health.is_some();
        if !starts_main && !task.uploads_environment() {
            return Ok(None);
        }
        let refused = |it: benchproof_formats::task::Reason| Error::Service {
            name: it.what,
            reason: it.why.into(),
        };
        let mut members = Vec::new();
        for declared in task.services().map_err(refused)? {
            let is_main = declared.service.name == MAIN_SERVICE;
            let root =
                if is_main { None } else { Some(sidecar_root(sandbox, task, main, &declared)?) };
            let startup = match root.as_ref().unwrap_or(main) {
                Root::Image(image) => sandbox.startup(image)?,
                Root::Host(_) => Startup { workdir: Some("/app".into()), ..Startup::default() },
            };
            let service = match is_main {
                true => main_service(task, declared, startup, starts_main),
                false => sidecar(task, declared, startup)?,
            };
            members.push((service, root));
        }
        let is_plain = |it: &Service| {
            it.command.is_empty()
                && it.health.is_empty()
                && it.uploads.is_empty()
                && !task.has_compose()
        };
        Ok((!members.iter().all(|(service, _)| is_plain(service))).then_some(Self(members)))
    }

    pub fn from_record(
        link: Link<Services>,
        source: &impl Source,
    ) -> benchproof_objects::Result<Self> {
        let with_root = |service: Service| {
            let image = service.image.map(|image| source.node(image)).transpose()?;
            let root = image.map(|image| Root::from_record(&image, source)).transpose()?;
            Ok((service, root))
        };
        source.node(link)?.services.into_iter().map(with_root).collect::<Result<_, _>>().map(Self)
    }

    pub fn to_record(&self, objects: &mut Objects) -> benchproof_objects::Result<Link<Services>> {
        let mut services = Vec::new();
        for (service, root) in &self.0 {
            let image = root.as_ref().map(|root| root.to_record(objects)).transpose()?;
            let image = image.map(|image| objects.put_node(&image)).transpose()?;
            services.push(Service { image, ..service.clone() });
        }
        objects.put_node(&Services { services })
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.0.iter().filter_map(|(_, root)| root.as_ref()?.image())
    }

    pub(super) fn main(&self) -> Option<&Service> {
        self.0.iter().find(|(_, root)| root.is_none()).map(|(service, _)| service)
    }

    /// Whether a program is started in the agent's own sandbox.
    pub fn starts_in_main(&self) -> bool {
        self.main().is_some_and(|main| !main.command.is_empty())
    }

    /// Every name by which a service is reached.
    pub fn host_names(&self) -> Vec<String> {
        let names = self.0.iter().flat_map(|(it, _)| it.aliases.iter().chain([&it.name]));
        names.filter(|_| self.0.len() > 1).cloned().collect()
    }

    /// Adds what the compose file says of the main service.
    pub fn adjust(&self, spec: &mut Spec) {
        let Some(main) = self.main() else { return };
        for variable in &main.env {
            spec.env.entry(variable.name.clone()).or_insert_with(|| variable.value.clone());
        }
        spec.workdir = spec.workdir.take().or(main.workdir.clone());
        spec.user = spec.user.take().or(main.user.clone());
    }
}

fn sidecar_root(
    sandbox: &dyn Sandbox,
    task: &TaskFolder,
    main: &Root,
    declared: &Declared,
) -> Result<Root> {
    let on_host = match &declared.image {
        Some(origin) if main.image().is_some() => {
            return Root::of_origin(sandbox, origin, &task.environment());
        }
        Some(ImageOrigin::Built(build)) => Some(build.files(&task.environment())),
        _ => None,
    };
    let action = format!(
        "run the service {}, which has no setup.sh, on the host: pass --files image",
        declared.service.name
    );
    let files = on_host.filter(|files| files.get("setup.sh").is_some());
    files.map(Root::Host).ok_or_else(|| Error::unsupported(Kind::Builtin, action))
}

/// As Docker joins them: an entrypoint of the file's own drops the image's command.
fn resolved(declared: Declared, startup: Startup, usual_command: Vec<String>) -> Service {
    let Declared { mut service, entrypoint, command, health, .. } = declared;
    let command = command.unwrap_or(usual_command);
    service.command = [entrypoint.unwrap_or(startup.entrypoint), command].concat();
    service.health = health.unwrap_or(startup.health.into_iter().collect());
    service.user = service.user.or(startup.user);
    service.ports.extend(startup.ports);
    service.ports.sort_unstable();
    service.ports.dedup();
    service
}

fn sidecar(task: &TaskFolder, declared: Declared, startup: Startup) -> Result<Service> {
    let usual = if declared.entrypoint.is_some() { Vec::new() } else { startup.command.clone() };
    let mut service = resolved(declared, startup, usual);
    if service.command.is_empty() {
        let reason = "neither its image nor the compose file gives it a `command`".to_owned();
        return Err(Error::Service { name: service.name, reason });
    }
    let (own, usual) = (&mut service.limits, task.agent().limits);
    (own.millicpus, own.memory_mb) =
        (own.millicpus.or(usual.millicpus), own.memory_mb.or(usual.memory_mb));
    own.storage_mb = usual.storage_mb;
    Ok(service)
}

fn main_service(task: &TaskFolder, declared: Declared, startup: Startup, starts: bool) -> Service {
    let workdir = task.agent().workdir.clone().or(startup.workdir.clone());
    let mut service = resolved(declared, startup, IDLE.map(String::from).into());
    let line = service.command.join(" ");
    let line =
        line.trim_start_matches("/bin/").trim_start_matches("ba").trim_start_matches("sh -c ");
    if !starts || IDLE_LINES.contains(&line) {
        service.command.clear();
    }
    service.health.retain(|_| starts);
    service.health.extend(task.settings.health.clone());
    let mut env = task.agent().env.clone();
    service.env.iter().for_each(|it| _ = env.entry(it.name.clone()).or_insert(it.value.clone()));
    service.env = variables(&env);
    if task.uploads_environment() {
        let to = workdir.unwrap_or("/".into());
        service.uploads.push(Upload { from: None, to, replaces: false });
    }
    service
}
