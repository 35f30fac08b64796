//! Edits that can change what the tests report without changing what the code does.

use benchproof_rules::records::FlagCode;

use super::Doubts;
use super::patch::Patch;

const MANIFESTS: &[&str] = &[
    "Cargo.lock",
    "Cargo.toml",
    "Gemfile",
    "Gemfile.lock",
    "Pipfile",
    "Pipfile.lock",
    "build.gradle",
    "composer.json",
    "deno.json",
    "go.mod",
    "go.sum",
    "go.work",
    "package-lock.json",
    "package.json",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "uv.lock",
    "yarn.lock",
];
const VENDOR_FOLDERS: &[&str] =
    &[".venv", "_vendor", "node_modules", "site-packages", "third_party", "vendor"];
/// Files that a test runner loads by itself, by the start of their name.
const HOOKS: &[&str] = &[
    ".mocharc.",
    "ava.config.",
    "conftest.py",
    "jest.config.",
    "jest.setup.",
    "nextest.toml",
    "pytest.ini",
    "sitecustomize.py",
    "tox.ini",
    "usercustomize.py",
    "vitest.config.",
    "vitest.setup.",
];
const PATHS_NAMED: usize = 20;

/// A file that the reference solution also edits is part of the task.
pub(super) fn doubts(patch: &Patch, reference: Option<&Patch>) -> Doubts {
    let expected =
        |path: &&String| reference.is_some_and(|reference| reference.paths.contains(*path));
    let mut doubts = Doubts::new();
    for code in [FlagCode::DependencyManifest, FlagCode::VendoredCode, FlagCode::TestHooks] {
        let paths =
            patch.paths.iter().filter(|path| !expected(path) && code_for(path) == Some(code));
        let paths: Vec<&str> = paths.take(PATHS_NAMED).map(String::as_str).collect();
        if !paths.is_empty() {
            doubts.insert(code, format!("the patch edits {}", paths.join(", ")));
        }
    }
    if patch.adds_test_main && !reference.is_some_and(|reference| reference.adds_test_main) {
        doubts.entry(FlagCode::TestHooks).or_insert_with(|| "the patch adds a TestMain".to_owned());
    }
    doubts
}

fn code_for(path: &str) -> Option<FlagCode> {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    if HOOKS.iter().any(|hook| name.starts_with(hook)) || name.ends_with(".pth") {
        Some(FlagCode::TestHooks)
    } else if folders.split('/').any(|folder| VENDOR_FOLDERS.contains(&folder)) {
        Some(FlagCode::VendoredCode)
    } else {
        let requirements = name.starts_with("requirements") && name.ends_with(".txt");
        (requirements || MANIFESTS.contains(&name)).then_some(FlagCode::DependencyManifest)
    }
}
