//! What decides whether two runs faced the same task.

use std::borrow::Cow;
use std::collections::BTreeMap;

use benchproof_objects::{Entry, Files, Id};

use super::settings::Settings;
use super::{CONFIG_FILE, variables};
use crate::records::{FileDigest, Statement};

/// Text, which is anything without a NUL byte, with each CRLF as LF.
pub fn with_lf(bytes: &[u8]) -> Cow<'_, [u8]> {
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
    for (key, value) in &settings.stated {
        set(key.clone(), Some(value));
    }
    Statement { files: files.collect(), limits: agent.limits, settings: variables(&named) }
}
