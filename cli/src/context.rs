//! What every command is given: the global flags, and the places that they name.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use benchproof_archive::mirror::{Location, Upstream};
use benchproof_archive::{Archive, Draft, Logged, write_new_key};
use benchproof_rules::records::RecordBody;
use benchproof_runner::Machine;
use benchproof_runner::volunteer::{self, Login, Notice, Session};
use benchproof_signer::SecretKey;
use benchproof_store::{Store, durable};
use etcetera::BaseStrategy;

use crate::commands::trust;
use crate::failure::{Failure, Result};
use crate::ui::Ui;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// The store; for reading, also a public copy or its URL [default: `store` in BENCHPROOF_HOME]
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        env = "BENCHPROOF_STORE",
        hide_env_values = true
    )]
    pub(crate) store: Option<PathBuf>,
    /// The OpenSSH Ed25519 key to sign with [default: `key` in BENCHPROOF_HOME]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) key: Option<PathBuf>,
    /// For a public copy: its log's verifier key, or a file with it [default: the pinned keys]
    #[arg(long, global = true, value_name = "KEY_OR_FILE")]
    trust: Option<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

pub(crate) struct Context {
    pub(crate) ui: Arc<Ui>,
    globals: Globals,
    home: Option<PathBuf>,
}

impl Context {
    pub(crate) fn new(globals: Globals) -> Self {
        let chosen = std::env::var_os("BENCHPROOF_HOME").filter(|home| !home.is_empty());
        let usual = || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("benchproof"));
        let ui = Ui::new(globals.json).into();
        Self { ui, globals, home: chosen.map(PathBuf::from).or_else(usual) }
    }

    /// For running one command within another, which has standard output to itself.
    pub(crate) fn aside(&self) -> Self {
        Self { ui: Ui::aside().into(), globals: self.globals.clone(), home: self.home.clone() }
    }

    /// Likewise, where only its warnings and errors are of interest.
    pub(crate) fn quiet(&self) -> Self {
        Self { ui: Ui::quiet().into(), ..self.aside() }
    }

    /// Where keys, settings and the default store live. It may not exist yet.
    pub(crate) fn home(&self) -> Result<&Path> {
        let homeless =
            || Failure::environment("you have no home folder").hint("set BENCHPROOF_HOME");
        self.home.as_deref().ok_or_else(homeless)
    }

    pub(crate) fn store_path(&self) -> Result<PathBuf> {
        self.globals.store.clone().map_or_else(|| Ok(self.home()?.join("store")), Ok)
    }

    /// The public copy that stands in for the store, if one does.
    pub(crate) fn copy(&self) -> Result<Option<Location>> {
        Ok(self.globals.store.as_deref().map(Location::of_copy).transpose()?.flatten())
    }

    /// For a command that writes there.
    pub(crate) fn own_store_path(&self) -> Result<PathBuf> {
        let Some(copy) = self.copy()? else { return self.store_path() };
        Err(Failure::input(format!("{copy} is a public copy, which can only be read"))
            .hint("`benchproof clone` makes a store from it"))
    }

    /// The objects alone, without reading the log.
    pub(crate) fn store(&self) -> Result<Store> {
        if let Some(session) = self.session()? {
            return Ok(session.replica_store()?);
        }
        match self.copy()? {
            Some(copy) => {
                let trusted = trust::texts(self, self.globals.trust.as_deref())?;
                let progress = self.ui.transfer("Fetching");
                Ok(copy.open_as_store(trusted, &self.home()?.join("copies"), &progress)?)
            }
            None => self.own_store(),
        }
    }

    /// Like [`Self::store`], but never a hub's replica or a public copy.
    pub(crate) fn own_store(&self) -> Result<Store> {
        let store = self.local_store()?;
        Upstream::fetch_on_demand(&store)?;
        Ok(store)
    }

    /// Like [`Self::store`], but a records-only clone fetches nothing.
    pub(crate) fn local_store(&self) -> Result<Store> {
        let path = self.own_store_path()?;
        let hint = || match self.session() {
            _ if Store::open(path.join("store")).is_ok() => "name the folder `store` within it",
            Ok(Some(_)) => {
                "this command is for a store on this machine: run it on the hub's, with --store"
            }
            _ => {
                "make one with `benchproof init` or `benchproof clone`, pass --store, or `login` to a hub"
            }
        };
        Store::open(&path).map_err(|error| match error {
            benchproof_objects::Error::NotAStore { .. } => Failure::from(error).hint(hint()),
            _ => error.into(),
        })
    }

    /// When logged in, a replica of the hub's log: what is appended to it goes to the hub.
    pub(crate) fn archive(&self) -> Result<Archive> {
        match self.session()? {
            Some(session) => Ok(session.replica()?),
            None => Ok(Archive::over(self.store()?)?),
        }
    }

    /// The hub that stands in for the store: the one logged in to, unless a store is named.
    pub(crate) fn session(&self) -> volunteer::Result<Option<Session>> {
        if self.globals.store.is_some() { Ok(None) } else { self.logged_in() }
    }

    /// For a command that needs a hub. It first sends what is waiting in the outbox.
    pub(crate) fn start_session(&self) -> Result<Session> {
        let session = self.logged_in()?.ok_or(volunteer::Error::NotLoggedIn);
        let session = session.map_err(|it| Failure::from(it).hint("run `benchproof login URL`"))?;
        session.send_waiting(&|notice| self.notify(notice))?;
        Ok(session)
    }

    fn logged_in(&self) -> volunteer::Result<Option<Session>> {
        let Ok(machine) = self.machine() else { return Ok(None) };
        Login::read(&machine.home)?
            .map(|it| Session::new(&machine, it, self.key().ok()))
            .transpose()
    }

    pub(crate) fn machine(&self) -> Result<Machine> {
        Ok(Machine::of_this_process(self.home()?))
    }

    pub(crate) fn notify(&self, notice: Notice) {
        crate::notices::tell(&self.ui, notice);
    }

    /// For commands that are about the store on this disk, whatever hub is logged in to.
    pub(crate) fn locally(&self) -> Result<Self> {
        Ok(self.at(self.store_path()?, None))
    }

    /// With another store, and perhaps another key.
    pub(crate) fn at(&self, store: PathBuf, key: Option<PathBuf>) -> Self {
        let key = key.or(self.globals.key.clone());
        let globals = Globals { store: Some(store), key, ..self.globals.clone() };
        // The same `Ui`, which must know of a printed result when it reports a failure.
        Self { ui: self.ui.clone(), globals, home: self.home.clone() }
    }

    pub(crate) fn key_path(&self) -> Result<PathBuf> {
        self.globals.key.clone().map_or_else(|| Ok(self.home()?.join("key")), Ok)
    }

    pub(crate) fn key(&self) -> Result<SecretKey> {
        let path = self.key_path()?;
        if !path.exists() {
            return Err(Failure::input(format!("there is no key at {}", path.display()))
                .hint("make one with `benchproof key new`, or pass --key"));
        }
        Ok(SecretKey::read(path)?)
    }

    /// The key that `--key` names, for a command that does not default to the personal one.
    pub(crate) fn given_key(&self) -> Result<Option<SecretKey>> {
        self.globals.key.is_some().then(|| self.key()).transpose()
    }

    /// Makes the personal key if there is none. A mistyped `--key` is never made.
    pub(crate) fn key_or_new(&self) -> Result<SecretKey> {
        if self.globals.key.is_some() || self.key_path()?.exists() {
            return self.key();
        }
        let path = self.key_path()?;
        // Another process may have made it first.
        let key = new_key(&path).or_else(|failure| self.key().map_err(|_| failure))?;
        self.ui.note(format!("Your new key is {}, in {}", key.public(), path.display()));
        Ok(key)
    }

    /// Signs a record with the user's key, and appends it.
    pub(crate) fn sign(
        &self,
        archive: &mut Archive,
        draft: Draft,
        body: impl RecordBody,
    ) -> Result<Logged> {
        let upload = draft.sign(&self.key()?, archive.log().origin(), body)?;
        Ok(archive.append(upload, now())?)
    }
}

pub(crate) fn new_key(path: &Path) -> Result<SecretKey> {
    if let Some(folder) = path.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        durable::create_folder(folder)?;
    }
    let key = SecretKey::generate()?;
    write_new_key(&key, path)?;
    Ok(key)
}

/// Unix seconds.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
