//! One task: its instruction, and every row's runs.

use std::collections::{BTreeMap, BTreeSet};

use benchproof_objects::Error;
use benchproof_rules::records::{Contestant, Tier};
use benchproof_rules::{Fraction, Label, Ledger, TaskVersion};

use super::sheet::{named, swatch};
use crate::cache::Cache;
use crate::ledger::volunteers::name_of;
use crate::listing::Listing;
use crate::page::{
    Block, Page, Passage, Table, Text, link, or_dash, parts, plain, spaced_out, styled,
};
use crate::paths::{Key, Place};
use crate::plan::Plan;
use crate::run::evidence::note_absent;
use crate::runs::Listed;
use crate::terms::{self, Fate};
use crate::{Result, numbers, picture, words};

const RUNS_PER_PART: usize = 400;
const MOST_ROWS: usize = 300;
/// A link to a run does not compress, so this bounds the size of a page.
const MOST_CHIPS: usize = 1000;
const MOST_CHIPS_IN_A_CELL: usize = 20;
const MOST_INSTRUCTION_BYTES: u64 = 64 << 10;
const INSTRUCTION: &str = "instruction.md";

/// The latest of these runs, for one of a page's `cells`.
pub(super) fn chips(runs: &[&Listed<'_>], cells: usize) -> Text {
    let most = (MOST_CHIPS / cells.max(1)).clamp(1, MOST_CHIPS_IN_A_CELL);
    let earlier = runs.len().saturating_sub(most);
    let more = (earlier > 0).then(|| styled("soft", format!("{earlier} more,")));
    spaced_out(more.into_iter().chain(runs[earlier..].iter().map(|run| run.chip())))
}

pub(super) fn plan(cache: &Cache<'_>, tier: Tier, plan: &mut Plan) -> Result<()> {
    let runs = cache.runs(tier)?;
    let rows: Vec<BTreeSet<Key>> =
        cache.sheets(tier).iter().map(|it| it.rows.iter().map(|row| row.key).collect()).collect();
    let rows = crate::plan::digest(rows);
    for (benchmark, task) in runs.tasks.keys() {
        let own = runs.of_task(benchmark, task);
        let volunteers = own.iter().filter_map(|run| cache.ledger.submission_at(run.place.0));
        let nicknames: Vec<_> = volunteers.map(|it| cache.ledger.nickname(it.volunteer)).collect();
        plan.stamped(
            Place::task(tier, benchmark, task),
            parts(own.len(), RUNS_PER_PART),
            (&own, nicknames, rows),
        );
    }
    Ok(())
}

pub(crate) fn page(cache: &Cache<'_>, tier: Tier, key: Key, part: usize) -> Result<Option<Page>> {
    let all = cache.runs(tier)?;
    let found = all.tasks.keys().find(|(benchmark, task)| Key::of(&[benchmark, task]) == key);
    let Some(&(benchmark, task)) = found else { return Ok(None) };
    let tasks = link(Place::Grid(tier, Key::of(&[benchmark])), format!("Tasks of {benchmark}"));
    let mut page = Page::new(task, cache.check_board(tier, benchmark, None)?)
        .under(vec![link(Place::Board, "Leaderboard"), tasks]);
    let runs = all.of_task(benchmark, task);
    let Some(range) = page.part(runs.len(), RUNS_PER_PART, part) else { return Ok(None) };
    page.note_tier(tier);
    if part == 0 {
        add_statement(&mut page, cache, tier, (benchmark, task));
        add_rows(&mut page, cache, tier, &runs);
    }

    let titles = ["Row", "Run", "=Standing?", "~>Minutes", "~Volunteer", "~=Time"];
    let mut table = Table::new(&titles).named("runs");
    for run in runs.iter().rev().take(range.end).skip(range.start) {
        let volunteer =
            cache.ledger.submission_at(run.place.0).map(|it| name_of(cache.ledger, it.volunteer));
        table.row([
            plain(words::contestant(run.contestant)),
            run.chip(),
            plain(run.fate.name()),
            or_dash(run.duration_ms.map(|ms| numbers::float(ms as f64 / 60e3, 1))),
            volunteer.unwrap_or_else(|| or_dash(None::<&str>)),
            styled("soft", words::moment(run.time)),
        ]);
    }
    page.section("runs", "Every run, latest first");
    page.add(Block::Pager);
    page.table_or(table.without_unknown_columns(), "Nobody has run it yet.");
    let fates: BTreeSet<Fate> = runs.iter().map(|run| run.fate).collect();
    page.add(Block::Terms(
        [terms::REWARD].into_iter().chain(fates.into_iter().map(Fate::term)).collect(),
    ));
    Ok(Some(page))
}

/// The task's latest version, even if it has been retired.
fn latest<'a>(ledger: &'a Ledger, (benchmark, name): (&Label, &Label)) -> Option<&'a TaskVersion> {
    ledger
        .task_versions()
        .filter(|it| it.task.benchmark == *benchmark && it.task.name == *name)
        .last()
}

