//! What decides whether two runs faced the same task, and how two such statements differ.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use benchproof_store::{Entry, Files, Id};

use super::settings::Settings;
use super::{CONFIG_FILE, variables};
use crate::records::{FileDigest, Statement};

/// Text, which is anything without a NUL byte, with each CRLF as LF.
pub(super) fn with_lf(bytes: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(0, bytes).is_some() || memchr::memchr(b'\r', bytes).is_none() {
        return Cow::Borrowed(bytes);
    }
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    let lines =
        lines.map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |text| [text, b"\n"]));
    Cow::Owned(lines.flatten().flatten().copied().collect())
}

pub(super) fn statement(agent_files: &Files, settings: &Settings) -> Statement {
    let files = agent_files.iter().filter(|(path, _)| path.as_str() != CONFIG_FILE);
    let files = files.filter_map(|(path, entry)| {
        let (digest, symlink) = match entry {
            Entry::File { bytes, .. } => (Id::of(&with_lf(bytes)), false),
            Entry::Symlink { target } => (Id::of(target.as_bytes()), true),
            Entry::Folder => return None,
        };
        Some(FileDigest { path: path.clone(), digest, symlink })
    });

    let agent = &settings.agent;
    let mut named = BTreeMap::new();
    let mut set = |name: String, value: Option<&str>| {
        named.extend(value.map(|value| (name, value.to_owned())));
    };
    set("environment.docker_image".into(), agent.image.as_deref());
    set("environment.workdir".into(), agent.workdir.as_deref());
    set("agent.user".into(), agent.user.as_deref());
    for (name, value) in &agent.env {
        set(format!("environment.env.{name}"), Some(value));
    }
    for (index, path) in settings.artifacts.keys().enumerate() {
        set(format!("artifacts.{index}"), Some(path.as_str()));
    }
    for (index, hook) in settings.hooks.iter().enumerate() {
        let key = |name| format!("verifier.collect.{index}.{name}");
        set(key("command"), Some(&hook.script));
        set(key("timeout_ms"), Some(&hook.timeout.as_millis().to_string()));
        set(key("user"), hook.user.as_deref());
    }
    for setting in &settings.unsupported_for_agent {
        set(setting.key.clone(), Some(&setting.value));
    }
    Statement { files: files.collect(), limits: agent.limits, settings: variables(&named) }
}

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
        super::links::followed(files).map(digest).collect()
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
