//! What pages share. Each part is worked out when it is first needed.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use benchproof_analysis::{Board, View};
use benchproof_archive::Archive;
use benchproof_objects::Id;
use benchproof_rules::records::{Import, Policy, ReportedTrial, Tier};
use benchproof_rules::{Label, Ledger, Tally};

use crate::Result;
use crate::board::sheet::Sheet;
use crate::ledger::cells::ListedCell;
use crate::ledger::volunteers::Roll;
use crate::page::{Check, Span, styled};
use crate::reviews::Reviews;
use crate::runs::Runs;
use crate::settings::{LiesAt, Settings};
use crate::words::quoted;

/// What the cache's own parts borrow from, and which must therefore live outside it.
pub(crate) trait Derived: Sync {
    /// Under the policy in force, whichever tier that names.
    fn view(&self, tier: Tier) -> &View<'_>;

    /// By position. The ledger does not give these out.
    fn void_imports(&self) -> Result<&BTreeMap<u64, Import>>;
}

/// One for each tier.
type ByTier<T> = [OnceLock<T>; 2];
type Pictures = Arc<[(String, String)]>;

pub(crate) struct Cache<'a> {
    pub(crate) archive: &'a Archive,
    pub(crate) ledger: &'a Ledger,
    pub(crate) policy: Policy,
    pub(crate) derived: &'a dyn Derived,
    pub(crate) settings: &'a Settings,
    pub(crate) reviews: &'a Reviews,
    pub(crate) now: u64,
    sheets: ByTier<Vec<Sheet<'a>>>,
    runs: ByTier<Runs<'a>>,
    boards: ByTier<Board>,
    /// The benchmark and the trials of each import that is not void, by its position.
    imports: OnceLock<HashMap<u64, (&'a Label, Vec<&'a ReportedTrial>)>>,
    pub(crate) cells: OnceLock<Vec<ListedCell<'a>>>,
    pub(crate) roll: OnceLock<Roll>,
    /// The paths of each task version's pictures, by its position.
    pub(crate) pictures: Mutex<HashMap<u64, Pictures>>,
}

fn of_tier<T>(both: &ByTier<T>, tier: Tier) -> &OnceLock<T> {
    &both[usize::from(tier == Tier::Reported)]
}

/// `OnceLock::get_or_try_init` is not stable yet. Two threads may both do the work.
fn get_or_try<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(made) => Ok(made),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

impl<'a> Cache<'a> {
    pub(crate) fn new(
        archive: &'a Archive,
        derived: &'a dyn Derived,
        settings: &'a Settings,
        reviews: &'a Reviews,
        now: u64,
    ) -> Self {
        let (ledger, (sheets, runs, boards, imports, cells, roll, pictures)) =
            (archive.ledger(), Default::default());
        let policy = ledger.policy();
        Self {
            archive,
            ledger,
            policy,
            derived,
            settings,
            reviews,
            now,
            sheets,
            runs,
            boards,
            imports,
            cells,
            roll,
            pictures,
        }
    }

    pub(crate) fn tally(&self, tier: Tier) -> &'a Tally<'a> {
        &self.derived.view(tier).tally
    }

    /// One for each benchmark that has rows.
    pub(crate) fn sheets(&self, tier: Tier) -> &[Sheet<'a>] {
        of_tier(&self.sheets, tier).get_or_init(|| Sheet::all(self.tally(tier)))
    }

    pub(crate) fn runs(&self, tier: Tier) -> Result<&Runs<'a>> {
        get_or_try(of_tier(&self.runs, tier), || Runs::of(self, tier))
    }

    /// For a page that can do without them.
    pub(crate) fn runs_if_known(&self, tier: Tier) -> Option<&Runs<'a>> {
        of_tier(&self.runs, tier).get()
    }

    /// With its benchmark. `None` also if its import is void.
    pub(crate) fn trial(&self, index: u64, part: usize) -> Option<(&'a Label, &'a ReportedTrial)> {
        let imports = self.imports.get_or_init(|| {
            let all = self.ledger.imports();
            all.map(|it| (it.index, (&it.benchmark, it.trials().collect()))).collect()
        });
        let (benchmark, trials) = imports.get(&index)?;
        Some((benchmark, trials.get(part)?))
    }

    pub(crate) fn board(&self, tier: Tier) -> Result<&Board> {
        get_or_try(of_tier(&self.boards, tier), || {
            Ok(Board::derive(self.archive, self.tally(tier))?)
        })
    }

    /// The flags by which a command sees what the pages see.
    pub(crate) fn pinned(&self, tier: Tier) -> String {
        format!("--at {} --tier {tier}", self.ledger.size())
    }

    /// For a page that is drawn from one benchmark's part of a board.
    pub(crate) fn check_board(
        &self,
        tier: Tier,
        benchmark: &str,
        first: Option<String>,
    ) -> Result<Check> {
        let pinned = format!("{} --benchmark={}", self.pinned(tier), quoted(benchmark));
        let commands = first.into_iter().chain(["board".to_owned()]);
        Ok(Check {
            commands: commands.map(|command| with_flags(&command, &pinned)).collect(),
            prints: vec![("board", self.board(tier)?.id)],
        })
    }

    /// For a page that is drawn from the log up to its latest entry.
    pub(crate) fn check_log(&self, first: Option<String>) -> Check {
        let latest: Option<Id> = self.ledger.entries().last().map(|entry| entry.id);
        Check {
            commands: first.into_iter().chain(latest.map(|id| format!("show {id}"))).collect(),
            prints: Vec::from_iter(latest.map(|id| ("latest entry", id))),
        }
    }

    pub(crate) fn copy_address(&self) -> Option<&'a str> {
        let addresses = &self.settings.addresses;
        addresses.copy.as_deref().or(addresses.hub.as_deref())
    }

    /// An address within a command. Where the pages lie at that address, the script puts in the
    /// one that the browser sees, which is right behind any proxy.
    fn address_span(address: Option<&str>, placeholder: &str, is_own: bool) -> Span {
        let class = if is_own { "own-address" } else { "address" };
        styled(class, address.map_or(placeholder.to_owned(), quoted))
    }

    pub(crate) fn copy_span(&self) -> Span {
        Self::address_span(self.copy_address(), "COPY", self.settings.lies_at != LiesAt::Unknown)
    }

    pub(crate) fn hub_span(&self) -> Span {
        let hub = self.settings.addresses.hub.as_deref();
        Self::address_span(hub, "HUB", self.settings.lies_at == LiesAt::Hub)
    }
}

/// Flags go before a `--`, after which all is a name.
fn with_flags(command: &str, flags: &str) -> String {
    match command.split_once(" -- ") {
        Some((start, names)) => format!("{start} {flags} -- {names}"),
        None => format!("{command} {flags}"),
    }
}
