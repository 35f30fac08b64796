//! An agent's exact build: fetched once on the host, and kept as a tree in a store.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use benchproof_objects::{Files, Id, Link, Objects, Source};
use benchproof_rules::Label;
use benchproof_store::{Store, durable};
use sha2::{Digest, Sha256};

use super::file::BuildSource;
use super::npm::is_stable;
use super::{Agent, npm, pypi, read_within, runtime};
use crate::error::Cause;
use crate::machine::{create_private_folder, lock_file};
use crate::{Error, Machine, Result};

const MAX_FILE_BYTES: u64 = 1 << 30;
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(crate) struct Build {
    pub(crate) version: Option<Label>,
    /// Of the tree, or of a script.
    pub(crate) id: Option<Id>,
    pub(crate) files: Files,
}

pub(super) fn obtain(agent: &Agent, source: &BuildSource, architecture: &str) -> Result<Build> {
    let version = version(agent, source)?;
    let failed =
        |source| Error::Fetch { agent: agent.name().clone(), version: version.clone(), source };
    let described = |package: String, without: &[String]| {
        let parts = [package].into_iter().chain(as_of(source, &version)).chain(without.to_vec());
        parts.collect::<Vec<_>>().join(" ")
    };
    let mut origin = match source {
        BuildSource::Npm { npm, without, .. } => described(npm.clone(), without),
        BuildSource::Pypi { pypi, without, .. } => described(format!("pypi {pypi}"), without),
        BuildSource::Download { sha256, .. } => format!("{:?}", sha256.get(architecture)),
        BuildSource::Local { sha256: Some(sha256), .. } => sha256.clone(),
        BuildSource::Local { path, .. } => {
            Id::of(&local(&agent.machine, path).map_err(failed)?).to_string()
        }
    };
    origin.extend(agent.file.runtime.map(|it| format!(" {it:?} {}", runtime::AS_OF)));
    let name = format!("{version}-{architecture}-{}", Id::of(origin.as_bytes()).short());
    let folder = agent.machine.home.join("builds").join(name);
    create_private_folder(&folder)?;
    let lock = lock_file(&folder.join("lock"))?;
    lock.lock().map_err(Error::io("lock", &folder))?;

    let (id, files) = match kept(&folder) {
        Some(kept) => kept,
        None => {
            let mut files =
                fetch(&agent.machine, source, &version, architecture, &folder).map_err(failed)?;
            if let Some(runtime) = agent.file.runtime {
                let runtime = runtime.install(&agent.machine, architecture, &folder);
                files.add_folder("", &runtime.map_err(failed)?)?;
            }
            (keep(&folder, &files)?, files)
        }
    };
    // Writing it on each use also tells `cleanup` that the build is still wanted.
    durable::write(&folder.join("tree"), id.to_string().as_bytes())?;
    Ok(Build { version: Some(version.parse()?), id: Some(id), files })
}

/// `None` if it was never fetched, or is damaged: every read is checked against its id.
fn kept(folder: &Path) -> Option<(Id, Files)> {
    let id = fs::read_to_string(folder.join("tree")).ok()?.parse().ok()?;
    Some((id, Store::open(folder.join("store")).ok()?.files(Link::new(id)).ok()?))
}

fn keep(folder: &Path, files: &Files) -> Result<Id> {
    let (root, mut objects) = (folder.join("store"), Objects::new());
    let tree = objects.put_files(files)?;
    Store::open(&root).or_else(|_| Store::create(&root))?.put(&objects)?;
    Ok(tree.id())
}

