//! What a run has changed so far, saved so that another sandbox can go on from it.
//!
//! A checkpoint is the difference from a listing taken before the agent started. It is read with
//! `find` and `tar` while the agent works, and never touches the agent's files or git's index.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use benchproof_formats::scrub::Scrubber;
use benchproof_objects::{Entry, Files, FilesLimit, Link, Objects, Source, Tree};
use benchproof_rules::records::PinnedImage;
use benchproof_sandbox::{Command, Ending, Session};
use benchproof_store::{FilesIo, Store, durable};
use flate2::read::ZlibDecoder;
use serde::{Deserialize, Serialize};

use crate::egress::EgressLine;
use crate::error::{how_it_ended, last_words};
use crate::evidence::without_credentials;
use crate::machine::read_json;
use crate::{Error, Result};

pub(crate) const HEAD: &str = "checkpoint.json";
/// A part of a run's identity.
pub(crate) const AGENT_VERSION: &str = "agent version";
/// How long a checkpoint is kept.
pub(crate) const KEEP_SECONDS: u64 = 7 * 24 * 60 * 60;
const STORE: &str = "store";
const MAX_BYTES: usize = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);

/// Prints `STAMP PATH` for all under the working folder and the arguments, and `- PATH` for what
/// git ignores. Our own folder, which holds the login, is entered only where an argument names it.
const LIST: &str = r#"
git -c safe.directory='*' ls-files -zoi --exclude-standard --directory 2>/dev/null |
  while IFS= read -r -d '' path; do printf -- '- %s\0' "${PWD%/}/${path%/}"; done
find "$PWD" "$@" -xdev -path /benchproof -prune -o -printf '%y,%C@,%T@,%s %p\0' 2>/dev/null
find / -maxdepth 0 -printf ''"#;
const PACK: &str = "exec tar -cf - -C / --no-recursion --ignore-failed-read --null -T -";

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
    pub(crate) changed: Link<Tree>,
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

    /// Whether the run used the built-in sandbox, and not an image.
    pub fn is_on_host(&self) -> bool {
        self.image.is_none()
    }

    pub(crate) fn task_files(&self, folder: &Path) -> Result<Files> {
        Ok(Store::open(folder.join(STORE))?.files(self.task)?)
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

    pub(crate) fn restore(&self, folder: &Path, session: &Session) -> Result<()> {
        let changed = Store::open(folder.join(STORE))?.files(self.changed)?;
        let paths: String = self.deleted.iter().map(|path| format!("/{path}\0")).collect();
        chore(session, "restore", Command::bash("exec xargs -0r rm -rf --").stdin(paths))?;
        Ok(session.copy_in("/", &changed)?)
    }
}

pub(crate) fn remove(folder: &Path) -> Result<()> {
    [HEAD, STORE].iter().try_for_each(|name| crate::machine::remove(&folder.join(name)))
}

/// Paths from the sandbox's root, each with a stamp that changes when it does.
#[derive(Default, PartialEq)]
struct Listing {
    stamps: BTreeMap<String, String>,
    ignored: BTreeSet<String>,
}

/// The sandbox's files before the agent started.
pub(crate) struct Baseline {
    /// Watched besides the working folder.
    roots: Vec<String>,
    listing: Listing,
}

pub(crate) struct Changes {
    pub(crate) files: Files,
    pub(crate) deleted: Vec<String>,
}

impl Baseline {
    /// With no image, setup.sh makes the repository anew for each session, and its commits get
    /// other ids. So all of git's files then count as changed.
    pub(crate) fn take(session: &Session, roots: Vec<String>, has_image: bool) -> Result<Self> {
        let mut listing = list(session, &roots)?;
        let unstable = listing.stamps.iter_mut().filter(|(path, _)| !has_image && is_git(path));
        unstable.for_each(|(_, stamp)| stamp.truncate(1));
        Ok(Self { listing, roots })
    }

    /// Tries again if git wrote meanwhile, or a branch could name a commit that is not saved.
    pub(crate) fn changes(&self, session: &Session) -> Result<Changes> {
        let mut before = list(session, &self.roots)?;
        for _ in 0..3 {
            let changes = self.changes_in(session, &before)?;
            let after = list(session, &self.roots)?;
            if git_history(&before).eq(git_history(&after)) {
                return Ok(changes);
            }
            before = after;
        }
        Err(Error::Checkpoint { action: "save", reason: "git kept writing".into() })
    }

