//! The cells that volunteers choose from, best paid first.

use std::collections::BTreeMap;

use benchproof_analysis::{CellFigures, CostCache, cell_figures};
use benchproof_rules::records::Tier;
use benchproof_rules::{CellState, Fraction, LiveCell};

use super::agents::Needs;
use super::join;
use crate::cache::Cache;
use crate::page::{Block, Cell, Page, Table, link, or_dash, parts, plain, spaced_out, styled};
use crate::paths::{Key, Place};
use crate::plan::Plan;
use crate::terms::Term;
use crate::{numbers, words};

const CELLS_PER_PART: usize = 3200;
/// Of each kind.
const MOST_CHOICES: usize = 100;
const STATES: [Term; 5] = [
    ("open", "Anyone can claim it."),
    ("leased", "Someone has claimed it, and has yet to start."),
    ("running", "Someone is running it."),
    ("queued", "Its latest run waits for a grade."),
    ("cooldown", "It rests for a while after a sample."),
];
const MULTIPLIER: Term = (
    "multiplier",
    "A run earns its cost in dollars times this, in points. It can rise while a cell is idle.",
);

pub(crate) struct ListedCell<'a> {
    pub(super) cell: LiveCell<'a>,
    pub(super) state: CellState<'a>,
    figures: CellFigures,
    /// What a claim is paid at. `None` if there can be none just now.
    multiplier: Option<Fraction>,
}

/// A narrower list. Each has a page, so that it can be had without the script.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Only<'a> {
    State(&'a str),
    Agent(&'a str),
    Model(&'a str),
}

impl<'a> Only<'a> {
    fn all_of(it: &ListedCell<'a>) -> impl Iterator<Item = Self> {
        let who = it.cell.contestant;
        [Self::State(it.state.name()), Self::Agent(&who.agent)]
            .into_iter()
            .chain(who.model.as_deref().map(Self::Model))
    }

    fn words(self) -> [&'a str; 2] {
        match self {
            Self::State(name) => ["State", name],
            Self::Agent(name) => ["Agent", name],
            Self::Model(name) => ["Model", name],
        }
    }

    pub(super) fn place(self) -> Place {
        Place::Cells(Some(Key::of(&self.words())))
    }
}

/// The open ones first, each by its multiplier and then by how few samples it has.
pub(super) fn all<'c, 'a>(cache: &'c Cache<'a>) -> &'c [ListedCell<'a>] {
    cache.cells.get_or_init(|| {
        let (ledger, sampling, mut costs) =
            (cache.ledger, cache.ledger.sampling(), CostCache::default());
        let cells = ledger.benchmarks().flat_map(|it| cell_figures(ledger, it, &mut costs));
        let listed = cells.map(|(cell, figures)| {
            let state = cell.state_under(&sampling, cache.now);
            let multiplier = match state {
                CellState::Open { since } => Some(cell.multiplier(cache.now.saturating_sub(since))),
                CellState::Leased(claim) | CellState::Running(claim) => {
                    Some(claim.multiplier.clone())
                }
                CellState::Queued | CellState::Cooldown { .. } => None,
            };
            ListedCell { cell, state, figures, multiplier }
        });
        let mut all: Vec<_> = listed.collect();
        all.sort_by_cached_key(|it| {
            // Floats that are not negative sort as their bits do.
            let pay = it.multiplier.as_ref().map_or(0.0, Fraction::to_f64).to_bits();
            (!matches!(it.state, CellState::Open { .. }), u64::MAX - pay, it.figures.samples)
        });
        all
    })
}

/// Each narrower list, with how many cells it has.
fn choices<'a>(cache: &Cache<'a>) -> BTreeMap<Only<'a>, usize> {
    let mut choices: BTreeMap<_, _> =
        STATES.iter().map(|(name, _)| (Only::State(name), 0)).collect();
    all(cache)
        .iter()
        .flat_map(Only::all_of)
        .for_each(|only| *choices.entry(only).or_default() += 1);
    choices
}

pub(super) fn plan(cache: &Cache<'_>, plan: &mut Plan) {
    plan.always(Place::Cells(None), parts(all(cache).len(), CELLS_PER_PART));
    choices(cache)
        .iter()
        .for_each(|(only, cells)| plan.always(only.place(), parts(*cells, CELLS_PER_PART)));
}

