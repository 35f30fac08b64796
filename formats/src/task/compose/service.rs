//! One service of a compose file.

use benchproof_objects::{Files, RelativePath};
use benchproof_rules::records::{Health, MAIN_SERVICE, Upload};
use benchproof_rules::task::{from_root, variables};

use super::values::Field;
use super::{Build, Declared, ImageOrigin};
use crate::task::Reason;

type Result<T> = std::result::Result<T, Reason>;

/// Nothing that the agent or the tests can see depends on these.
const WITHOUT_EFFECT: [&str; 11] = [
    "cap_drop",
    "init",
    "labels",
    "logging",
    "platform",
    "pull_policy",
    "stdin_open",
    "stop_grace_period",
    "stop_signal",
    "tmpfs",
    "tty",
];
const REACH_THE_HOST: [&str; 19] = [
    "cap_add",
    "cgroup",
    "cgroup_parent",
    "device_cgroup_rules",
    "devices",
    "external_links",
    "extra_hosts",
    "gpus",
    "ipc",
    "network_mode",
    "pid",
    "privileged",
    "runtime",
    "security_opt",
    "sysctls",
    "use_api_socket",
    "userns_mode",
    "uts",
    "volumes_from",
];

pub(super) fn read(name: &str, field: &Field<'_>, environment: &Files) -> Result<Declared> {
    let mut it = Declared::named(&host_name(field, name)?);
    for (key, field) in field.entries()? {
        let service = &mut it.service;
        match key {
            _ if field.value.is_null() || WITHOUT_EFFECT.contains(&key) => {}
            _ if REACH_THE_HOST.contains(&key) && field.value == false => {}
            _ if REACH_THE_HOST.contains(&key) => return Err(field.reaches_the_host()),
            "build" => it.image = Some(ImageOrigin::Built(build(&field, environment)?)),
            "image" if it.image.is_none() => it.image = Some(ImageOrigin::Named(field.text()?)),
            "image" => {}
            "entrypoint" => it.entrypoint = Some(field.words()?),
            "command" => it.command = Some(field.words()?),
            "environment" => service.env = variables(&field.variables()?),
            "user" => service.user = Some(field.text()?),
            "working_dir" => service.workdir = Some(absolute(&field, field.text()?)?),
            "hostname" | "container_name" => {
                service.aliases.push(host_name(&field, &field.text()?)?);
            }
            "networks" => networks(&field, &mut it)?,
            // Nothing is published on the host.
            "expose" | "ports" => {
                field
                    .items()
                    .iter()
                    .try_for_each(|it| port(it).map(|it| service.ports.extend(it)))?;
            }
            "healthcheck" => it.health = health(&field)?,
            "depends_on" => depends_on(&field, &mut it)?,
            "restart" => service.restarts = !matches!(&*field.text()?, "no" | "false"),
            "volumes" => field.items().iter().try_for_each(|x| volume(x, environment, &mut it))?,
            "cpus" | "mem_limit" | "deploy" if name == MAIN_SERVICE => {
                let why = "the main service's limits are those of task.toml: move it there";
                return Err(field.refused(&format!("services.main.{key}"), why));
            }
            "cpus" => service.limits.millicpus = Some(millicpus(&field)?),
            "mem_limit" => service.limits.memory_mb = Some(field.megabytes()?),
            "deploy" => deploy(&field, &mut it)?,
            _ => return Err(field.unsupported()),
        }
    }
    if it.image.is_none() && name != MAIN_SERVICE {
        return Err(field.invalid("have an `image` or a `build`"));
    }
    Ok(it)
}

/// It goes into /etc/hosts, and names a folder.
fn host_name(field: &Field<'_>, name: &str) -> Result<String> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= 200
        && name.chars().all(is_plain);
    is_name.then(|| name.to_owned()).ok_or_else(|| field.invalid("be a host's name"))
}

fn absolute(field: &Field<'_>, path: String) -> Result<String> {
    let is_absolute = path == "/" || from_root(&path).is_some();
    is_absolute.then_some(path).ok_or_else(|| field.invalid("be an absolute path, with no `..`"))
}

fn millicpus(field: &Field<'_>) -> Result<u64> {
    Ok(((field.number()? * 1000.0).round() as u64).max(10))
}

/// A file or folder of `environment/`, where `None` is all of it.
fn own_path(field: &Field<'_>, path: &str, environment: &Files) -> Result<Option<RelativePath>> {
    let names = Vec::from_iter(path.split('/').filter(|name| !matches!(*name, "" | ".")));
    if path.starts_with(['/', '~']) || path.contains([':', '\\']) || names.contains(&"..") {
        return Err(field.reaches_the_host());
    }
    match RelativePath::new(&names.join("/")) {
        _ if names.is_empty() => Ok(None),
        Ok(path) if environment.get(path.as_str()).is_some() => Ok(Some(path)),
        _ => Err(field.invalid(&format!("name something in environment/, and not {path:.80}"))),
    }
}

