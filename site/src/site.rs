//! The pages of a store at one moment, and which path holds what.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use benchproof_analysis::View;
use benchproof_archive::Archive;
use benchproof_rules::records::{Body, Import, Kind, Policy, Tier};
use benchproof_signer::SignedCheckpoint;

use crate::cache::{Cache, Derived};
use crate::page::{self, Frame, Page};
use crate::paths::{self, MISSING, Place};
use crate::reviews::Reviews;
use crate::settings::{Addresses, LiesAt, Settings};
use crate::{Result, board, ledger, picture, run};

pub(crate) const ASSETS: [(&str, &str, &str); 3] = [
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("site.css", "text/css; charset=utf-8", include_str!("../assets/site.css")),
    ("site.js", "text/javascript; charset=utf-8", include_str!("../assets/site.js")),
];

#[derive(Clone)]
pub struct File {
    pub content_type: &'static str,
    pub bytes: Vec<u8>,
    /// It lacks something that the store may have later.
    pub(crate) is_incomplete: bool,
}

impl File {
    pub(crate) fn new(content_type: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { content_type, bytes: bytes.into(), is_incomplete: false }
    }

    fn html(text: String) -> Self {
        Self::new("text/html; charset=utf-8", text)
    }
}

/// The pages of a store at one moment.
pub struct Site<'a> {
    pub(crate) archive: &'a Archive,
    pub(crate) settings: Settings,
    now: u64,
    reviews: Arc<Reviews>,
    views: [OnceLock<View<'a>>; 2],
    void_imports: OnceLock<BTreeMap<u64, Import>>,
}

impl<'a> Site<'a> {
    /// `now` decides the cells' states, and the month for points.
    pub fn new(archive: &'a Archive, now: u64) -> Self {
        let mut settings = Settings::default();
        settings.offer(archive.log(), archive.log().checkpoint());
        let (reviews, views, void_imports) = Default::default();
        Self { archive, settings, now, reviews, views, void_imports }
    }

    pub fn with_addresses(mut self, addresses: Addresses) -> Self {
        self.settings.addresses = addresses;
        self
    }

    /// For a hub's own pages. `address` is the one by which the visitor came, as far as the hub
    /// can tell, and `reviews` must only ever have been used with this log.
    pub fn live(mut self, address: Option<String>, reviews: Arc<Reviews>) -> Self {
        self.settings.addresses = Addresses { copy: None, hub: address };
        self.settings.lies_at = LiesAt::Hub;
        Self { reviews, ..self }
    }

    /// The log's newest may not have reached a witness yet.
    pub fn show_cosigned(&mut self, checkpoint: &SignedCheckpoint) {
        self.settings.offer(self.archive.log(), checkpoint);
    }

    /// Whether a path could be one of a site's, without looking at any store.
    pub fn claims(path: &str) -> bool {
        match path.split_once('/') {
            Some((folder, _)) => paths::FOLDERS.contains(&folder),
            None => Place::parse(path).is_some() || ASSETS.iter().any(|(name, ..)| *name == path),
        }
    }

    /// `None` if there is no such path.
    pub fn file(&self, path: &str) -> Result<Option<File>> {
        self.cache(&self.settings).file(path)
    }

    /// The page that says that there is none at `path`.
    pub fn missing(path: &str) -> Result<File> {
        Ok(File::html(page::missing(paths::root_from(path))?))
    }

    pub(crate) fn cache<'s>(&'s self, settings: &'s Settings) -> Cache<'s> {
        Cache::new(self.archive, self, settings, &self.reviews, self.now)
    }
}

impl Derived for Site<'_> {
    fn view(&self, tier: Tier) -> &View<'_> {
        let ledger = self.archive.ledger();
        self.views[usize::from(tier == Tier::Reported)].get_or_init(|| View {
            tally: ledger.tally(&Policy { tier, ..ledger.policy() }),
            benchmark: None,
        })
    }

    fn void_imports(&self) -> Result<&BTreeMap<u64, Import>> {
        if let Some(imports) = self.void_imports.get() {
            return Ok(imports);
        }
        let (ledger, mut imports) = (self.archive.ledger(), BTreeMap::new());
        for (index, entry) in (0..).zip(ledger.entries().iter()) {
            if entry.kind == Kind::Import
                && ledger.is_void(index)
                && let Body::Import(import) = self.archive.entry(index)?.record.body
            {
                imports.insert(index, *import);
            }
        }
        Ok(self.void_imports.get_or_init(|| imports))
    }
}

impl Cache<'_> {
    /// `None` if there is no such path.
    pub(crate) fn file(&self, path: &str) -> Result<Option<File>> {
        if let Some((_, content_type, text)) = ASSETS.iter().find(|(name, ..)| *name == path) {
            return Ok(Some(File::new(content_type, *text)));
        }
        if path == MISSING {
            // A server shows it at any address. Each page that can vanish is one folder down.
            return Site::missing("runs/").map(Some);
        }
        let Some((place, part)) = Place::parse(path) else {
            return Ok(picture::file(self, path));
        };
        let Some(page) = self.page(place, part)?.filter(|page| part < page.parts()) else {
            return Ok(None);
        };
        let text = page.render(&Frame { cache: self, place, part })?;
        Ok(Some(File { is_incomplete: page.is_incomplete, ..File::html(text) }))
    }

    fn page(&self, place: Place, part: usize) -> Result<Option<Page>> {
        match place {
            Place::Board => board::front::page(self).map(Some),
            Place::Rows(tier, key) => board::front::of_benchmark(self, tier, key, part),
            Place::Grid(tier, key) => board::grid::page(self, tier, key, part),
            Place::Row(tier, key) => board::row::page(self, tier, key, part),
            Place::Pair(tier, a, b) => board::pair::page(self, tier, [a, b], part),
            Place::Task(tier, key) => board::task::page(self, tier, key, part),
            Place::Run(record, trial) => run::page(self, record, trial),
            Place::Files(record, trial) => run::files::page(self, record, trial),
            Place::Join => Ok(Some(ledger::join::page(self))),
            Place::Cells(only) => Ok(ledger::cells::page(self, only, part)),
            Place::Volunteers => ledger::volunteers::page(self, part),
            Place::Volunteer(key) => ledger::volunteer::page(self, key, part),
            Place::Log => ledger::log::page(self).map(Some),
            Place::Entries => ledger::entries::page(self, part),
            Place::Ids => Ok(ledger::entries::by_id(self, part)),
        }
    }
}
