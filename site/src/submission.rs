//! One submitted run, down to its evidence.

use std::collections::BTreeSet;

use benchproof_analysis as analysis;
use benchproof_analysis::Explanation;
use benchproof_analysis::words::spaced;
use benchproof_archive::Archive;
use benchproof_objects::Source;
use benchproof_rules::records::{Body, Contestant, Submission, Tier, Usage};
use benchproof_rules::{Label, Standing, SubmittedRun};

use crate::evidence::{add_listing, add_trajectory, explain, may_show, patch_in, public_files};
use crate::page::{BOARD, Block, Page, Passage, Table, Text, link, or_dash, plain, styled};
use crate::{Result, paths, words};

const MAX_FAILURES_SHOWN: usize = 200;

pub(crate) fn page(
    archive: &Archive,
    submitted: &SubmittedRun<'_>,
    run: &Submission,
) -> Result<Page> {
    let (ledger, submission) = (archive.ledger(), submitted.submission);
    let mut page = Page::new(BOARD, &submitted.task.task.name, format!("why {}", submission.id));
    let policy = ledger.policy();
    let standing = ledger.standing(submitted, &policy);
    let result = match standing {
        Standing::Sample { reward, .. } => styled(
            if reward.is_zero() { "bad" } else { "good" },
            format!("reward {}", reward.decimal()),
        ),
        other => styled("warn", spaced(other.name())),
    };
    let cause = analysis::volunteers_part(ledger, submission, &standing);
    let cause = cause.map(|cause| plain(format!(", since {cause}")));
    let (benchmark, who) = (submitted.benchmark, &submission.contestant);
    // Such a run makes no row, so there may be none to link to.
    let has_row = match standing {
        Standing::Unscored | Standing::Quarantined => false,
        Standing::Void | Standing::Probation => benchmark.lineup.contains(who),
        _ => true,
    };
    let mut facts = vec![
        ("Result", [result].into_iter().chain(cause).collect()),
        match has_row {
            true => row_fact(Tier::Regraded, &benchmark.name, who),
            false => ("Contestant", vec![plain(words::contestant(who))]),
        },
        ("Volunteer", vec![plain(words::key(ledger, submission.volunteer))]),
        ("Agent version", vec![or_dash(submission.agent_version.as_ref())]),
        ("Ending", vec![plain(spaced(run.ending))]),
        (
            "Image",
            vec![or_dash(run.image.map(|image| archive.store().node(image)).transpose()?.map(
                |image| {
                    image.pinned().map_or("the host's programs".to_owned(), |image| {
                        format!("{} ({:.19})", image.name, image.config)
                    })
                },
            ))],
        ),
    ];
    facts.extend(effort_facts(run.duration_ms, run.steps, run.usage.as_ref()));
    page.add(Block::Facts(facts));

    add_grades(&mut page, archive, submitted)?;
    add_remarks(&mut page, archive, submitted)?;
    add_chain(&mut page, archive, submitted)?;
    page.heading("Patch");
    if let Some(artifacts) = public_files(&mut page, archive, run.artifacts) {
        patch_in(&artifacts).into_iter().for_each(|patch| page.add(patch));
        add_listing(&mut page, &artifacts);
    }
    page.heading("Trajectory");
    if let Some(evidence) = public_files(&mut page, archive, run.evidence) {
        add_trajectory(&mut page, &evidence);
    }
    Ok(page)
}

pub(crate) fn row_fact(tier: Tier, benchmark: &Label, who: &Contestant) -> (&'static str, Text) {
    (
        "Row",
        vec![
            link(paths::row(tier, benchmark, who), words::contestant(who)),
            plain(format!(" on {benchmark}")),
        ],
    )
}

pub(crate) fn effort_facts(
    duration_ms: Option<u64>,
    steps: Option<u64>,
    usage: Option<&Usage>,
) -> Vec<(&'static str, Text)> {
    let minutes = duration_ms.map(|ms| format!("{:.1}", ms as f64 / 60_000.0));
    let tokens = usage.map(|Usage { total, complete, .. }| {
        let doubt = if *complete { "" } else { " (incomplete)" };
        format!(
            "{} in, {} read from cache, {} written to it, {} out{doubt}",
            total.input, total.cache_read, total.cache_write, total.output
        )
    });
    let facts =
        [("Minutes", minutes), ("Steps", steps.map(|steps| steps.to_string())), ("Tokens", tokens)];
    facts.into_iter().filter_map(|(name, value)| Some((name, vec![plain(value?)]))).collect()
}

fn add_grades(page: &mut Page, archive: &Archive, run: &SubmittedRun<'_>) -> Result<()> {
    let ledger = archive.ledger();
    for logged in ledger.grades_on(run) {
        let Body::Grade(grade) = archive.entry(logged.index)?.record.body else { continue };
        page.heading(format!("Grade: {}", grade.outcome));
        let hidden = ledger.is_hidden(run.task.tests_files);
        if hidden {
            page.note(
                "The tests are withheld, so until they are revealed this is the grader's word.",
            );
        } else if public_files(page, archive, grade.output).is_some()
            && let Ok(Explanation { reason, failing }) =
                explain(archive, &grade, run.task.tests_files)
        {
            if !reason.is_empty() {
                page.add(Block::Passage(Passage::new("", &reason)));
            }
            for test in failing.iter().take(MAX_FAILURES_SHOWN) {
                let title = format!("{} ({}): {}", test.status, test.list, test.id);
                page.add(Block::Passage(Passage::new(title, &test.reason).folded()));
            }
            if let Some(more @ 1..) = failing.len().checked_sub(MAX_FAILURES_SHOWN) {
                page.note(format!(
                    "And {more} more, which `benchproof show {}` lists.",
                    logged.id.short()
                ));
            }
        }
    }
    Ok(())
}

fn add_remarks(page: &mut Page, archive: &Archive, run: &SubmittedRun<'_>) -> Result<()> {
    let ledger = archive.ledger();
    let mut table = Table::new(&["Remark", "Says"]).unsortable();
    let is_public = |details| may_show(archive, details);
    for (code, seen) in analysis::flags_on(archive, run.submission.id, is_public)? {
        table.row([styled("warn", spaced(code)), or_dash(seen)]);
    }
    let own = ledger.decision(run.submission.index).map(|(index, _)| index);
    if let Some(index) = ledger.voided_by(run.submission.index).or(own)
        && let Body::Review(review) = archive.entry(index)?.record.body
    {
        let reason = analysis::reason_of(archive, index)?;
        table.row([plain(format!("review: {}", review.decision)), or_dash(reason)]);
    }
    if !table.is_empty() {
        page.heading("Flags and reviews");
        page.note("A flag is a doubt for a reviewer. It never changes a reward.");
        page.add(Block::Table(table));
    }
    Ok(())
}

fn add_chain(page: &mut Page, archive: &Archive, run: &SubmittedRun<'_>) -> Result<()> {
    let ledger = archive.ledger();
    let mut chain = BTreeSet::from([0]);
    chain.extend(analysis::chain_of(ledger, run));
    page.heading("Who signed what");
    page.add(Block::Table(crate::log::entries(archive, chain)?.unsortable()));
    Ok(())
}
