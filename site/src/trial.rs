//! One imported trial.

use benchproof_archive::Archive;
use benchproof_objects::Id;
use benchproof_rules::records::{Import, ReportedTrial, Tier};

use crate::evidence::{add_trajectory, patch_in, public_files};
use crate::page::{BOARD, Block, Page, or_dash, plain, styled};
use crate::submission::{effort_facts, row_fact};
use crate::{Result, words};

pub(crate) fn page(
    archive: &Archive,
    (index, id): (u64, Id),
    import: &Import,
    trial: &ReportedTrial,
) -> Result<Page> {
    let mut page = Page::new(BOARD, &trial.task, format!("show {id}"));
    let caveat = "This result was imported as someone stated it. No grader has replayed it.";
    page.add(Block::Paragraph(vec![styled("tag warn", "reported"), plain(format!(" {caveat}"))]));
    let result = trial
        .reward
        .as_ref()
        .map_or("error".to_owned(), |reward| format!("reward {}", reward.decimal()));
    let mut facts = vec![
        ("Result", vec![plain(result)]),
        row_fact(Tier::Reported, &import.benchmark, &trial.contestant),
        ("Agent version", vec![or_dash(trial.agent_version.as_ref())]),
        ("Finished", vec![or_dash(trial.finished_at.map(words::moment))]),
    ];
    facts.extend(effort_facts(trial.duration_ms, trial.steps, trial.usage.as_ref()));
    page.add(Block::Facts(facts));
    page.heading("Who signed what");
    page.add(Block::Table(crate::log::entries(archive, [0, index])?.unsortable()));
    if let Some(evidence) =
        trial.evidence.and_then(|tree| public_files(&mut page, archive, tree.into()))
    {
        if let Some(patch) = patch_in(&evidence) {
            page.heading("Patch");
            page.add(patch);
        }
        page.heading("Trajectory");
        add_trajectory(&mut page, &evidence);
    }
    Ok(page)
}
