//! How two versions of a task differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use benchproof_objects::{Files, Id};
use benchproof_rules::records::Statement;
use benchproof_rules::task::{CONFIG_FILE, followed, with_lf};

/// One way in which a task differs from the version that is known.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Drift {
    pub file: String,
    /// For task.toml: which setting.
    pub setting: Option<String>,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.escape_debug())?;
        if let Some(setting) = &self.setting {
            write!(f, " ({})", setting.escape_debug())?;
        }
        write!(f, " was {}", self.change)
    }
}

/// How `found` differs from `known`, by file, and within task.toml by setting.
pub fn drift(known: &Statement, found: &Statement) -> Vec<Drift> {
    let files = |statement: &Statement| {
        let files = statement.files.iter();
        files.map(|file| (file.path.to_string(), (file.digest, file.symlink))).collect()
    };
    let mut drift = changes(&files(known), &files(found));
    let in_config = changes(&all_settings(known), &all_settings(found)).into_iter();
    drift.extend(in_config.map(|Drift { file: setting, change, .. }| Drift {
        file: CONFIG_FILE.to_owned(),
        setting: Some(setting),
        change,
    }));
    drift
}

/// How two copies of one of a task's folders differ, with line ends and modes left aside.
pub fn folder_drift(folder: &str, known: &Files, found: &Files) -> Vec<Drift> {
    let digests = |files: &Files| {
        let digest = |(path, bytes)| (format!("{folder}/{path}"), Id::of(&with_lf(bytes)));
        followed(files).map(digest).collect()
    };
    changes(&digests(known), &digests(found))
}

fn all_settings(statement: &Statement) -> BTreeMap<String, String> {
    let limits = [
        ("environment.cpus", statement.limits.millicpus),
        ("environment.memory_mb", statement.limits.memory_mb),
        ("environment.storage_mb", statement.limits.storage_mb),
        ("agent.timeout_sec", statement.limits.timeout_ms),
    ];
    let limits = limits.into_iter().filter_map(|(key, n)| Some((key.into(), n?.to_string())));
    statement.settings.iter().map(|it| (it.name.clone(), it.value.clone())).chain(limits).collect()
}

fn changes<T: PartialEq>(known: &BTreeMap<String, T>, found: &BTreeMap<String, T>) -> Vec<Drift> {
    let names: BTreeSet<&String> = known.keys().chain(found.keys()).collect();
    let changed = names.into_iter().filter_map(|name| {
        let change = match (known.get(name), found.get(name)) {
            (None, _) => "added",
            (_, None) => "removed",
            (known, found) if known != found => "changed",
            _ => return None,
        };
        Some(Drift { file: name.clone(), setting: None, change })
    });
    changed.collect()
}
