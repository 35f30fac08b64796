//! environment/docker-compose.yaml: the services beside the agent's.
//!
//! Each key is honoured, known to make no difference here, or refused by name.

mod service;
mod values;

use std::collections::BTreeSet;

use benchproof_objects::{Files, RelativePath};
use benchproof_rules::records::{Health, MAIN_SERVICE, Service};
use serde_json::Value;

use self::values::Field;
use super::Reason;

pub(super) const FILE: &str = "docker-compose.yaml";
const MAX_BYTES: usize = 1 << 20;
const MAX_SERVICES: usize = 16;

/// A service, but for what its image will say.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub service: Service,
    pub image: Option<ImageOrigin>,
    /// `None` is the image's own. Likewise the next two.
    pub entrypoint: Option<Vec<String>>,
    pub command: Option<Vec<String>>,
    pub health: Option<Vec<Health>>,
    /// The services that must have been started first.
    depends_on: Vec<String>,
    /// Those of them that must have ended.
    jobs: Vec<String>,
    volumes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ImageOrigin {
    Named(String),
    Built(Build),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Build {
    /// Within `environment/`; `None` is all of it.
    pub context: Option<RelativePath>,
    /// Within the context; `None` is `Dockerfile`.
    pub dockerfile: Option<String>,
    pub args: std::collections::BTreeMap<String, String>,
    pub target: Option<String>,
}

impl Build {
    pub fn files(&self, environment: &Files) -> Files {
        self.context.as_ref().map_or(environment.clone(), |it| environment.folder(it.as_str()))
    }
}

/// The services in an order in which they can start. The main one is always among them.
pub(super) fn read(environment: &Files) -> Result<Vec<Declared>, Reason> {
    let mut services = Vec::new();
    if let Some(bytes) = environment.file(FILE) {
        let whole = Field::top(&Value::Null);
        if bytes.len() > MAX_BYTES {
            return Err(whole.invalid("be at most 1 MiB"));
        }
        let text = String::from_utf8_lossy(bytes);
        let top: Value = serde_saphyr::from_str(&text).map_err(|error| {
            let error = error.to_string();
            whole.invalid(&format!("be YAML ({:.200})", error.lines().next().unwrap_or_default()))
        })?;
        services = read_top(&Field::top(&top), environment)?;
    }
    if services.iter().all(|it| it.service.name != MAIN_SERVICE) {
        services.push(Declared::named(MAIN_SERVICE));
    }
    in_order(services)
}

fn read_top(top: &Field<'_>, environment: &Files) -> Result<Vec<Declared>, Reason> {
    let mut services = Vec::new();
    for (key, field) in top.entries()? {
        match key {
            "services" if field.entries()?.len() > MAX_SERVICES => {
                return Err(field.invalid("hold at most 16"));
            }
            "services" => {
                for (name, field) in field.entries()? {
                    services.push(service::read(name, &field, environment)?);
                }
            }
            "networks" | "volumes" => {
                for (_, declared) in field.entries()? {
                    for (key, field) in declared.entries()? {
                        match (key, field.text().ok().as_deref()) {
                            ("driver", Some("bridge" | "local")) | ("name" | "labels", _) => {}
                            ("external" | "internal", Some("false")) => {}
                            ("external" | "driver" | "driver_opts", _) => {
                                return Err(field.reaches_the_host());
                            }
                            _ => return Err(field.unsupported()),
                        }
                    }
                }
            }
            "version" | "name" => {}
            _ => return Err(field.unsupported()),
        }
    }
    let mut volumes = BTreeSet::new();
    for declared in &services {
        let own = BTreeSet::from_iter(&declared.volumes);
        if let Some(shared) = own.into_iter().find(|name| !volumes.insert(*name)) {
            let why = "services share no volume: pass the files over the network";
            return Err(top.refused(&format!("volumes.{shared}"), why));
        }
    }
    Ok(services)
}

fn in_order(mut waiting: Vec<Declared>) -> Result<Vec<Declared>, Reason> {
    let jobs = Vec::from_iter(waiting.iter().flat_map(|it| it.jobs.clone()));
    let mut ordered: Vec<Declared> = Vec::new();
    // The main one comes as late as it can.
    waiting.sort_by_key(|it| it.service.name == MAIN_SERVICE);
    while let Some(first) = waiting.first() {
        let is_started = |name: &String| ordered.iter().any(|it| it.service.name == *name);
        let Some(next) = waiting.iter().position(|it| it.depends_on.iter().all(is_started)) else {
            let key = format!("services.{}.depends_on", first.service.name);
            let why = "it names a service that is not there, or they wait for each other";
            return Err(Field::top(&Value::Null).refused(&key, why));
        };
        let mut next = waiting.remove(next);
        next.service.is_job = jobs.contains(&next.service.name);
        ordered.push(next);
    }
    Ok(ordered)
}

impl Declared {
    fn named(name: &str) -> Self {
        let (name, networks) = (name.to_owned(), vec!["default".to_owned()]);
        Self { service: Service { name, networks, ..Service::default() }, ..Self::default() }
    }
}
