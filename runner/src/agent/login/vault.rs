//! A login that stays outside. A placeholder stands for a place in the login, and not for a value,
//! so it stays good when that is refreshed by this run, by another, or by the volunteer.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Mutex;

use benchproof_objects::Id;
use serde_json::Value;

use super::placeholder::{is_secret, placeholder, swaps};
use super::{Keeping, add_private};
use crate::Result;
use crate::machine::{locked, unix_now};

/// A time in milliseconds is above this, and one in seconds below.
const MILLISECONDS_FROM: f64 = 1e11;

pub(crate) struct Vault(Mutex<State>);

struct State {
    kept_in: Keeping,
    /// As the file was last read or written.
    on_host: Value,
    current: Value,
    seed: Id,
    /// The JSON pointer for each placeholder.
    places: BTreeMap<String, String>,
    /// Every secret that this run has seen, with its placeholder.
    secrets: BTreeMap<String, String>,
    private: BTreeSet<String>,
}

impl Vault {
    /// With the login as the sandbox gets it.
    pub(super) fn new(kept_in: Keeping, content: Value) -> Result<(Self, Value)> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(benchproof_objects::Error::Random)?;
        let (places, secrets, private) = Default::default();
        let (on_host, current, seed) = (content.clone(), content, Id::of(&seed));
        let mut state = State { kept_in, on_host, current, seed, places, secrets, private };
        let stand_in = state.stand_in();
        Ok((Self(state.into()), stand_in))
    }

    pub(crate) fn secret_for(&self, placeholder: &str) -> Option<String> {
        let mut state = locked(&self.0);
        state.catch_up();
        Some(state.current.pointer(state.places.get(placeholder)?)?.as_str()?.to_owned())
    }

    /// Each spelling of each secret, with a text of the same length to put in its place.
    pub(crate) fn swaps(&self) -> Vec<(String, String)> {
        locked(&self.0)
            .secrets
            .iter()
            .flat_map(|(secret, stand_in)| swaps(secret, stand_in))
            .collect()
    }

    pub(super) fn private(&self) -> BTreeSet<String> {
        let state = locked(&self.0);
        state.private.iter().chain(state.secrets.keys()).cloned().collect()
    }

    /// Whether it stands for a refresh token, whose successor may be written to the file.
    pub(crate) fn can_refresh(&self, placeholder: &str) -> bool {
        let state = locked(&self.0);
        let name = state.places.get(placeholder).and_then(|place| place.rsplit('/').next());
        name.is_some_and(|name| plain(name).contains("refresh"))
    }

    pub(crate) fn lock(&self) -> Result<Option<File>> {
        let kept_in = locked(&self.0).kept_in.clone();
        if let Keeping::File(file) = kept_in { file.lock().map(Some) } else { Ok(None) }
    }

    /// Keeps what the provider has issued, and leaves placeholders in `issued`.
    pub(crate) fn take_refresh(&self, placeholder: &str, issued: &mut Value) {
        let mut state = locked(&self.0);
        let place = state.places.get(placeholder).cloned().unwrap_or_default();
        let parent = place.rsplit_once('/').map_or("", |(parent, _)| parent);
        let State { current, .. } = &mut *state;
        if let Some(Value::Object(members)) = current.pointer_mut(parent) {
            members.iter_mut().for_each(|(name, value)| renew(name, value, issued));
        }
        // Codex keeps the time beside the tokens' object.
        current
            .get_mut("last_refresh")
            .into_iter()
            .for_each(|it| renew("last_refresh", it, issued));
        state.stand_in();
        state.hide("", issued, None);
        // If this fails, `save` tries again and reports it.
        drop(state.save());
    }

    pub(super) fn save(&self) -> Result<()> {
        let is_saved = |state: &State| state.current == state.on_host;
        if is_saved(&locked(&self.0)) {
            return Ok(());
        }
        let _lock = self.lock()?;
        let mut state = locked(&self.0);
        state.catch_up();
        state.save()
    }
}

impl State {
    /// A file that cannot be read is most likely being written.
    fn catch_up(&mut self) {
        if let Keeping::File(file) = &self.kept_in
            && let Ok(on_host) = file.read()
            && on_host != self.on_host
        {
            (self.on_host, self.current) = (on_host.clone(), on_host);
            self.stand_in();
        }
    }

    fn save(&mut self) -> Result<()> {
        if let Keeping::File(file) = &mut self.kept_in
            && self.current != self.on_host
        {
            file.write_refresh(&self.current)?;
            self.on_host = file.read()?;
        }
        Ok(())
    }

    /// Notes the current login's secrets, and gives it with placeholders.
    fn stand_in(&mut self) -> Value {
        add_private(&self.current, &mut self.private);
        let mut stand_in = self.current.clone();
        self.hide("key", &mut stand_in, Some(String::new()));
        stand_in
    }

    /// A secret that has no `place` in the login gets a placeholder that stands for nothing.
    fn hide(&mut self, name: &str, value: &mut Value, place: Option<String>) {
        let below = |name: &str| {
            Some(format!("{}/{}", place.as_ref()?, name.replace('~', "~0").replace('/', "~1")))
        };
        match value {
            Value::Object(members) => {
                members.iter_mut().for_each(|(name, it)| self.hide(name, it, below(name)))
            }
            Value::Array(items) => (0..)
                .zip(items)
                .for_each(|(at, it): (u32, _)| self.hide(name, it, below(&at.to_string()))),
            Value::String(text) if is_secret(name, text) => {
                let seed = Id::of(
                    format!("{}{}", self.seed, self.places.len() + self.secrets.len()).as_bytes(),
                );
                let known = self
                    .secrets
                    .get(text)
                    .filter(|it| place.is_none() || self.places.get(*it) == place.as_ref());
                let stand_in = known.cloned().unwrap_or_else(|| placeholder(text, seed));
                self.places.extend(place.map(|place| (stand_in.clone(), place)));
                self.secrets.insert(std::mem::replace(text, stand_in.clone()), stand_in);
            }
            _ => {}
        }
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "")
}

/// Gives a member of a login file its value from an OAuth reply, in the form that it had.
fn renew(name: &str, kept: &mut Value, issued: &Value) {
    let as_kept = |seconds: u64| match &*kept {
        Value::Number(old) if old.as_f64() > Some(MILLISECONDS_FROM) => {
            Some(seconds.saturating_mul(1000).into())
        }
        Value::Number(_) => Some(seconds.into()),
        _ => Some(jiff::Timestamp::from_second(seconds.try_into().ok()?).ok()?.to_string().into()),
    };
    let given = |name: &str| issued.get(name).filter(|it| !it.is_null() && *it != "").cloned();
    let new = match plain(name).as_str() {
        "accesstoken" | "access" | "key" => given("access_token"),
        "refreshtoken" | "refresh" => given("refresh_token"),
        "idtoken" => given("id_token"),
        "expiresin" => given("expires_in"),
        "expiresat" | "expires" | "expirydate" => {
            issued["expires_in"].as_u64().and_then(|it| as_kept(unix_now().saturating_add(it)))
        }
        "lastrefresh" => as_kept(unix_now()),
        _ => None,
    };
    if let Some(new) = new {
        *kept = new;
    }
}
