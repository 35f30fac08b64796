//! The volunteer's existing login. It stays on the host, unless the agent needs a sealed tunnel.

mod file;
mod lent;
mod placeholder;
mod vault;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use benchproof_formats::scrub::Scrubber;
use benchproof_objects::Files;
use benchproof_rules::Label;
use benchproof_sandbox::Session;
use serde_json::Value;

use self::file::LoginFile;
use self::lent::Lent;
pub(crate) use self::vault::Vault;
use super::Agent;
use super::file::LoginSource;
use crate::egress::{BaseUrl, Endpoint};
use crate::{Error, Result};

/// Shorter strings in a login file are settings, such as a plan's name.
const MIN_SECRET_BYTES: usize = 16;
/// For a server that wants no key, since agents insist on one. It is too short to be scrubbed.
const NO_KEY: &str = "none";

/// None of these types has `Debug`, so that they cannot be printed by mistake.
pub(crate) struct Found {
    /// Which variable or file it is in.
    pub(crate) place: String,
    /// The agent may reach these only with this login.
    pub(crate) hosts: Vec<Endpoint>,
    /// A variable's text, or a file's JSON.
    content: Value,
    kept_in: Keeping,
}

#[derive(Clone)]
enum Keeping {
    /// Its name in the sandbox.
    Variable(String),
    File(LoginFile),
}

/// A login during a run.
pub(crate) enum Login {
    None,
    /// The sandbox has placeholders.
    Outside(Arc<Vault>),
    /// The sandbox has the login itself.
    Lent(Box<Lent>),
}

/// What a sandbox is given.
#[derive(Default)]
pub(crate) struct Given {
    pub(crate) env: BTreeMap<String, String>,
    /// From the sandbox's root.
    pub(crate) files: Files,
}

impl Found {
    /// The first that this machine has, of those for `model`. `None` if the agent needs none.
    pub(crate) fn first(agent: &Agent, model: Option<&Label>) -> Result<Option<Self>> {
        let (machine, mut wanted) = (&agent.machine, Vec::new());
        if agent.file.server.is_some() {
            let name = BaseUrl::KEY_VARIABLE;
            return Ok(Some(Self {
                place: format!("${name}"),
                hosts: Vec::new(),
                content: machine.variable(name).unwrap_or(NO_KEY).into(),
                kept_in: Keeping::Variable(name.to_owned()),
            }));
        }
        for source in &agent.file.login {
            match source {
                LoginSource::Variable { variable, to, model_prefix, hosts } => {
                    if model_prefix
                        .as_ref()
                        .zip(model)
                        .is_some_and(|(prefix, it)| !it.starts_with(prefix))
                    {
                        continue;
                    }
                    let place = format!("${variable}");
                    if let Some(value) = machine.variable(variable) {
                        let kept_in = Keeping::Variable(to.as_ref().unwrap_or(variable).clone());
                        return Ok(Some(Self {
                            place,
                            hosts: hosts.clone(),
                            content: value.into(),
                            kept_in,
                        }));
                    }
                    wanted.push(place);
                }
                LoginSource::File { file, to, only, refreshed } => {
                    wanted.extend(file.last().cloned());
                    let mut paths = file.iter().filter_map(|path| machine.path(path));
                    let Some(path) = paths.find(|path| path.is_file()) else { continue };
                    let file = LoginFile::new(machine, &path, to, only.clone(), refreshed.clone())?;
                    let content = file.read()?;
                    if only.as_ref().is_none_or(|member| !content[member].is_null()) {
                        let (place, kept_in) = (path.display().to_string(), Keeping::File(file));
                        return Ok(Some(Self { place, hosts: Vec::new(), content, kept_in }));
                    }
                }
            }
        }
        let (name, advice) = (agent.name().clone(), agent.file.login_advice.clone());
        match (agent.file.login.is_empty(), wanted.is_empty()) {
            (true, _) => Ok(None),
            (_, true) => Err(agent.unsuited(format!(
                "has no login for such a model. {}",
                advice.unwrap_or_default()
            ))),
            _ => Err(Error::NoLogin { agent: name, wanted, advice }),
        }
    }
}

impl Keeping {
    fn give(&self, content: &Value) -> Result<Given> {
        let mut given = Given::default();
        match self {
            Self::Variable(name) => {
                given.env.extend(content.as_str().map(|it| (name.clone(), it.to_owned())))
            }
            Self::File(file) => given.files.add_file(&file.in_sandbox, content.to_string())?,
        }
        Ok(given)
    }
}

impl Login {
    pub(crate) fn new(found: Option<Found>, is_sealed: bool) -> Result<(Self, Given)> {
        let Some(Found { content, kept_in, .. }) = found else {
            return Ok((Self::None, Given::default()));
        };
        if is_sealed {
            let given = kept_in.give(&content)?;
            return Ok((Self::Lent(Lent::new(kept_in, content).into()), given));
        }
        let (vault, stand_in) = Vault::new(kept_in.clone(), content)?;
        Ok((Self::Outside(vault.into()), kept_in.give(&stand_in)?))
    }

    pub(crate) fn vault(&self) -> Option<Arc<Vault>> {
        if let Self::Outside(vault) = self { Some(Arc::clone(vault)) } else { None }
    }

    pub(crate) fn scrubber(&self) -> Scrubber {
        let private = match self {
            Self::None => BTreeSet::new(),
            Self::Outside(vault) => vault.private(),
            Self::Lent(lent) => lent.private.clone(),
        };
        Scrubber::with_credentials(private.iter().map(String::as_str))
    }

    /// Fails if a refresh has not reached the volunteer's file.
    pub(crate) fn keep_in_step(&mut self, session: &Session) -> Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Outside(vault) => vault.save(),
            Self::Lent(lent) => lent.keep_in_step(session),
        }
    }
}

/// Notes all in a login that is to stay out of evidence: its tokens, and the account's id too.
fn add_private(content: &Value, private: &mut BTreeSet<String>) {
    let mut waiting = vec![content];
    while let Some(value) = waiting.pop() {
        match value {
            Value::Object(members) => waiting.extend(members.values()),
            Value::String(text) if std::ptr::eq(value, content) => {
                private.insert(text.clone());
            }
            Value::String(text) if is_setting(text) || text.len() < MIN_SECRET_BYTES => {}
            Value::String(text) => {
                private.insert(text.clone());
            }
            _ => {}
        }
    }
}

fn is_setting(text: &str) -> bool {
    text.contains("://") || text.parse::<jiff::Timestamp>().is_ok()
}
