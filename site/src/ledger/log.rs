//! The log at a glance: its size, board, witnesses, policies and keys.

use benchproof_analysis::{self as analysis, Field};
use benchproof_formats::count;
use benchproof_rules::records::{Body, Kind, Policy, Role};

use super::entries::{self, link_to_entry};
use crate::cache::Cache;
use crate::numbers::grouped;
use crate::page::{Block, Page, Passage, Table, link, or_dash, plain, styled};
use crate::paths::Place;
use crate::{Result, words};

const LATEST_ENTRIES: u64 = 25;
const LATEST_POLICIES: usize = 200;
const MOST_KEYS: usize = 500;

pub(crate) fn page(cache: &Cache<'_>) -> Result<Page> {
    let (ledger, tier) = (cache.ledger, cache.policy.tier);
    let board = cache.board(tier)?.id;
    let mut check = cache.check_log(Some(format!("board {}", cache.pinned(tier))));
    check.prints.insert(0, ("board", board));
    let mut page = Page::new("The log", check);
    page.note("Every signed record enters this log, and none ever leaves it. The board is a function of the log alone.");
    let cosigned = cache.settings.cosigned(cache.archive.log());
    let witnesses = cosigned.as_ref().map_or(
        styled("warn", "None is known to have cosigned a checkpoint"),
        |it| {
            let names: Vec<&str> =
                it.note().signers().filter(|name| *name != ledger.origin()).collect();
            plain(format!("{}, at {}", names.join(", "), count(it.unverified().size, "entry")))
        },
    );
    let facts = [
        ("Origin", plain(ledger.origin())),
        ("Entries", plain(grouped(ledger.size()))),
        ("Board", styled("code", board)),
        ("Witnesses", witnesses),
    ];
    page.facts(facts.map(|(name, value)| (name, Some(value))));
    page.note(
        "A checkpoint is the log's signed size and root hash. A witness cosigns only one that extends \
         the last that it saw, which counts once `verify` has checked it against your own trust policy.",
    );
    let newest = cache.archive.log().checkpoint();
    if let Some(cosigned) = &cosigned {
        page.add(Block::Passage(Passage::new(
            "The last cosigned checkpoint",
            &cosigned.to_string(),
        )));
    }
    if cosigned.is_none_or(|it| it.unverified().size < newest.unverified().size) {
        page.add(Block::Passage(Passage::new("The newest checkpoint", &newest.to_string())));
    }

    page.section("look-up", "Find an entry");
    entries::add_look_up(&mut page, ledger);
    page.heading("Latest entries");
    page.table(entries::table(
        cache,
        (ledger.size().saturating_sub(LATEST_ENTRIES)..ledger.size()).rev(),
        false,
    )?);
    page.section("policies", "Policies");
    add_policies(&mut page, cache)?;
    page.section("keys", "Keys");
    add_keys(&mut page, cache)?;
    Ok(page)
}

fn add_policies(page: &mut Page, cache: &Cache<'_>) -> Result<()> {
    let ledger = cache.ledger;
    page.note("A policy says how samples become the board. The latest is in force.");
    let mut table = Table::new(&[">Entry", "~=From", "State", "Every key"]);
    let indexes = (0..ledger.size()).rev().filter_map(|index| Some((index, ledger.entry(index)?)));
    for (index, entry) in
        indexes.filter(|(_, entry)| entry.kind == Kind::Policy).take(LATEST_POLICIES)
    {
        let Body::Policy(policy) = cache.archive.entry(index)?.record.body else { continue };
        let state = match index {
            _ if ledger.is_annulled(index) => styled("bad", "annulled"),
            _ if ledger.policy_entry() == Some(index) => styled("good", "in force"),
            _ => styled("soft", "replaced"),
        };
        table.row([
            link_to_entry(index, index),
            plain(words::moment(entry.time)),
            state,
            styled("settings", keys_of(&policy)),
        ]);
    }
    let (class, state) =
        if ledger.policy_entry().is_none() { ("good", "in force") } else { ("soft", "replaced") };
    let default = styled("settings", keys_of(&Policy::default()));
    table.row([or_dash(None::<u64>), plain("The default"), styled(class, state), default]);
    page.table(table);
    Ok(())
}

fn keys_of(policy: &Policy) -> String {
    let line = |(key, value): (&str, Field)| format!("{key} = {}", serde_json::json!(value));
    analysis::policy_fields(policy).into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn add_keys(page: &mut Page, cache: &Cache<'_>) -> Result<()> {
    let mut table = Table::new(&["Key", "Roles"]);
    let holders = analysis::roles_by_key(cache.archive)?;
    for it in holders
        .iter()
        .filter(|it| it.roles.iter().any(|role| *role != Role::Volunteer))
        .take(MOST_KEYS)
    {
        table.row([plain(format!("{:#}", it.holder)), plain(analysis::words::roles(&it.roles))]);
    }
    page.table(table);
    page.add(Block::Links(vec![link(Place::Volunteers, "Volunteers' keys")]));
    Ok(())
}