fn version(agent: &Agent, source: &BuildSource) -> Result<String> {
    let asked = agent.choice.version.as_ref().filter(|version| *version != "latest");
    let or_latest = |pinned: &Option<String>, latest: &dyn Fn() -> Result<String, Cause>| {
        asked.or(pinned.as_ref()).cloned().map_or_else(latest, Ok).or_else(|source| {
            let confirmed = agent.choice.confirmed_version.clone();
            confirmed.ok_or(Error::NoVersion { agent: agent.name().clone(), source })
        })
    };
    let version = match source {
        BuildSource::Npm { npm, version, .. } => {
            or_latest(version, &|| npm::latest(&agent.machine, npm))?
        }
        BuildSource::Pypi { pypi, version, .. } => {
            or_latest(version, &|| pypi::latest(&agent.machine, pypi))?
        }
        BuildSource::Download { version, .. } | BuildSource::Local { version, .. } => match asked {
            Some(asked) if asked != version => {
                return Err(agent.unsuited(format!("has digests only for {version}, not {asked}")));
            }
            _ => version.clone(),
        },
    };
    let (release, _) = version.split_once('-').unwrap_or((&version, ""));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
    let is_exact = match source {
        // PyPI also has 1.2 and 1.2.post3, and takes neither as a range.
        BuildSource::Pypi { .. } => version.starts_with(|c: char| c.is_ascii_digit()),
        _ => is_stable(release),
    };
    if !is_exact || !version.chars().all(is_plain) {
        return Err(agent.unsuited(format!("needs an exact version like 1.2.3, not {version:?}")));
    }
    Ok(version)
}

fn fetch(
    machine: &Machine,
    source: &BuildSource,
    version: &str,
    architecture: &str,
    scratch: &Path,
) -> Result<Files, Cause> {
    let (bytes, expected) = match source {
        BuildSource::Npm { npm, without, .. } => {
            let files = npm::install(
                machine,
                &format!("{npm}@{version}"),
                as_of(source, version),
                architecture,
                scratch,
            )?;
            let is_in = |path: &str, package| {
                Path::new(path).starts_with(Path::new("node_modules").join(package))
            };
            return Ok(files.filter(|path, _| !without.iter().any(|it| is_in(path.as_str(), it))));
        }
        BuildSource::Pypi { pypi, without, .. } => {
            let (spec, as_of) = (format!("{pypi}=={version}"), as_of(source, version));
            return pypi::install(machine, &spec, as_of, without, architecture, scratch);
        }
        BuildSource::Download { url, sha256, .. } => {
            let ours = |all: &BTreeMap<String, String>| {
                all.get(architecture).cloned().ok_or(format!("it has no build for {architecture}"))
            };
            (download(&ours(url)?)?, Some(ours(sha256)?))
        }
        BuildSource::Local { path, sha256, .. } => (local(machine, path)?, sha256.clone()),
    };
    let found = hex::encode(Sha256::digest(&bytes));
    if let Some(expected) = expected.filter(|it| !found.eq_ignore_ascii_case(it)) {
        return Err(format!("its SHA-256 is {found}, but the agent file says {expected}").into());
    }
    let mut files = Files::new();
    files.add_executable("agent", bytes)?;
    Ok(files)
}

fn local(machine: &Machine, path: &str) -> Result<Vec<u8>, Cause> {
    let path = machine.path(path).ok_or(format!("{path} names a variable that is not set"))?;
    Ok(read_within(&path, MAX_FILE_BYTES)?)
}

/// The end of the day that the file names, if `version` is the one that it pins.
fn as_of(source: &BuildSource, version: &str) -> Option<String> {
    let (BuildSource::Npm { version: pinned, as_of, .. }
    | BuildSource::Pypi { version: pinned, as_of, .. }) = source
    else {
        return None;
    };
    as_of.filter(|_| pinned.as_deref() == Some(version)).map(|day| format!("{day}T23:59:59Z"))
}

fn download(url: &str) -> Result<Vec<u8>, Cause> {
    benchproof_archive::install_tls();
    let client = reqwest::blocking::Client::builder().timeout(DOWNLOAD_TIMEOUT).build()?;
    let mut bytes = Vec::new();
    client.get(url).send()?.error_for_status()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
