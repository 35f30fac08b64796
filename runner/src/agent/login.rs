//! The volunteer's existing login: lent to the agent, and kept in step when either side refreshes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use benchproof_formats::lenient::parse_json;
use benchproof_formats::scrub::Scrubber;
use benchproof_objects::Files;
use benchproof_sandbox::Session;
use benchproof_store::durable;
use serde_json::Value;

use super::file::LoginSource;
use super::{AGENT_HOME, Agent, read_within};
use crate::machine::{create_private_folder, lock_file};
use crate::{Error, Result};

const MAX_FILE_BYTES: u64 = 256 << 10;
/// Shorter strings in a login file are settings, such as a plan's name.
const MIN_SECRET_BYTES: usize = 16;

/// It has no `Debug`, so that it cannot be printed by mistake.
#[derive(Default)]
pub(crate) struct Login {
    /// Which variable or file it came from.
    pub(crate) found_in: Option<String>,
    pub(crate) env: BTreeMap<String, String>,
    file: Option<LoginFile>,
    /// Every value that the sandbox has held during this run.
    secrets: BTreeSet<String>,
}

struct LoginFile {
    on_host: PathBuf,
    /// From the sandbox's root.
    in_sandbox: String,
    /// Held while the host's file is compared and replaced, by every run on this machine.
    lock: PathBuf,
    only: Option<String>,
    refreshed: Vec<String>,
    /// What both sides held when they were last in step.
    agreed: Value,
    /// Only the login from before the run is backed up: the agent wrote any later one.
    has_backup: bool,
}

impl Login {
    pub(crate) fn find(agent: &Agent) -> Result<Self> {
        let (machine, mut login, mut wanted) = (&agent.machine, Self::default(), Vec::new());
        for source in &agent.file.login {
            match source {
                LoginSource::Variable { variable, to } => {
                    wanted.push(format!("${variable}"));
                    let Some(value) = machine.variable(variable) else { continue };
                    login.env.insert(to.as_ref().unwrap_or(variable).clone(), value.to_owned());
                    login.secrets.insert(value.to_owned());
                    return Ok(Self { found_in: wanted.pop(), ..login });
                }
                LoginSource::File { file, to, only, refreshed } => {
                    wanted.extend(file.last().cloned());
                    let mut paths = file.iter().filter_map(|path| machine.path(path));
                    let Some(path) = paths.find(|path| path.is_file()) else { continue };
                    let agreed = part(&read_json(&path)?, only.as_deref());
                    if only.as_ref().is_some_and(|member| agreed[member].is_null()) {
                        continue;
                    }
                    add_secrets(&agreed, &mut login.secrets);
                    login.found_in = Some(path.display().to_string());
                    login.file = Some(LoginFile {
                        on_host: path.canonicalize().map_err(Error::input(&path))?,
                        in_sandbox: format!("{AGENT_HOME}/{to}"),
                        lock: machine.home.join("login.lock"),
                        only: only.clone(),
                        refreshed: refreshed.clone(),
                        agreed,
                        has_backup: false,
                    });
                    create_private_folder(&machine.home)?;
                    return Ok(login);
                }
            }
        }
        let (name, advice) = (agent.name().clone(), agent.file.login_advice.clone());
        if wanted.is_empty() {
            Ok(login)
        } else {
            Err(Error::NoLogin { agent: name, wanted, advice })
        }
    }

    /// From the sandbox's root.
    pub(crate) fn files(&self) -> Result<Files> {
        let mut files = Files::new();
        if let Some(file) = &self.file {
            files.add_file(&file.in_sandbox, file.agreed.to_string())?;
        }
        Ok(files)
    }

    pub(crate) fn scrubber(&self) -> Scrubber {
        Scrubber::with_credentials(self.secrets.iter().map(String::as_str))
    }

    /// A refresh token often works only once, so a refresh in the sandbox goes to the host, and
    /// one on the host, by the user or another run, goes to the sandbox.
    pub(crate) fn keep_in_step(&mut self, session: &Session) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let inside = session.read_file(&format!("/{}", file.in_sandbox), MAX_FILE_BYTES)?;
        // A file that does not parse is most likely being written.
        let inside = inside.and_then(|bytes| parse_json(&bytes).ok());
        let mut merged = file.agreed.clone();
        let is_same_account =
            inside.is_some_and(|it| take_refresh(&mut merged, &it, &file.refreshed));
        add_secrets(&merged, &mut self.secrets);

        let lock = lock_file(&file.lock)?;
        lock.lock().map_err(Error::io("lock", &file.lock))?;
        let mut whole = read_json(&file.on_host)?;
        let on_host = part(&whole, file.only.as_deref());
        if on_host != file.agreed {
            add_secrets(&on_host, &mut self.secrets);
            file.agreed = on_host;
            session.copy_in("/", &self.files()?)?;
        } else if is_same_account && merged != file.agreed {
            if !file.has_backup {
                write_private(&file.on_host.with_added_extension("before-benchproof"), &whole)?;
                file.has_backup = true;
            }
            take_refresh(&mut whole, &merged, &file.refreshed);
            write_private(&file.on_host, &whole)?;
            file.agreed = merged;
        }
        Ok(())
    }
}

fn read_json(path: &Path) -> Result<Value> {
    parse_json(&read_within(path, MAX_FILE_BYTES)?).map_err(Error::input(path))
}

fn part(whole: &Value, only: Option<&str>) -> Value {
    only.map_or_else(|| whole.clone(), |member| Value::from_iter([(member, whole[member].clone())]))
}

fn add_secrets(value: &Value, secrets: &mut BTreeSet<String>) {
    match value {
        Value::Object(members) => members.values().for_each(|it| add_secrets(it, secrets)),
        Value::String(text) if text.contains("://") || text.parse::<jiff::Timestamp>().is_ok() => {}
        Value::String(text) if text.len() >= MIN_SECRET_BYTES => drop(secrets.insert(text.clone())),
        _ => {}
    }
}

/// The agent, and so the model, wrote `new`. Only the members named in `refreshed` are taken
/// from it, and only where `old` has one of that type. False if it names another account.
fn take_refresh(old: &mut Value, new: &Value, refreshed: &[String]) -> bool {
    let mut is_same_account = true;
    for (name, kept) in old.as_object_mut().into_iter().flatten() {
        let offered = &new[name];
        let is_usable = kept.is_number() && offered.is_number()
            || kept.is_string() && offered.as_str().is_some_and(|text| !text.is_empty());
        if kept.is_object() {
            is_same_account &= take_refresh(kept, offered, refreshed);
        } else if refreshed.contains(name) && is_usable {
            *kept = offered.clone();
        } else if name.ends_with("_id") && !offered.is_null() && kept != offered {
            is_same_account = false;
        }
    }
    is_same_account
}

/// Replaces `path` whole or not at all, with a file that only its owner can read.
fn write_private(path: &Path, content: &Value) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut staged = tempfile::NamedTempFile::new_in(folder).map_err(Error::io("write", path))?;
    writeln!(staged, "{content:#}").map_err(Error::io("write", path))?;
    durable::commit(staged, path)?;
    Ok(durable::sync_folder(folder)?)
}