fn build(field: &Field<'_>, environment: &Files) -> Result<Build> {
    let mut build = Build::default();
    if field.value.is_string() {
        return Ok(Build { context: own_path(field, &field.text()?, environment)?, ..build });
    }
    for (key, field) in field.entries()? {
        match key {
            "context" => build.context = own_path(&field, &field.text()?, environment)?,
            "dockerfile" => build.dockerfile = Some(field.text()?),
            "args" => build.args = field.variables()?,
            "target" => build.target = Some(field.text()?),
            "labels" | "tags" => {}
            "network" | "privileged" | "ssh" | "secrets" => return Err(field.reaches_the_host()),
            _ => return Err(field.unsupported()),
        }
    }
    let files = build.files(environment);
    let named = build.dockerfile.map(|path| own_path(field, &path, &files)).transpose()?.flatten();
    Ok(Build {
        dockerfile: named.map(|it| it.to_string()).filter(|it| it != "Dockerfile"),
        ..build
    })
}

fn networks(field: &Field<'_>, it: &mut Declared) -> Result<()> {
    if !field.value.is_object() {
        it.service.networks = field.texts()?;
        return Ok(());
    }
    it.service.networks.clear();
    for (network, settings) in field.entries()? {
        it.service.networks.push(network.to_owned());
        for (key, field) in settings.entries()? {
            if key != "aliases" {
                return Err(field.unsupported());
            }
            for alias in field.texts()? {
                it.service.aliases.push(host_name(&field, &alias)?);
            }
        }
    }
    Ok(())
}

/// The container's side. A range gives none, and is found once it is listened on.
fn port(field: &Field<'_>) -> Result<Option<u16>> {
    let text = field.get("target").unwrap_or(field.clone()).text()?;
    if text.ends_with("/udp") || field.get("protocol").is_some_and(|it| it.value == "udp") {
        return Err(field.refused(&format!("the port {text}"), "services talk over TCP only"));
    }
    Ok(text.trim_end_matches("/tcp").rsplit(':').next().and_then(|port| port.parse().ok()))
}

/// With Docker's defaults. `None` leaves the image's own.
fn health(field: &Field<'_>) -> Result<Option<Vec<Health>>> {
    let (mut command, mut interval, mut timeout_ms) = (None, 30_000, 30_000);
    let (mut start_period, mut retries) = (0, 3);
    for (key, field) in field.entries()? {
        match key {
            "test" if field.value.is_string() => {
                command = Some(vec!["CMD-SHELL".to_owned(), field.text()?]);
            }
            "test" => command = Some(field.texts()?),
            "disable" if field.value == true => return Ok(Some(Vec::new())),
            "interval" => interval = field.millis()?,
            "timeout" => timeout_ms = field.millis()?,
            "start_period" => start_period = field.millis()?,
            "retries" => retries = (field.number()? as u64).min(100_000),
            "disable" | "start_interval" => {}
            _ => return Err(field.unsupported()),
        }
    }
    let check = |test: Vec<String>| {
        Vec::from_iter(crate::task::docker_health(
            &test,
            [interval, timeout_ms, start_period],
            retries,
        ))
    };
    Ok(command.map(check))
}

fn depends_on(field: &Field<'_>, it: &mut Declared) -> Result<()> {
    if !field.value.is_object() {
        it.depends_on = field.texts()?;
        return Ok(());
    }
    for (name, settings) in field.entries()? {
        it.depends_on.push(name.to_owned());
        match settings.get("condition").map(|it| it.text()).transpose()?.as_deref() {
            None | Some("service_started") => continue,
            Some("service_healthy") => {}
            Some("service_completed_successfully") => it.jobs.push(name.to_owned()),
            Some(_) => return Err(settings.invalid("have a known `condition`")),
        }
        it.service.after.push(name.to_owned());
    }
    Ok(())
}

/// A part of `environment/` is copied in. A volume of one service is just a folder of its.
fn volume(field: &Field<'_>, environment: &Files, it: &mut Declared) -> Result<()> {
    let text = |key| field.get(key).map(|it| it.text()).transpose();
    let (source, target) = match field.value.is_object() {
        true => (text("source")?, text("target")?.unwrap_or_default()),
        false => match field.text()?.split(':').collect::<Vec<_>>()[..] {
            [source, target, ..] => (Some(source.to_owned()), target.to_owned()),
            _ => (None, field.text()?),
        },
    };
    let Some(source) = source else { return Ok(()) };
    if source.starts_with(['.', '/', '~']) || text("type")?.is_some_and(|kind| kind != "volume") {
        let from = own_path(field, &source, environment)?;
        it.service.uploads.push(Upload { from, to: absolute(field, target)?, replaces: true });
    } else {
        it.volumes.push(source);
    }
    Ok(())
}

fn deploy(field: &Field<'_>, it: &mut Declared) -> Result<()> {
    for (key, resources) in field.entries()? {
        if key != "resources" {
            return Err(resources.unsupported());
        }
        for (kind, amounts) in resources.entries()? {
            for (key, field) in amounts.entries()? {
                match (kind, key) {
                    ("limits", "cpus") => it.service.limits.millicpus = Some(millicpus(&field)?),
                    ("limits", "memory") => it.service.limits.memory_mb = Some(field.megabytes()?),
                    ("reservations", "cpus" | "memory") => {}
                    (_, "devices") => return Err(field.reaches_the_host()),
                    _ => return Err(field.unsupported()),
                }
            }
        }
    }
    Ok(())
}
