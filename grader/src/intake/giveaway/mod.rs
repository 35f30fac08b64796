//! Looks through the agent's image for the solution and the hidden tests, as the agent could.

mod search;
mod secrets;

use std::collections::BTreeSet;

use benchproof_formats::task::TaskFolder;
use benchproof_objects::Files;
use benchproof_sandbox::Session;
use search::Search;
use secrets::{Passage, Secret};

use super::error::{IntakeError, Result};
use super::event::{Event, Tell, Warning};

/// Less than this share of a secret is to be expected: new code is much like the old.
const PERCENT_TO_WARN: usize = 50;
const PLACES_SHOWN: usize = 10;

/// `solved` is what the oracle handed in, and `untouched` what an agent that did nothing did.
pub(super) fn check(
    session: &Session,
    task: &TaskFolder,
    [solved, untouched]: [&Files; 2],
    tell: Tell<'_>,
) -> Result<()> {
    let secrets = secrets::of(task, solved, untouched);
    // The host's programs are not the task's, and differ on each volunteer's machine.
    let left_out = if session.used(None).host_image { &["/usr"][..] } else { &[] };
    let mut search = Search::new(session, secrets.iter().flat_map(|it| &it.passages), left_out)?;
    if let Some(why) = &search.gap {
        tell(Event::Warning(Warning::ImageNotSearched { task: &task.name, why }));
    }
    for Secret { what, passages, percent_to_refuse } in &secrets {
        let whole = passages.iter().map(|it| it.weight).sum::<usize>().max(1);
        let percent_of =
            |part: &[&Passage]| 100 * part.iter().map(|it| it.weight).sum::<usize>() / whole;
        let least = percent_to_refuse.unwrap_or(100).min(PERCENT_TO_WARN);
        let likely: Vec<_> = passages.iter().filter(|it| search.may_find(it)).collect();
        if percent_of(&likely) < least {
            continue;
        }
        let (mut found, mut places) = (Vec::new(), BTreeSet::new());
        for passage in likely {
            if let Some(place) = search.find(passage)? {
                found.push(passage);
                places.insert(place);
            }
        }
        let places: Vec<_> = places.iter().take(PLACES_SHOWN).map(ToString::to_string).collect();
        let (percent, places) = (percent_of(&found), places.join(", "));
        if percent_to_refuse.is_some_and(|limit| percent >= limit) {
            return Err(IntakeError::GivesAway { what, places });
        } else if percent >= PERCENT_TO_WARN {
            let task = &task.name;
            tell(Event::Warning(Warning::MayGiveAway { task, what, percent, places: &places }));
        }
    }
    Ok(())
}