fn add_statement(page: &mut Page, cache: &Cache<'_>, tier: Tier, names: (&Label, &Label)) {
    let ledger = cache.ledger;
    let Some(version) = latest(ledger, names) else {
        return page
            .note("It is only a name in imported results, so the log has no instruction for it.");
    };
    let off_board = match ledger.task_in(version.slot) {
        None => Some("It has been retired, and its runs no longer count."),
        Some(_) if ledger.is_quarantined(version) => {
            Some("It is quarantined: off the board until its tests are mended.")
        }
        Some(_) if !version.task.scored => {
            Some("It is a public example: graded, but never on the board.")
        }
        Some(_) => None,
    };
    if let Some(why) = off_board.filter(|_| tier == Tier::Regraded) {
        page.add(Block::Verdict("warn", vec![plain(why)]));
    }
    let tests = if ledger.is_hidden(version.tests_files) { "withheld" } else { "public" };
    let minutes = version
        .limits
        .timeout_ms
        .map(|ms| format!("{} minutes", numbers::float(ms as f64 / 60e3, 0)));
    page.facts([
        (
            "Record",
            Some(crate::ledger::entries::link_to_entry(
                version.index,
                format!("entry {}", version.index),
            )),
        ),
        ("Time limit", minutes.map(plain)),
        ("Tests", Some(plain(tests))),
    ]);
    page.heading("Instruction");
    if tier == Tier::Reported {
        page.note(
            "This is the log's task of the same name. Nobody has checked that these runs faced it.",
        );
    }
    let listing = Listing::with_removed(cache.archive, version.task.files.into());
    let text = listing.and_then(|it| {
        it.topmost(INSTRUCTION).map(|id| it.read(id, MOST_INSTRUCTION_BYTES)).transpose()
    });
    match text {
        Ok(Some(text)) => page
            .add(Block::Passage(Passage::new("", &String::from_utf8_lossy(&text)).class("prose"))),
        Ok(None) => page.note("It has none."),
        Err(Error::PastLimit { .. }) => page.note(format!(
            "It is too long to show. `benchproof store checkout {} DIR` gives the task's files.",
            version.task.files.id().short()
        )),
        Err(_) => note_absent(page),
    }
    page.add(Block::Pictures(picture::of_task(cache, version)));
}

fn add_rows(page: &mut Page, cache: &Cache<'_>, tier: Tier, runs: &[&Listed<'_>]) {
    let Some(benchmark) = runs.first().map(|run| run.benchmark) else { return };
    let mut by_row: BTreeMap<&Contestant, Vec<&Listed<'_>>> = BTreeMap::new();
    runs.iter().for_each(|run| by_row.entry(run.contestant).or_default().push(run));
    let with_mean = by_row.into_iter().map(|(who, runs)| {
        let rewards =
            || runs.iter().filter(|run| run.fate == Fate::Sample).filter_map(|run| run.reward);
        (rewards().sum::<Fraction>().checked_div(&(rewards().count() as u64).into()), who, runs)
    });
    let mut rows: Vec<_> = with_mean.collect();
    rows.sort_by(|a, b| b.0.cmp(&a.0));

    let mut table = Table::new(&["Row", ">Mean", "Runs, oldest first"]).named("rows");
    for (mean, who, runs) in rows.iter().take(MOST_ROWS) {
        let name = match cache.row(tier, Key::row(benchmark, who)) {
            Some(_) => named(tier, benchmark, who),
            None => vec![swatch(who), plain(words::contestant(who))],
        };
        let mean = or_dash(mean.as_ref().map(numbers::reward));
        table.row([name, vec![mean], chips(runs, rows.len().min(MOST_ROWS))]);
    }
    page.heading("By row");
    page.table(table);
    if rows.len() > MOST_ROWS {
        page.note(format!("These are the best {MOST_ROWS}. The list below has the runs of all."));
    }
}
