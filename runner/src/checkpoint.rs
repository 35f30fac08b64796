//! What a run has changed so far, saved so that another sandbox can go on from it.
//!
//! Each checkpoint adds a layer of what has changed since the one before. That is read while the
//! agent works, and never touches the agent's files or git's index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use benchproof_formats::Bulk;
use benchproof_formats::layer::{Change, Kind, Layer, LayerError, LayerPath};
use benchproof_formats::scrub::Scrubber;
use benchproof_objects::{Files, Link, Objects, Source, Tree};
use benchproof_rules::records::{Network, PinnedImage, Services};
use benchproof_sandbox::{Command, Group, Looks, Stack};
use benchproof_store::{Store, durable};
use serde::{Deserialize, Serialize};

use crate::agent::AGENT_HOME;
use crate::egress::EgressLine;
use crate::machine::read_json;
use crate::{Error, Result};

pub(crate) const HEAD: &str = "checkpoint.json";
/// A part of a run's identity.
pub(crate) const AGENT_VERSION: &str = "agent version";
/// How long a checkpoint is kept.
pub(crate) const KEEP_SECONDS: u64 = 7 * 24 * 60 * 60;
/// Of all of one run's layers.
pub(crate) const MAX_BYTES: u64 = 32 << 30;
const STORE: &str = "store";

/// Cuts each log in the agent's home back to its last whole line, as it will be added to.
const WHOLE_LINES: &str = r#"shopt -s globstar dotglob nullglob
for log in "$0"/**/*.jsonl; do [[ -z $(tail -c 1 "$log") ]] || sed -i '$d' "$log"; done"#;

/// The latest saved state of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint {
    /// Unix seconds.
    pub saved_at: u64,
    /// How much of the time limit the agent had used.
    pub elapsed_ms: u64,
    pub tokens: Option<u64>,
    /// What a run must match to resume from it: the task, image, agent, version and so on.
    pub(crate) identity: BTreeMap<String, String>,
    pub(crate) image: Option<PinnedImage>,
    pub(crate) task: Link<Tree>,
    #[serde(default)]
    pub(crate) network: Network,
    pub(crate) services: Option<Link<Services>>,
    /// Trees of layers, oldest first.
    #[serde(default)]
    pub(crate) layers: Vec<Link<Tree>>,
    #[serde(default)]
    pub(crate) layers_bytes: u64,
    /// This and the next lie beneath the layers, if the run began in format 1.
    pub(crate) changed: Option<Link<Tree>>,
    pub(crate) deleted: Vec<String>,
    pub(crate) started_at: u64,
    pub(crate) resumes: u64,
    pub(crate) drifted: bool,
    /// The agent had stopped, so no request to the model came after it.
    pub(crate) covers_all_requests: bool,
    pub(crate) egress: Vec<EgressLine>,
    /// What the proxy had seen. `None` if the run began before there was such a proxy.
    pub(crate) calls: Option<Link<Tree>>,
}

impl Checkpoint {
    pub(crate) fn read(folder: &Path) -> Result<Option<Self>> {
        read_json(&folder.join(HEAD))
    }

    /// Unix seconds.
    pub fn expires(&self) -> u64 {
        self.saved_at.saturating_add(KEEP_SECONDS)
    }

    /// The exact version that the run used, if its agent has one.
    pub fn agent_version(&self) -> Option<&str> {
        self.identity.get(AGENT_VERSION).map(String::as_str)
    }

    /// Whether the run used the host's programs, and not an image.
    pub fn is_on_host(&self) -> bool {
        self.image.is_none()
    }

    pub(crate) fn task_files(&self, folder: &Path) -> Result<Files> {
        Ok(Store::open(folder.join(STORE))?.files(self.task)?)
    }

    pub(crate) fn stack(&self, folder: &Path) -> Result<Option<Stack>> {
        let read = |services| Ok(Stack::from_record(services, &Store::open(folder.join(STORE))?)?);
        self.services.map(read).transpose()
    }

    pub(crate) fn calls(&self, folder: &Path) -> Result<Files> {
        let read = |calls| Ok(Store::open(folder.join(STORE))?.files(calls)?);
        self.calls.map_or(Ok(Files::new()), read)
    }

    pub(crate) fn check_matches(&self, identity: &BTreeMap<String, String>) -> Result<()> {
        let names: BTreeSet<&String> = self.identity.keys().chain(identity.keys()).collect();
        let differs = |name: &String| {
            let [was, is] = [&self.identity, identity].map(|it| it.get(name).map_or("none", |v| v));
            (was != is).then(|| format!("the {name} was {was}, and is now {is}"))
        };
        let differences: Vec<String> = names.into_iter().filter_map(differs).collect();
        if differences.is_empty() { Ok(()) } else { Err(Error::Mismatch { differences }) }
    }

    /// Stores `objects`, which skips what earlier checkpoints stored, then names this checkpoint.
    pub(crate) fn write(
        &self,
        folder: &Path,
        objects: &Objects,
        scrubber: &Scrubber,
    ) -> Result<()> {
        let (root, head) = (folder.join(STORE), folder.join(HEAD));
        Store::open(&root).or_else(|_| Store::create(&root))?.put(objects)?;
        let json = serde_json::to_vec_pretty(self).map_err(Error::input(&head))?;
        Ok(durable::write(&head, &scrubber.local_file(&json).bytes)?)
    }

    pub(crate) fn restore(&self, folder: &Path, group: &Group) -> Result<()> {
        let store = Store::open(folder.join(STORE))?;
        if let Some(changed) = self.changed {
            let gone = |path: &String| {
                Ok(Change { path: LayerPath::new(&**path)?, kind: Kind::Deleted, attributes: None })
            };
            let deleted = self.deleted.iter().map(gone).collect::<Result<Vec<_>, LayerError>>()?;
            group.main().apply(&[], &|_| None, &deleted, &Looks::new())?;
            group.main().copy_in("/", &store.files(changed)?)?;
        }
        let trees = self.layers.iter().map(|tree| Bulk::of((*tree).into(), &store, &store));
        let trees = trees.collect::<Result<Vec<_>, _>>()?;
        for (name, session) in group.sessions() {
            // A few at a time, since each may list many paths.
            for some in trees.chunks(16) {
                let layers = some.iter().filter_map(|bulk| Layer::read(bulk, name).transpose());
                let layers = layers.collect::<Result<Vec<_>, _>>()?;
                session.apply(
                    &Vec::from_iter(&layers),
                    &|it| Some(it.clone()),
                    &[],
                    &Looks::new(),
                )?;
            }
        }
        let cut = Command::new(["bash", "-c", WHOLE_LINES, &format!("/{AGENT_HOME}")]);
        group.main().exec(&cut.aside().timeout(Duration::from_secs(120)))?;
        Ok(group.name_hosts()?)
    }
}

pub(crate) fn remove(folder: &Path) -> Result<()> {
    [HEAD, STORE].iter().try_for_each(|name| crate::machine::remove(&folder.join(name)))
}