    fn changes_in(&self, session: &Session, now: &Listing) -> Result<Changes> {
        let is_wanted = |path: &str| {
            let mut within = Path::new(path).ancestors().filter_map(Path::to_str);
            let is_named = self.roots.iter().any(|root| Path::new(path).starts_with(&root[1..]));
            let is_lock = is_git(path) && path.ends_with(".lock");
            !is_lock && (is_named || !within.any(|part| now.ignored.contains(part)))
        };
        let changed = now.stamps.iter().filter(|(path, stamp)| {
            self.listing.stamps.get(*path) != Some(stamp) && is_wanted(path)
        });
        let paths: String = changed.map(|(path, _)| format!("./{path}\0")).collect();
        let tar = chore(session, "save", Command::bash(PACK).stdin(paths))?;
        // What became another kind of thing, as a file may become a folder, is deleted first.
        let is_gone = |(path, old): &(&String, &String)| {
            now.stamps.get(*path).is_none_or(|new| new.get(..1) != old.get(..1))
        };
        Ok(Changes {
            files: Files::from_tar(&tar[..], FilesLimit::default())?,
            deleted: self.listing.stamps.iter().filter(is_gone).map(|it| it.0.clone()).collect(),
        })
    }
}

impl Changes {
    /// Git's objects cannot be edited. If they hold a credential, all that git wrote is left out,
    /// and the files come back as uncommitted work.
    pub(crate) fn without_credentials(mut self, scrubber: &Scrubber) -> Result<Self> {
        let holds_one = |bytes: &[u8]| !scrubber.local_file(bytes).redacted.is_empty();
        let of_git = self.files.regular_files().filter(|(path, _)| is_git(path.as_str()));
        if of_git.map(|(_, bytes)| bytes).any(|it| holds_one(it) || holds_one(&inflated(it))) {
            self.files = self.files.filter(|path, _| !is_git(path.as_str()));
            self.deleted.retain(|path| !is_git(path));
        }
        Ok(Self { files: without_credentials(&self.files, scrubber)?, ..self })
    }

    /// Cuts each log in the agent's home back to its last whole line, as it will be added to.
    pub(crate) fn with_whole_lines(mut self, agent_home: &str) -> Result<Self> {
        for (path, bytes) in self.files.clone().regular_files() {
            if path.as_str().starts_with(agent_home) && path.as_str().ends_with(".jsonl") {
                let whole = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
                let entry = Entry::File { bytes: bytes.slice(..whole), executable: false };
                self.files.insert(path.clone(), entry)?;
            }
        }
        Ok(self)
    }
}

fn is_git(path: &str) -> bool {
    path.split('/').any(|part| part == ".git")
}

fn git_history(listing: &Listing) -> impl Iterator<Item = (&String, &String)> {
    let is_history = |path: &str| path.contains(".git/objects/") || path.contains(".git/refs/");
    listing.stamps.iter().filter(move |(path, _)| is_history(path))
}

/// A loose git object's content. Anything else gives nothing.
fn inflated(bytes: &[u8]) -> Vec<u8> {
    let mut content = Vec::new();
    let _ = ZlibDecoder::new(bytes).take(MAX_BYTES as u64).read_to_end(&mut content);
    content
}

fn list(session: &Session, roots: &[String]) -> Result<Listing> {
    let command =
        Command::new(["bash", "-c", LIST, "list"].into_iter().chain(roots.iter().map(|it| &**it)));
    let mut listing = Listing::default();
    // A name that is not UTF-8 cannot be stored, so its file is left out.
    for line in chore(session, "save", command)?.split(|byte| *byte == 0) {
        match str::from_utf8(line).ok().and_then(|line| line.split_once(" /")) {
            Some(("-", path)) => drop(listing.ignored.insert(path.to_owned())),
            Some((stamp, path)) if stamp.starts_with(['f', 'd', 'l']) && !path.is_empty() => {
                listing.stamps.insert(path.to_owned(), stamp.to_owned());
            }
            _ => {}
        }
    }
    Ok(listing)
}

fn chore(session: &Session, action: &'static str, command: Command) -> Result<Vec<u8>> {
    let output = session.exec(&command.aside().timeout(TIMEOUT).output_limit(MAX_BYTES))?;
    let reason = match output.ending {
        _ if output.truncated => format!("the changes are past the limit of {MAX_BYTES} bytes"),
        Ending::Exited(0) => return Ok(output.stdout),
        // tar's way of saying that a file grew as it was read.
        Ending::Exited(1) if output.stdout.ends_with(&[0; 1024]) => return Ok(output.stdout),
        ending => format!("its script {}: {}", how_it_ended(ending), last_words(&output.stderr)),
    };
    Err(Error::Checkpoint { action, reason })
}
