//! Packages from npm, which checks each against its integrity hash. No package's scripts are run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;
use serde_json::Value;

use super::tool::NPM;
use crate::Machine;
use crate::error::Cause;

/// Peers have peers of their own.
const MAX_ROUNDS: usize = 10;

pub(super) fn is_stable(version: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    version.split('.').count() == 3 && version.split('.').all(is_number)
}

pub(super) fn latest(machine: &Machine, package: &str) -> Result<String, Cause> {
    let spec = format!("{package}@latest");
    let patience = ["--fetch-retries=0", "--fetch-timeout=20000"];
    let output = NPM.run(
        machine,
        Path::new("."),
        &[&patience[..], &["view", "--", &spec, "version"]].concat(),
    )?;
    let version = output.trim().trim_matches('"');
    if !is_stable(version) {
        return Err(format!("npm's latest is {version:?}, which is not a stable version").into());
    }
    Ok(version.to_owned())
}

/// With `as_of`, it takes no package that was published later.
pub(super) fn install(
    machine: &Machine,
    spec: &str,
    as_of: Option<String>,
    architecture: &str,
    scratch: &Path,
) -> Result<Files, Cause> {
    let prefix = tempfile::tempdir_in(scratch)?;
    // This makes it a project. `--prefix` would too, but also hides the machine's own npmrc.
    fs::write(prefix.path().join("package.json"), "{}")?;
    let cpu = format!("--cpu={}", architecture.replace("amd64", "x64"));
    let platform = ["--os=linux", "--libc=glibc", &cpu, "--include=optional"];
    let inert = ["--ignore-scripts", "--no-bin-links", "--no-save", "--no-audit", "--no-fund"];
    // npm's own search for peers that all agree can go on without end, so they are added here.
    let install = ["install", "--global=false", "--install-strategy=hoisted", "--legacy-peer-deps"];
    let before = as_of.map(|time| format!("--before={time}"));
    let before = Vec::from_iter(before.as_deref());
    let mut specs = vec![spec.to_owned()];
    for _ in 0..MAX_ROUNDS {
        let named = Vec::from_iter(specs.iter().map(String::as_str));
        let arguments = [&install[..], &platform, &inert, &before, &["--"], &named].concat();
        NPM.run(machine, prefix.path(), &arguments)?;
        let installed = Files::read_folder(prefix.path(), FilesLimit::default())?;
        // npm's own bookkeeping names the registry, which would give each volunteer another id.
        let files = installed.filter(|path, _| {
            path.as_str().starts_with("node_modules/") && path.file_name() != ".package-lock.json"
        });
        let peers = missing_peers(&files);
        if peers.is_empty() {
            check_platform_package(&files, spec, architecture)?;
            return Ok(files);
        }
        specs.extend(peers.into_iter().map(|(name, range)| format!("{name}@{range}")));
    }
    Err(format!("its packages still lack peers after {MAX_ROUNDS} rounds").into())
}

/// Each with the range of versions that one of the installed packages asks for.
fn missing_peers(files: &Files) -> BTreeMap<String, String> {
    let mut missing = BTreeMap::new();
    for (path, bytes) in
        files.regular_files().filter(|(path, _)| path.file_name() == "package.json")
    {
        let Ok(manifest) = serde_json::from_slice::<Value>(bytes) else { continue };
        // Packages hold other manifests too, as of their examples.
        let own =
            format!("node_modules/{}/package.json", manifest["name"].as_str().unwrap_or_default());
        let peers =
            manifest["peerDependencies"].as_object().filter(|_| path.as_str().ends_with(&own));
        for (name, range) in peers.into_iter().flatten() {
            let is_optional = manifest["peerDependenciesMeta"][name]["optional"] == true;
            if !is_optional && files.get(&format!("node_modules/{name}")).is_none() {
                missing.insert(name.clone(), range.as_str().unwrap_or("*").to_owned());
            }
        }
    }
    missing
}

/// npm skips an optional package that fails to arrive or fails its integrity check, and exits 0.
/// Agents ship their program in one, so a build without it must not be kept.
fn check_platform_package(files: &Files, spec: &str, architecture: &str) -> Result<(), Cause> {
    let package = spec.rsplit_once('@').map_or(spec, |(package, _)| package);
    let manifest = files.file(&format!("node_modules/{package}/package.json"));
    let manifest: Value = serde_json::from_slice(manifest.ok_or("npm installed nothing")?)?;
    let platform = format!("-linux-{}", architecture.replace("amd64", "x64"));
    let mut optional =
        manifest["optionalDependencies"].as_object().into_iter().flat_map(|all| all.keys());
    let is_missing = |name: &&String| {
        name.ends_with(&platform) && files.get(&format!("node_modules/{name}")).is_none()
    };
    match optional.find(is_missing) {
        Some(wanted) => {
            Err(format!("{wanted} did not arrive, or failed its integrity check").into())
        }
        None => Ok(()),
    }
}
