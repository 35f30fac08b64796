//! An agent's exact build: fetched once on the host, and kept as a tree in a store.
//!
//! npm packages come through the user's own npm, so its registry, proxy and login settings apply.
//! npm checks each package against the registry's integrity hash. No package's scripts are run.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use benchproof_objects::{Files, FilesLimit, Id, Link, Objects, Source};
use benchproof_rules::Label;
use benchproof_store::{FilesIo, Store, durable};
use sha2::{Digest, Sha256};

use super::file::BuildSource;
use super::{Agent, read_within};
use crate::error::{Cause, last_words};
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
    let origin = match source {
        BuildSource::Npm { npm, .. } => npm.clone(),
        BuildSource::Download { sha256, .. } => format!("{:?}", sha256.get(architecture)),
        BuildSource::Local { sha256, .. } => sha256.clone(),
    };
    let name = format!("{version}-{architecture}-{}", Id::of(origin.as_bytes()).short());
    let folder = agent.machine.home.join("builds").join(name);
    create_private_folder(&folder)?;
    let lock = lock_file(&folder.join("lock"))?;
    lock.lock().map_err(Error::io("lock", &folder))?;

    let (id, files) = match kept(&folder) {
        Some(kept) => kept,
        None => {
            let files = fetch(&agent.machine, source, &version, architecture, &folder).map_err(
                |source| Error::Fetch {
                    agent: agent.name().clone(),
                    version: version.clone(),
                    source,
                },
            )?;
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
    let version = match source {
        BuildSource::Npm { npm, version } => match asked.or(version.as_ref()) {
            Some(pinned) => pinned.clone(),
            None => latest(&agent.machine, npm).or_else(|source| {
                let confirmed = agent.choice.confirmed_version.clone();
                confirmed.ok_or(Error::NoVersion { agent: agent.name().clone(), source })
            })?,
        },
        BuildSource::Download { version, .. } | BuildSource::Local { version, .. } => match asked {
            Some(asked) if asked != version => {
                return Err(agent.unsuited(format!("has digests only for {version}, not {asked}")));
            }
            _ => version.clone(),
        },
    };
    let (release, suffix) = version.split_once('-').unwrap_or((&version, ""));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-".contains(c);
    if !is_stable(release) || !suffix.chars().all(is_plain) {
        return Err(agent.unsuited(format!("needs an exact version like 1.2.3, not {version:?}")));
    }
    Ok(version)
}

fn is_stable(version: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    version.split('.').count() == 3 && version.split('.').all(is_number)
}

fn latest(machine: &Machine, package: &str) -> Result<String, Cause> {
    let spec = format!("{package}@latest");
    let patience = ["--fetch-retries=0", "--fetch-timeout=20000"];
    let output =
        npm(machine, Path::new("."), &[&patience[..], &["view", "--", &spec, "version"]].concat())?;
    let version = output.trim().trim_matches('"');
    if !is_stable(version) {
        return Err(format!("npm's latest is {version:?}, which is not a stable version").into());
    }
    Ok(version.to_owned())
}

fn npm(machine: &Machine, folder: &Path, arguments: &[&str]) -> Result<String, Cause> {
    let output = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
        .args(arguments)
        .current_dir(folder)
        .env_clear()
        .envs(&machine.variables)
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot start npm, which comes with Node.js: {error}"))?;
    if !output.status.success() {
        return Err(format!("npm failed: {}", last_words(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn fetch(
    machine: &Machine,
    source: &BuildSource,
    version: &str,
    architecture: &str,
    scratch: &Path,
) -> Result<Files, Cause> {
    let (bytes, expected) = match source {
        BuildSource::Npm { npm, .. } => {
            return install(machine, &format!("{npm}@{version}"), architecture, scratch);
        }
        BuildSource::Download { url, sha256, .. } => {
            let ours = |all: &BTreeMap<String, String>| {
                all.get(architecture).cloned().ok_or(format!("it has no build for {architecture}"))
            };
            (download(&ours(url)?)?, ours(sha256)?)
        }
        BuildSource::Local { path, sha256, .. } => {
            let path =
                machine.path(path).ok_or(format!("{path} names a variable that is not set"))?;
            (read_within(&path, MAX_FILE_BYTES)?, sha256.clone())
        }
    };
    let found = hex::encode(Sha256::digest(&bytes));
    if !found.eq_ignore_ascii_case(&expected) {
        return Err(format!("its SHA-256 is {found}, but the agent file says {expected}").into());
    }
    let mut files = Files::new();
    files.add_executable("agent", bytes)?;
    Ok(files)
}

fn install(
    machine: &Machine,
    spec: &str,
    architecture: &str,
    scratch: &Path,
) -> Result<Files, Cause> {
    let prefix = tempfile::tempdir_in(scratch)?;
    // This makes it a project. `--prefix` would too, but also hides the machine's own npmrc.
    fs::write(prefix.path().join("package.json"), "{}")?;
    let cpu = format!("--cpu={}", architecture.replace("amd64", "x64"));
    let platform = ["--os=linux", "--libc=glibc", &cpu, "--include=optional"];
    let inert = ["--ignore-scripts", "--no-bin-links", "--no-save", "--no-audit", "--no-fund"];
    let install = ["install", "--global=false", "--install-strategy=hoisted"];
    npm(machine, prefix.path(), &[&install[..], &platform, &inert, &["--", spec]].concat())?;
    let installed = Files::read_folder(prefix.path(), FilesLimit::default())?;
    // npm's own bookkeeping names the registry, which would give each volunteer another id.
    let files = installed.filter(|path, _| {
        path.as_str().starts_with("node_modules/") && path.file_name() != ".package-lock.json"
    });
    check_platform_package(&files, spec, architecture)?;
    Ok(files)
}

/// npm skips an optional package that fails to arrive or fails its integrity check, and exits 0.
/// Agents ship their program in one, so a build without it must not be kept.
fn check_platform_package(files: &Files, spec: &str, architecture: &str) -> Result<(), Cause> {
    let package = spec.rsplit_once('@').map_or(spec, |(package, _)| package);
    let manifest = files.file(&format!("node_modules/{package}/package.json"));
    let manifest: serde_json::Value =
        serde_json::from_slice(manifest.ok_or("npm installed nothing")?)?;
    let wanted = format!("{package}-linux-{}", architecture.replace("amd64", "x64"));
    let is_missing = files.get(&format!("node_modules/{wanted}")).is_none();
    if manifest["optionalDependencies"].get(&wanted).is_some() && is_missing {
        return Err(format!("{wanted} did not arrive, or failed its integrity check").into());
    }
    Ok(())
}

fn download(url: &str) -> Result<Vec<u8>, Cause> {
    benchproof_archive::install_tls();
    let client = reqwest::blocking::Client::builder().timeout(DOWNLOAD_TIMEOUT).build()?;
    let mut bytes = Vec::new();
    client.get(url).send()?.error_for_status()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
