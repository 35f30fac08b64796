//! The interpreter that an agent brings along, so that the task's image needs none.
//!
//! It is conda-forge's, which works from any folder and needs only glibc.

use std::path::Path;

use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;
use serde::Deserialize;

use super::PROGRAM;
use super::tool::UV;
use crate::Machine;
use crate::error::Cause;

pub(super) const PYTHON_VERSION: &str = "3.12";
/// In a build.
const FOLDER: &str = "runtime";
pub(super) const SITE_PACKAGES: &str = "runtime/lib/python3.12/site-packages";
/// No later package is taken, so every volunteer gets the same files.
pub(super) const AS_OF: &str = "2026-12-31T23:59:59+00:00";
const INSTALLER: &str = "--with=py-rattler==0.30.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Runtime {
    Python,
    Node,
}

impl Runtime {
    pub(super) fn install(
        self,
        machine: &Machine,
        architecture: &str,
        scratch: &Path,
    ) -> Result<Files, Cause> {
        let python = format!("python={PYTHON_VERSION}");
        let (program, packages): (_, &[&str]) = match self {
            // Wheels count on the system for the C++ library.
            Self::Python => ("bin/python3", &[&python, "libstdcxx"]),
            Self::Node => ("bin/node", &["nodejs=22"]),
        };
        let folder = tempfile::tempdir_in(scratch)?;
        let platform = architecture.replace("amd64", "64").replace("arm64", "aarch64");
        let (platform, prefix) = (format!("linux-{platform}"), format!("/{PROGRAM}/{FOLDER}"));
        let run = ["run", "--quiet", "--isolated", "--no-project", INSTALLER, "python", "-c"];
        let script = [include_str!("runtime.py"), FOLDER, &prefix, &platform, AS_OF];
        UV.run(machine, folder.path(), &[&run[..], &script, packages].concat())?;

        let installed = Files::read_folder(&folder.path().join(FOLDER), FilesLimit::default())?;
        let mut files = Files::new();
        let needed = installed.filter(|path, _| is_needed(path.as_str(), program));
        files.add_folder(FOLDER, &needed)?;
        Ok(files)
    }
}

/// The rest is for building and for other programs, or says when and where it was installed.
fn is_needed(path: &str, program: &str) -> bool {
    let is_unused = ["/__pycache__", "lib/libpython", "lib/node_modules", "lib/tcl", "lib/tk"];
    path.starts_with(program)
        || ["bin", "lib"].contains(&path)
        || path.starts_with("lib/") && !is_unused.iter().any(|part| path.contains(part))
}
