//! Finds passages in an image: first the places that have their probes, then those that have them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use benchproof_sandbox::{Command, Result, Session};

use super::secrets::{Passage, plain};

const TIMEOUT: Duration = Duration::from_secs(30 * 60);
const MOST_OUTPUT_BYTES: usize = 256 << 20;
const MOST_PROBES: usize = 6000;
/// Old versions of a file have many of the same lines.
const PLACES_A_PASSAGE: usize = 8;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    File(String),
    Object { repository: String, id: String },
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => f.write_str(path),
            Self::Object { repository, id } => write!(f, "git's object {id:.12} in {repository}"),
        }
    }
}

pub(super) struct Search<'a> {
    session: &'a Session,
    /// Why some of the image may not have been searched.
    pub(super) gap: Option<String>,
    probes_at: BTreeMap<Place, BTreeSet<&'a str>>,
    read: BTreeMap<Place, String>,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        session: &'a Session,
        passages: impl Iterator<Item = &'a Passage>,
        left_out: &[&str],
    ) -> Result<Self> {
        let all: BTreeSet<&str> = passages.flat_map(|it| &it.probes).map(String::as_str).collect();
        let mut search =
            Self { session, gap: None, probes_at: BTreeMap::new(), read: BTreeMap::new() };
        if all.is_empty() {
            return Ok(search);
        }
        let probes: Vec<&str> = all.iter().copied().take(MOST_PROBES).collect();
        let argv = [&["bash", "-c", include_str!("search.sh"), "search"], left_out].concat();
        let command = Command::new(argv).stdin(probes.join("\n") + "\n").cwd("/");
        let output = session.exec(&command.timeout(TIMEOUT).output_limit(MOST_OUTPUT_BYTES))?;
        if !output.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            search.gap = Some(format!("{:?}: {:.300}", output.ending, said.trim()));
        } else if output.truncated || probes.len() < all.len() {
            search.gap = Some("there is too much to compare".to_owned());
        }
        search.note(&String::from_utf8_lossy(&output.stdout), &probes);
        Ok(search)
    }

    fn note(&mut self, printed: &str, probes: &[&'a str]) {
        // Many places have the same line.
        let mut known = BTreeMap::new();
        let (mut repository, mut id) = (None, "");
        for line in printed.lines() {
            let (place, line) = if let Some(path) = line.strip_prefix("@@repository ") {
                repository = Some(path);
                continue;
            } else if let Some(name) = line.strip_prefix("@@object ") {
                id = name;
                continue;
            } else if let Some(repository) = repository {
                (Place::Object { repository: repository.into(), id: id.into() }, line)
            } else {
                let (path, line) = line.split_once(':').unwrap_or_default();
                (Place::File(path.into()), line)
            };
            let held: &Vec<&str> = known
                .entry(line.trim())
                .or_insert_with(|| probes.iter().copied().filter(|it| line.contains(it)).collect());
            self.probes_at.entry(place).or_default().extend(held);
        }
    }

    /// The places that have all its probes, with those that have the most of any passage's first.
    fn candidates(&self, passage: &Passage) -> Vec<Place> {
        let has_all = |held: &BTreeSet<&str>| passage.probes.iter().all(|it| held.contains(&**it));
        let mut found: Vec<_> = self.probes_at.iter().filter(|(_, held)| has_all(held)).collect();
        found.sort_by_key(|(_, held)| std::cmp::Reverse(held.len()));
        found.into_iter().take(PLACES_A_PASSAGE).map(|(place, _)| place.clone()).collect()
    }

    /// Quick, and true of every passage that [`Self::find`] finds.
    pub(super) fn may_find(&self, passage: &Passage) -> bool {
        !self.candidates(passage).is_empty()
    }

    pub(super) fn find(&mut self, passage: &Passage) -> Result<Option<Place>> {
        for place in self.candidates(passage) {
            if !self.read.contains_key(&place) {
                let command = match &place {
                    Place::File(path) => Command::new(["cat", "--", path]),
                    Place::Object { repository, id } => {
                        Command::new(["git", "--git-dir", repository, "cat-file", "-p", id])
                    }
                };
                let content = self.session.exec(&command.cwd("/").timeout(TIMEOUT))?.stdout;
                self.read.insert(place.clone(), plain(&String::from_utf8_lossy(&content)));
            }
            if self.read.get(&place).is_some_and(|content| passage.is_in(content)) {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }
}
