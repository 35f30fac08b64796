//! Which files a site has, and what each depends on.
//!
//! A file's stamp is a digest of all that it shows, apart from its foot, worked out without reading
//! the store. A file whose stamp has not changed is not written again, and goes on saying as of
//! when it holds. So **whatever a page shows must enter its stamp**, or the common one.

use std::hash::{DefaultHasher, Hash, Hasher};

use benchproof_rules::Ledger;
use benchproof_rules::records::Kind;
use rayon::prelude::*;

use crate::cache::Cache;
use crate::paths::{MISSING, Place, TIERS};
use crate::site::ASSETS;
use crate::{Result, board, ledger, picture, run};

const TEMPLATES: [&str; 3] = [
    include_str!("../templates/page.html"),
    include_str!("../templates/scatter.html"),
    include_str!("../templates/trends.html"),
];

pub(crate) struct Planned {
    pub(crate) path: String,
    /// `None` for a file that is written every time.
    pub(crate) stamp: Option<u64>,
}

pub(crate) struct Plan {
    pub(crate) files: Vec<Planned>,
    /// What every page depends on.
    common: u64,
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// All that can change about these entries, where a page lists them.
pub(crate) fn digest_of_entries(ledger: &Ledger, indexes: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = DefaultHasher::new();
    for index in indexes {
        let nickname = ledger.entry(index).and_then(|entry| ledger.nickname(entry.signer));
        (index, ledger.is_void(index), nickname).hash(&mut hasher);
    }
    hasher.finish()
}

/// Entries of these kinds come all day, and the stamps follow what each of them changes. An entry
/// of any other kind, such as a policy or a removal, has every page written again.
fn is_routine(kind: Kind) -> bool {
    use Kind::*;
    matches!(
        kind,
        Claim
            | Start
            | Release
            | Submission
            | Grade
            | Flag
            | Review
            | Import
            | Grant
            | Profile
            | Board
    )
}

impl Plan {
    pub(crate) fn of(cache: &Cache<'_>) -> Result<Self> {
        let last_upheaval = cache.ledger.entries().iter().rposition(|it| !is_routine(it.kind));
        let program = (env!("CARGO_PKG_VERSION"), TEMPLATES);
        let common =
            digest((program, last_upheaval, &cache.settings.addresses, cache.settings.lies_at));
        // Before the parts that share them are planned side by side. A thread that waits for help
        // with one of them takes up other work, which could then wait for the same one.
        for tier in TIERS {
            cache.sheets(tier);
            cache.runs(tier)?;
        }

        let planners: [fn(&Cache<'_>, &mut Self) -> Result<()>; 3] =
            [board::plan, ledger::plan, run::plan];
        let planned = planners.par_iter().map(|planner| {
            let mut plan = Self { files: Vec::new(), common };
            planner(cache, &mut plan).map(|()| plan.files)
        });
        let mut files: Vec<_> =
            planned.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let others = ASSETS.iter().map(|(path, ..)| *path).chain([MISSING]).map(str::to_owned);
        files.extend(others.map(|path| Planned { path, stamp: None }));
        let picture = |path: String| Planned { stamp: Some(digest((common, &path))), path };
        files.extend(picture::paths(cache).into_iter().map(picture));
        Ok(Self { files, common })
    }

    /// A page that is written every time.
    pub(crate) fn always(&mut self, place: Place, parts: usize) {
        let paths = (0..parts).map(|part| place.path_of_part(part));
        self.files.extend(paths.map(|path| Planned { path, stamp: None }));
    }

    /// A page whose parts all depend on `shown`.
    pub(crate) fn stamped(&mut self, place: Place, parts: usize, shown: impl Hash) {
        let shown = digest(shown);
        (0..parts).for_each(|part| self.stamped_part(place, part, shown));
    }

    pub(crate) fn stamped_part(&mut self, place: Place, part: usize, shown: u64) {
        let path = place.path_of_part(part);
        self.files.push(Planned { stamp: Some(digest((self.common, &path, shown))), path });
    }
}
