//! The pixel gate.

mod pictures;
mod samples;
mod scan;
mod settings;
mod trace;

use std::path::{Path, PathBuf};

use benchproof_grader::gate::{Settings, SettingsError};
use benchproof_objects::Files;
use benchproof_rules::gate::{Finding, Rule};

fn samples_path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tasks/pixel-samples").join(relative)
}

fn asset(name: &str) -> Vec<u8> {
    std::fs::read(samples_path("task/environment/assets").join(name)).unwrap()
}

fn files(entries: &[(&str, &[u8])]) -> Files {
    let mut files = Files::new();
    for (path, bytes) in entries {
        files.add_file(path, bytes.to_vec()).unwrap();
    }
    files
}

/// The settings of a task of 128 by 128 pixels, with `hills.png` among its tests.
fn settings(rest: &str) -> Result<Settings, SettingsError> {
    let text = format!("size = \"128x128\"\n{rest}");
    let tests = files(&[("gate.toml", text.as_bytes()), ("hills.png", &asset("hills.png"))]);
    Settings::of_tests(&tests).map(Option::unwrap)
}

/// Sorted, and each once.
fn rules(findings: &[Finding]) -> Vec<Rule> {
    let rules: std::collections::BTreeSet<_> = findings.iter().map(|found| found.rule).collect();
    rules.into_iter().collect()
}
