//! Everyone who has volunteered, with their points.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use benchproof_analysis::{Ban, Named};
use benchproof_rules::records::Role;
use benchproof_rules::{Balance, Ledger};
use benchproof_signer::PublicKey;

use crate::cache::Cache;
use crate::page::{Block, Check, Page, Span, Table, link, or_dash, parts, plain, styled};
use crate::paths::{Key, Place};
use crate::plan::Plan;
use crate::{Result, numbers, words};

const PER_PART: usize = 500;

pub(crate) struct Roll {
    /// Those who have claimed, submitted, been vouched for or been banned.
    pub(super) keys: BTreeMap<Key, PublicKey>,
    pub(super) all_time: HashMap<PublicKey, Balance>,
    pub(super) this_month: HashMap<PublicKey, Balance>,
}

pub(super) fn roll<'c>(cache: &'c Cache<'_>) -> &'c Roll {
    cache.roll.get_or_init(|| {
        let ledger = cache.ledger;
        let mut keys: BTreeSet<_> = ledger.claims().iter().map(|claim| claim.volunteer).collect();
        keys.extend(ledger.submissions().iter().map(|submission| submission.volunteer));
        keys.extend(
            ledger.grants().filter(|(_, role)| *role == Role::Volunteer).map(|(key, _)| key),
        );
        let balances =
            |month| ledger.points(month).into_iter().map(|it| (it.volunteer, it)).collect();
        Roll {
            keys: keys.into_iter().map(|key| (Key::volunteer(key), key)).collect(),
            all_time: balances(None),
            this_month: balances(Some(ledger.month_at(cache.now))),
        }
    })
}

/// As a link to its page. It must have submitted or claimed.
pub(crate) fn name_of(ledger: &Ledger, volunteer: PublicKey) -> Span {
    link(Place::Volunteer(Key::volunteer(volunteer)), Named::of(ledger, volunteer))
}

pub(super) fn standing(ledger: &Ledger, volunteer: PublicKey) -> (&'static str, &'static str) {
    match volunteer {
        _ if ledger.is_banned(volunteer) => ("bad", "banned"),
        _ if ledger.is_on_probation(volunteer) => ("warn", "on probation"),
        _ => ("good", "vouched for"),
    }
}

pub(super) fn check(cache: &Cache<'_>) -> Check {
    let points = format!("points --at {}", cache.ledger.size());
    let mut check =
        cache.check_log(Some(format!("{points} --month {}", cache.ledger.month_at(cache.now))));
    check.commands.insert(0, points);
    check
}

pub(super) fn plan(cache: &Cache<'_>, plan: &mut Plan) {
    plan.always(Place::Volunteers, parts(roll(cache).keys.len(), PER_PART));
}

pub(crate) fn page(cache: &Cache<'_>, part: usize) -> Result<Option<Page>> {
    let (ledger, Roll { keys, all_time, this_month }) = (cache.ledger, roll(cache));
    let mut page = Page::new("Volunteers", check(cache));
    let Some(range) = page.part(keys.len(), PER_PART, part) else { return Ok(None) };
    page.add(Block::Paragraph(vec![
        styled("soft", "Points are derived from the log, like the board. They reward the cost of a run, never its result. \
            A key on probation earns its points once someone vouches for it. "),
        link(Place::Join, "Take part"),
    ]));
    let rank = |balances: &HashMap<_, Balance>, key| balances.get(key).map(|it| it.rank);
    let mut keys: Vec<&PublicKey> = keys.values().collect();
    keys.sort_by_key(|key| [this_month, all_time].map(|it| rank(it, *key).unwrap_or(u32::MAX)));

    let month = format!(">{}", ledger.month_at(cache.now));
    let titles = [
        ">Rank",
        "Volunteer",
        "~GitHub",
        "~=Standing?",
        &month,
        ">All time",
        "~>Runs",
        "~>Streak in days",
    ];
    let mut table = Table::new(&titles).named("volunteers");
    for key in keys[range].iter().copied() {
        let (balance, (class, standing)) = (all_time.get(key), standing(ledger, *key));
        let points = |it: Option<&Balance>| or_dash(it.map(|it| numbers::points(&it.points)));
        table.row([
            or_dash(rank(this_month, key)).class("soft"),
            name_of(ledger, *key),
            or_dash(ledger.profile(*key).and_then(|profile| profile.github.as_ref())),
            styled(class, standing),
            points(this_month.get(key)),
            points(balance),
            or_dash(balance.map(|it| it.runs)),
            or_dash(balance.map(|it| it.streak)),
        ]);
    }
    page.note("Ranks are by this month's points.");
    page.add(Block::Pager);
    page.table_or(table.without_unknown_columns(), "Nobody has volunteered yet.");
    if part == 0 {
        add_bans(&mut page, cache)?;
    }
    Ok(Some(page))
}

fn add_bans(page: &mut Page, cache: &Cache<'_>) -> Result<()> {
    const LATEST: usize = 100;
    let mut table = Table::new(&["Volunteer", "Cause", "Reason", ">Entry"]);
    for banned in benchproof_analysis::banned(cache.archive)?.into_iter().rev().take(LATEST) {
        let Ban { index, cheating, reason } = banned.ban;
        table.row([
            plain(banned.volunteer),
            plain(if cheating { "cheating" } else { "revoked" }),
            or_dash(reason.map(|it| words::clipped(&it, 300))),
            super::entries::link_to_entry(index, index),
        ]);
    }
    if !table.is_empty() {
        page.heading("Latest bans");
        page.table(table);
    }
    Ok(())
}
