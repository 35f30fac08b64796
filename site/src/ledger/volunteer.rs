//! One volunteer: its standing, its points by cause, and its runs.

use std::collections::BTreeSet;

use benchproof_analysis::{Ban, Named};
use benchproof_rules::records::Tier;
use benchproof_rules::{Balance, Fraction};
use benchproof_signer::PublicKey;

use super::volunteers::{check, roll, standing};
use crate::cache::Cache;
use crate::page::{Block, Page, Table, link, or_dash, parts, plain, styled};
use crate::paths::{Key, Place};
use crate::plan::Plan;
use crate::runs::Listed;
use crate::terms::Fate;
use crate::{Result, numbers, words};

const RUNS_PER_PART: usize = 500;

/// Its submissions and its abandoned claims, latest first.
fn runs_of<'c, 'a>(cache: &'c Cache<'a>, key: PublicKey) -> Result<Vec<&'c Listed<'a>>> {
    let (ledger, all) = (cache.ledger, cache.runs(Tier::Regraded)?);
    let claims =
        ledger.claims_of(key).filter(|claim| claim.submission.is_none()).map(|it| it.index);
    let indexes: BTreeSet<u64> =
        ledger.submissions_of(key).map(|it| it.index).chain(claims).collect();
    Ok(indexes.into_iter().rev().flat_map(|index| all.at((index, 0))).collect())
}

pub(super) fn plan(cache: &Cache<'_>, plan: &mut Plan) -> Result<()> {
    let (ledger, roll) = (cache.ledger, roll(cache));
    for (name, key) in &roll.keys {
        let runs = runs_of(cache, *key)?;
        let balances = format!("{:?}", [&roll.all_time, &roll.this_month].map(|it| it.get(key)));
        let github = ledger.profile(*key).map(|profile| &profile.github);
        let who = (ledger.nickname(*key), github, standing(ledger, *key), ledger.ban(*key));
        let month = ledger.month_at(cache.now).to_string();
        plan.stamped(
            Place::Volunteer(*name),
            parts(runs.len(), RUNS_PER_PART),
            (&runs, balances, who, month),
        );
    }
    Ok(())
}

pub(crate) fn page(cache: &Cache<'_>, name: Key, part: usize) -> Result<Option<Page>> {
    let (ledger, roll) = (cache.ledger, roll(cache));
    let Some(&key) = roll.keys.get(&name) else { return Ok(None) };
    let mut page = Page::new(Named::of(ledger, key), check(cache))
        .under(vec![link(Place::Volunteers, "Volunteers")]);
    let runs = runs_of(cache, key)?;
    let Some(range) = page.part(runs.len(), RUNS_PER_PART, part) else { return Ok(None) };
    if part == 0 {
        add_standing(&mut page, cache, key)?;
        add_points(&mut page, cache, key);
    }

    let sampling = ledger.sampling();
    let mut table =
        Table::new(&["Task", "~Row", "Run", "~=Standing?", ">Points", "~=Logged"]).named("runs");
    for run in &runs[range] {
        let earning =
            ledger.submission_at(run.place.0).and_then(|it| ledger.earning(it, &sampling));
        table.row([
            link(Place::task(Tier::Regraded, run.benchmark, run.task), run.task),
            plain(words::contestant(run.contestant)),
            run.chip(),
            plain(run.fate.name()),
            or_dash(earning.map(|it| numbers::points(&it.points))),
            styled("soft", words::moment(run.time)),
        ]);
    }
    page.heading("Runs, latest first");
    page.add(Block::Pager);
    page.table_or(table, "It has sent none.");
    let fates: BTreeSet<Fate> = runs.iter().map(|run| run.fate).collect();
    page.add(Block::Terms(fates.into_iter().map(Fate::term).collect()));
    Ok(Some(page))
}

fn add_standing(page: &mut Page, cache: &Cache<'_>, key: PublicKey) -> Result<()> {
    let ledger = cache.ledger;
    let (class, _) = standing(ledger, key);
    let says = match Ban::of(cache.archive, key)? {
        Some(ban) => {
            page.is_incomplete |= ban.cheating && ban.reason.is_none();
            format!("It is {}", words::clipped(&ban.to_string(), 2000))
        }
        None if ledger.is_on_probation(key) => {
            "On probation. Its runs count, and earn their points, once an operator or a reviewer vouches for it.".to_owned()
        }
        None => "In good standing: its runs count.".to_owned(),
    };
    page.add(Block::Verdict(class, vec![plain(says)]));
    let (roll, month) = (roll(cache), ledger.month_at(cache.now));
    let ranked = |it: &Balance| {
        plain(format!("{} points, at rank {}", numbers::points(&it.points), it.rank))
    };
    page.facts([
        ("Key".to_owned(), Some(styled("code", key.fingerprint()))),
        ("GitHub".to_owned(), ledger.profile(key).and_then(|it| it.github.as_ref()).map(plain)),
        (format!("In {month}"), roll.this_month.get(&key).map(ranked)),
        ("All time".to_owned(), roll.all_time.get(&key).map(ranked)),
        ("Days in a row".to_owned(), roll.all_time.get(&key).map(|it| plain(it.streak))),
    ]);
    Ok(())
}

fn add_points(page: &mut Page, cache: &Cache<'_>, key: PublicKey) {
    page.heading("Points by cause");
    let Some(balance) = roll(cache).all_time.get(&key) else {
        return page
            .note("It has none. A run earns points if it was claimed, and is or was a sample.");
    };
    let (ledger, sampling) = (cache.ledger, cache.ledger.sampling());
    let earnings: Vec<_> =
        ledger.submissions_of(key).filter_map(|it| ledger.earning(it, &sampling)).collect();
    let mut table = Table::new(&["Cause", ">Runs", ">Points"]);
    let causes = [
        (false, "Runs, at their cost times their cell's multiplier"),
        (true, "Runs of unknown cost, at the operator's estimate times the multiplier"),
    ];
    for (is_estimated, cause) in causes {
        let own = || earnings.iter().filter(|it| it.estimated == is_estimated);
        let points: Fraction = own().map(|it| &it.points).sum();
        table.row([plain(cause), plain(own().count()), plain(numbers::points(&points))]);
    }
    table.row([
        plain("Days with a sample, and streaks of them"),
        plain(""),
        plain(numbers::points(&balance.bonus)),
    ]);
    table.row(
        ["Total".to_owned(), balance.runs.to_string(), numbers::points(&balance.points)]
            .map(|it| styled("score", it)),
    );
    page.table(table);
}
