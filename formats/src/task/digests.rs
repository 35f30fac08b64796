//! A task's digests as other tools compute them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use benchproof_objects::{Files, RelativePath};
use benchproof_rules::task::{Problem, TaskError, followed, with_lf};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use sha2::{Digest, Sha256};

const HARBOR_FILES: [&str; 4] = ["task.toml", "instruction.md", "README.md", "trajectory.json"];
const HARBOR_FOLDERS: [&str; 4] = ["environment/", "tests/", "solution/", "steps/"];
const HARBOR_DEFAULT_IGNORES: &[u8] = b"__pycache__/\n*.pyc\n.DS_Store\n*.swp\n*.swo\n*~";

/// SHA-256 of a folder's Nix archive, as `nix-store --dump` writes it.
pub fn nar_digest(folder: &Path) -> Result<String, TaskError> {
    let digest = || {
        let mut archive =
            nix_nar::Encoder::new(folder.canonicalize()?).map_err(std::io::Error::other)?;
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
        loop {
            match archive.read(&mut buffer)? {
                0 => return Ok(hex::encode(hasher.finalize())),
                length => hasher.update(&buffer[..length]),
            }
        }
    };
    digest().map_err(|source| TaskError::at(folder, Problem::Archive(source)))
}

pub(super) fn harbor(files: &Files) -> String {
    let ignored = rules(files.file(".gitignore").map_or(HARBOR_DEFAULT_IGNORES, |file| file));
    let local: BTreeMap<&str, Gitignore> = files
        .regular_files()
        .filter_map(|(path, file)| Some((path.as_str().strip_suffix("/.harborignore")?, file)))
        .filter(|(folder, _)| benchproof_rules::task::secret_part(&format!("{folder}/")).is_some())
        .map(|(folder, file)| (folder, rules(file)))
        .collect();
    let is_left_out = |path: &RelativePath| {
        let nearest_first = path.as_str().rmatch_indices('/').filter_map(|(slash, _)| {
            let (folder, below) = path.as_str().split_at(slash);
            Some(local.get(folder)?.matched_path_or_any_parents(&below[1..], false))
        });
        path.file_name() == ".harborignore"
            || ignored.matched_path_or_any_parents(path.as_str(), false).is_ignore()
            || { nearest_first }.find(|found| !found.is_none()).is_some_and(|it| it.is_ignore())
    };
    let mut hasher = Sha256::new();
    for (path, bytes) in followed(files) {
        let is_packed = HARBOR_FILES.contains(&path.as_str())
            || HARBOR_FOLDERS.iter().any(|folder| path.as_str().starts_with(folder));
        if is_packed && !is_left_out(path) {
            hasher.update(format!("{path}\0{}\n", hex::encode(Sha256::digest(bytes))));
        }
    }
    hex::encode(hasher.finalize())
}

/// As in git, a line that is not a valid pattern matches nothing.
fn rules(file: &[u8]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(file).lines() {
        builder.add_line(None, line).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

pub(super) fn dradar(files: &Files) -> String {
    let all = || followed(files).map(|(path, bytes)| (path.as_str(), bytes));
    let top = all().filter(|(path, _)| matches!(*path, "instruction.md" | "task.toml"));
    let environment =
        all().filter_map(|(path, bytes)| Some((path.strip_prefix("environment/")?, bytes)));
    let mut hasher = Sha256::new();
    for (name, bytes) in top.chain(environment) {
        hasher.update(name);
        hasher.update(with_lf(bytes));
    }
    hex::encode(hasher.finalize())
}