pub(crate) fn page(cache: &Cache<'_>, key: Option<Key>, part: usize) -> Option<Page> {
    let choices = choices(cache);
    let only = match key {
        Some(_) => Some(*choices.keys().find(|only| only.place() == Place::Cells(key))?),
        None => None,
    };
    let title = only.map_or("Cells".to_owned(), |only| format!("Cells: {}", only.words()[1]));
    let mut page = Page::new(title, cache.check_log(None))
        .under(Vec::from_iter(only.map(|_| link(Place::Cells(None), "All cells"))));
    page.is_of_now = true;
    if all(cache).is_empty() {
        page.note("No benchmark has cells to claim.");
        return Some(page);
    }
    let is_wanted =
        |it: &&ListedCell<'_>| only.is_none_or(|only| Only::all_of(it).any(|own| own == only));
    let cells: Vec<_> = all(cache).iter().filter(is_wanted).collect();
    let range = page.part(cells.len(), CELLS_PER_PART, part)?;
    page.add(Block::Paragraph(vec![
        plain("A cell is one task for one model, effort and agent. If you are new, see "),
        link(Place::Join, "what you need and who pays"),
        plain(". Log in once, then unfold an open cell for the command that runs it."),
    ]));
    page.add(Block::Commands(join::login(cache)));
    add_choices(&mut page, &choices);
    page.add(Block::Terms([MULTIPLIER].into_iter().chain(STATES).collect()));

    let titles = [
        "Task",
        "~Benchmark?",
        "Model?",
        "~Effort?",
        "~Agent?",
        "State?",
        ">Multiplier",
        "~>Samples",
        "~>Cost",
    ];
    let mut table = Table::new(&titles).named("cells").class("cells");
    let has_several = cells.iter().any(|it| it.cell.benchmark.name != cells[0].cell.benchmark.name);
    cells[range].iter().for_each(|it| table.row(row(it, has_several)));
    page.add(Block::Pager);
    page.table_or(table.without_unknown_columns(), "There is none just now.");
    Some(page)
}

fn add_choices(page: &mut Page, choices: &BTreeMap<Only<'_>, usize>) {
    let all: Vec<_> = choices.iter().filter(|(_, cells)| **cells > 0).collect();
    let kinds = all.chunk_by(|a, b| a.0.words()[0] == b.0.words()[0]).map(|kind| {
        let links = kind.iter().take(MOST_CHOICES).map(|(only, cells)| {
            link(only.place(), format!("{} ({cells})", only.words()[1])).class("choice")
        });
        (kind[0].0.words()[0].to_owned(), spaced_out(links))
    });
    page.add(Block::Facts(kinds.collect()));
}

fn row(it: &ListedCell<'_>, names_benchmark: bool) -> Vec<Cell> {
    let (LiveCell { benchmark, task, contestant: who, .. }, state) = (it.cell, it.state.name());
    let (task, needs) = (&task.task.name, Needs::of(&who.agent));
    let mut name = vec![link(Place::task(Tier::Regraded, &benchmark.name, task), task)];
    name.extend(needs.warning().into_iter().flat_map(|it| [plain(" "), styled("tag warn", it)]));
    let state = match it.state {
        CellState::Open { .. } if needs != Needs::Dradar => {
            Cell::Command { summary: styled(state, state), command: go(&it.cell, needs) }
        }
        _ => styled(state, state).into(),
    };
    let multiplier =
        it.multiplier.as_ref().map(|it| format!("×{}", numbers::float(it.to_f64(), 1)));
    vec![
        name.into(),
        or_dash(names_benchmark.then_some(&benchmark.name)).into(),
        // A phone has no room for their own columns.
        vec![
            or_dash(who.model.as_ref()),
            styled(
                "aside",
                [who.effort.as_deref(), Some(&*who.agent)]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(" · "),
            ),
        ]
        .into(),
        or_dash(who.effort.as_ref()).into(),
        plain(&who.agent).into(),
        state,
        or_dash(multiplier).into(),
        plain(it.figures.samples).into(),
        or_dash(it.figures.usd.map(numbers::usd)).into(),
    ]
}

fn go(cell: &LiveCell<'_>, needs: Needs) -> String {
    let pick = cell.contestant.cell_name(&cell.task.task.name);
    let [benchmark, pick, agent] =
        [&*cell.benchmark.name, &pick, &cell.contestant.agent].map(words::quoted);
    let script = if needs == Needs::Script {
        format!(" --agent={agent} --script=agent.sh")
    } else {
        String::new()
    };
    format!("benchproof go --benchmark={benchmark} --pick={pick}{script}")
}
