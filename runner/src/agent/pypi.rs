//! Packages from PyPI, through uv. Only wheels are taken, so no package's code runs on the host.

use std::fs;
use std::path::Path;

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;

use super::runtime::{PYTHON_VERSION, SITE_PACKAGES};
use super::tool::UV;
use crate::Machine;
use crate::error::Cause;

const FOR_THE_SANDBOX: [&str; 4] =
    ["--quiet", "--only-binary=:all:", "--python-version", PYTHON_VERSION];

pub(super) fn latest(machine: &Machine, package: &str) -> Result<String, Cause> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("wanted"), package)?;
    let alone = ["pip", "compile", "wanted", "--no-deps", "--no-header", "--no-annotate"];
    let pinned = UV.run(machine, folder.path(), &[&alone[..], &FOR_THE_SANDBOX].concat())?;
    let (_, version) = pinned.trim().split_once("==").ok_or("uv named no version")?;
    Ok(version.to_owned())
}

/// Leaves out the packages in `without`, and all that only they need.
pub(super) fn install(
    machine: &Machine,
    spec: &str,
    as_of: Option<String>,
    without: &[String],
    architecture: &str,
    scratch: &Path,
) -> Result<Files, Cause> {
    let folder = tempfile::tempdir_in(scratch)?;
    fs::write(folder.path().join("without"), without.join("\n"))?;
    let processor = architecture.replace("amd64", "x86_64").replace("arm64", "aarch64");
    let platform = format!("--python-platform={processor}-manylinux_2_28");
    let install = ["pip", "install", "--target=site", "--excludes=without", &platform];
    let before = as_of.map(|time| format!("--exclude-newer={time}"));
    let before = Vec::from_iter(before.as_deref());
    let arguments = [&install[..], &FOR_THE_SANDBOX, &before, &["--", spec]].concat();
    UV.run(machine, folder.path(), &arguments)?;

    // Scripts name the host's Python, and RECORD their digests: each volunteer would get another id.
    let installed = Files::read_folder(&folder.path().join("site"), FilesLimit::default())?;
    let portable = installed.filter(|path, _| {
        let path = path.as_str();
        !["bin", ".lock"].iter().any(|it| Path::new(path).starts_with(it))
            && !path.ends_with(".dist-info/RECORD")
    });
    let mut files = Files::new();
    files.add_folder(SITE_PACKAGES, &portable)?;
    Ok(files)
}
