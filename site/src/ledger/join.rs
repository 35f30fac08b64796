//! The way in for a newcomer.

use std::collections::BTreeMap;

use benchproof_formats::count;
use benchproof_rules::{CellState, Label, PROBATION_CLAIMS, PROBATION_WAITING};

use super::agents::Needs;
use super::cells::{self, Only};
use crate::cache::Cache;
use crate::page::{Block, Page, Table, Text, link, plain, styled, with_code};
use crate::paths::Place;
use crate::words::quoted;

const MOST_AGENTS: usize = 200;

pub(super) fn login(cache: &Cache<'_>) -> Text {
    vec![plain("benchproof login "), cache.hub_span()]
}

pub(crate) fn page(cache: &Cache<'_>) -> Page {
    let ledger = cache.ledger;
    let mut page = Page::new("Take part", cache.check_log(None));
    page.is_of_now = true;
    page.say(
        "This leaderboard is filled by volunteers. You run an agent on a task, on your own machine, \
         and send in its signed work. A grader runs the tests on that, and the result enters the board.",
    );
    let mut open: BTreeMap<&Label, usize> = BTreeMap::new();
    for it in cells::all(cache) {
        *open.entry(&it.cell.contestant.agent).or_default() +=
            usize::from(matches!(it.state, CellState::Open { .. }));
    }
    if open.is_empty() {
        page.add(Block::Verdict(
            "warn",
            vec![plain("No benchmark has cells to claim, so there is nothing to run just now.")],
        ));
    }
    if !ledger.is_enrolment_open() {
        let says = "Enrolment is closed. Send the operator what `benchproof key show` prints, and ask for the role of volunteer.";
        page.add(Block::Verdict("warn", with_code("", says)));
    }

    page.heading("What you need");
    page.say(
        "Linux, Docker, npm, and the benchproof program, which `cargo install --locked --path cli` \
         builds from its source. Then what one of these agents needs:",
    );
    let mut table = Table::new(&["Agent", "Needs", ">Open cells"]);
    for (agent, open) in open.iter().take(MOST_AGENTS) {
        table.row([
            link(Only::Agent(agent).place(), agent),
            plain(Needs::of(agent).in_full()),
            plain(open),
        ]);
    }
    page.table_or(table, "None is in play.");

    page.heading("Who pays");
    page.say(
        "You do. Each run uses your own subscription or API key, which is never sent to the hub, and \
         nobody pays you back. `--max-cost` and `--max-time` bound a run. You earn points: the run's \
         cost at API prices times its cell's multiplier, whether it passes or fails.",
    );
    page.say("What you send, the agent's patch and its trajectory, becomes public. Credentials are scrubbed from it first.");

    page.heading("Start");
    let runnable = open.iter().filter(|(agent, _)| Needs::of(agent) != Needs::Dradar);
    let first = runnable.max_by_key(|(agent, open)| (Needs::of(agent) == Needs::Login, **open));
    add_commands(&mut page, cache, first.map(|(agent, _)| *agent));
    page.add(Block::Links(vec![link(Place::Cells(None), "Choose a cell yourself")]));

    if ledger.rules().has_probation() {
        page.section("probation", "Probation");
        page.say(format!(
            "Keys are free, so a new one is on probation until an operator or a reviewer vouches for it. \
             You can run at once, with up to {} at a time and {} waiting for a grade. Your runs are \
             shown beside the board. They count, and earn their points, from the moment that you are \
             vouched for. `login` prints what to send to the operator for that.",
            count(PROBATION_CLAIMS, "cell"),
            count(PROBATION_WAITING, "run"),
        ));
    }
    page
}

fn add_commands(page: &mut Page, cache: &Cache<'_>, agent: Option<&Label>) {
    let mut commands = login(cache);
    if let Some(agent) = agent {
        let (needs, agent) = (Needs::of(agent), quoted(agent));
        let rest = match needs {
            Needs::Script => format!("go --agent={agent} --script=agent.sh --auto 1"),
            _ => format!("doctor --agent={agent}\nbenchproof go --agent={agent} --auto 1"),
        };
        commands.push(plain(format!("\nbenchproof {rest}\nbenchproof status")));
    }
    page.add(Block::Commands(commands));
    if cache.settings.addresses.hub.is_none() {
        page.add(Block::Paragraph(vec![styled(
            "warn",
            "HUB is the hub's address. This copy does not know it, so ask the operator.",
        )]));
    }
    page.note(
        "`login` makes your key, and pins the key that the hub offers for its log. Add `--nickname NAME` \
         to be listed by name, and `--trust FILE` if you have that key from elsewhere. `go` claims the \
         cell that is most needed, runs it, and sends the result.",
    );
}
