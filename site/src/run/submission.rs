//! One submitted run.

use std::collections::BTreeSet;

use benchproof_analysis::words::spaced;
use benchproof_analysis::{self as analysis, Explanation};
use benchproof_objects::{Id, Source};
use benchproof_rules::records::{Body, Counts, Ending, Kind, Submission, Tier};
use benchproof_rules::{
    Fraction, LoggedGrade, LoggedSubmission, Standing, SubmittedRun, TaskVersion,
};
use rayon::prelude::*;

use super::evidence::{self, Failure, public_files};
use super::layers::add_layers;
use super::standing::{InCell, add_remarks, add_verdict, remarks};
use crate::cache::Cache;
use crate::ledger::entries;
use crate::ledger::volunteers::name_of;
use crate::page::{Block, Page, Passage, link, or_dash, plain, styled};
use crate::paths::Place;
use crate::plan::{Plan, digest, digest_of_entries};
use crate::runs::fates;
use crate::terms::{self, Fate};
use crate::{Result, numbers, picture, words};

/// A submission in one benchmark, even if its task has left the board since.
struct Counted<'a> {
    run: SubmittedRun<'a>,
    fate: Fate,
}

impl<'a> Counted<'a> {
    fn all(cache: &Cache<'a>, submission: &'a LoggedSubmission) -> Vec<Self> {
        let counted = |(task, fate, _): (&'a TaskVersion, Fate, _)| {
            let (benchmark, name, contestant) =
                (&task.task.benchmark, &task.task.name, &submission.contestant);
            let cell = InCell {
                tier: Tier::Regraded,
                place: (submission.index, 0),
                benchmark,
                task: name,
                contestant,
            };
            let current = cache.ledger.runs_of(submission).find(|run| run.task.slot == task.slot);
            let (benchmark, comparable) = (cache.ledger.benchmark(benchmark)?, true);
            let run = current.unwrap_or(SubmittedRun { submission, task, benchmark, comparable });
            Some(Self { run, fate: cell.within_window(cache, fate) })
        };
        fates(cache.ledger, &cache.policy, submission).into_iter().filter_map(counted).collect()
    }

    /// A run that is off the board, or that anyone could have made up, may have no row.
    fn has_row(&self) -> bool {
        match self.fate {
            Fate::Unscored | Fate::Quarantined | Fate::Retired | Fate::Replaced => false,
            Fate::Void | Fate::Probation => {
                self.run.benchmark.lineup.contains(&self.run.submission.contestant)
            }
            _ => true,
        }
    }
}

/// Its own, those of its grades, and any finding that its volunteer cheated.
fn reviews(cache: &Cache<'_>, submission: &LoggedSubmission) -> Result<Vec<u64>> {
    let mut all =
        cache.reviews.of(cache.archive, &[submission.id.into(), submission.artifacts.id()])?;
    all.extend(cache.ledger.voided_by(submission.index).filter(|it| !all.contains(it)));
    Ok(all)
}

/// The positions of the entries that its page rests on.
fn chain(
    cache: &Cache<'_>,
    submission: &LoggedSubmission,
    counted: &[Counted<'_>],
) -> Result<BTreeSet<u64>> {
    let mut chain = BTreeSet::from([0, submission.index]);
    chain.extend(counted.iter().flat_map(|it| analysis::chain_of(cache.ledger, &it.run)));
    chain.extend(reviews(cache, submission)?);
    Ok(chain)
}

pub(super) fn plan(cache: &Cache<'_>, plan: &mut Plan) -> Result<()> {
    let all = cache.ledger.submissions();
    let stamps = (0..all.len()).into_par_iter().map(|at| &all[at]).map(|submission| {
        let counted = Counted::all(cache, submission);
        let entries = digest_of_entries(cache.ledger, chain(cache, submission, &counted)?);
        let fates: Vec<Fate> = counted.iter().map(|it| it.fate).collect();
        let grades: Vec<u64> =
            grades(cache, &counted).iter().map(|(grade, _)| grade.index).collect();
        let shown = digest((entries, fates, cache.ledger.nickname(submission.volunteer)));
        Ok((Id::from(submission.id), shown, digest(grades)))
    });
    for (record, shown, grades) in stamps.collect::<Result<Vec<_>>>()? {
        plan.stamped_part(Place::Run(record, 0), 0, shown);
        plan.stamped_part(Place::Files(record, 0), 0, grades);
    }
    Ok(())
}

/// In log order, each with the task whose tests gave it.
fn grades<'a>(
    cache: &Cache<'a>,
    counted: &[Counted<'a>],
) -> Vec<(&'a LoggedGrade, &'a TaskVersion)> {
    let of_run =
        |run: SubmittedRun<'a>| cache.ledger.grades_on(&run).map(move |grade| (grade, run.task));
    let mut all: Vec<_> = counted.iter().flat_map(|it| of_run(it.run)).collect();
    all.sort_by_key(|(grade, _)| grade.index);
    all.dedup_by_key(|(grade, _)| grade.index);
    all
}

/// The position of its first grade whose output may be shown.
pub(super) fn first_public_grade<'a>(
    cache: &Cache<'a>,
    submission: &'a LoggedSubmission,
) -> Option<u64> {
    let all = grades(cache, &Counted::all(cache, submission));
    all.iter()
        .find(|(_, task)| !cache.ledger.is_hidden(task.tests_files))
        .map(|(grade, _)| grade.index)
}

pub(super) fn page<'a>(cache: &Cache<'a>, logged: &'a LoggedSubmission) -> Result<Option<Page>> {
    let Body::Submission(submission) = cache.archive.entry(logged.index)?.record.body else {
        return Ok(None);
    };
    let (ledger, counted, record) =
        (cache.ledger, Counted::all(cache, logged), Id::from(logged.id));
    let check = super::check(cache, Tier::Regraded, record, counted.iter().any(Counted::has_row));
    let mut page =
        Page::new(&submission.task, check).under(vec![link(Place::Board, "Leaderboard")]);
    for it in &counted {
        let standing = ledger.standing(&it.run, &cache.policy);
        let cause = cause(cache, it, &standing);
        add_verdict(
            &mut page,
            &it.run.benchmark.name,
            it.fate,
            agreed_reward(cache, &it.run),
            cause,
        );
    }
    if counted.is_empty() {
        let says = "It does not count: the record of its task has been annulled.";
        page.add(Block::Verdict("warn", vec![plain(says)]));
    }
    add_facts(&mut page, cache, (logged, &submission), &counted)?;

    let (artifacts, files) = (submission.artifacts, Place::Files(record, 0));
    let own = evidence::listing(cache.archive, artifacts).map(|it| picture::within(&it));
    let of_task = counted.first().map(|it| picture::of_task(cache, it.run.task));
    page.add(Block::Pictures(of_task.into_iter().chain(own).flatten().collect()));
    add_grades(&mut page, cache, &counted, files)?;
    add_flags_and_reviews(&mut page, cache, logged)?;

    page.section("patch", "What it handed in");
    if let Some(artifacts) = public_files(&mut page, cache.archive, artifacts) {
        evidence::patch_in(&mut page, &artifacts).into_iter().for_each(|patch| page.add(patch));
        let has_layers = add_layers(&mut page, cache, logged);
        if !(has_layers && artifacts.files.is_empty()) {
            evidence::add_listing(&mut page, &artifacts, files);
        }
    }
    page.section("trajectory", "Trajectory");
    if let Some(evidence) = public_files(&mut page, cache.archive, submission.evidence) {
        evidence::add_trajectory(&mut page, &evidence);
        page.section("files", "Evidence");
        evidence::add_listing(&mut page, &evidence, files);
    }
    page.section("signed", "Who signed what");
    page.table(entries::table(cache, chain(cache, logged, &counted)?, false)?);
    Ok(Some(page))
}

fn agreed_reward<'a>(cache: &Cache<'a>, run: &SubmittedRun<'a>) -> Option<&'a Fraction> {
    match cache.ledger.agreement(run, cache.policy.graders) {
        Standing::Sample { reward, .. } => Some(reward),
        _ => None,
    }
}

/// Where there is more to say than the fate's general meaning.
fn cause(
    cache: &Cache<'_>,
    Counted { run, fate }: &Counted<'_>,
    standing: &Standing<'_>,
) -> Option<String> {
    let (ledger, submission) = (cache.ledger, run.submission);
    match fate {
        Fate::Void | Fate::Probation => analysis::volunteers_part(ledger, submission, standing),
        Fate::Abandoned => Some(format!("it was cut short ({})", spaced(submission.ending))),
        Fate::Frozen if ledger.is_unexcused(submission) => {
            Some("it came after its claim had ended, and waits for a reviewer".to_owned())
        }
        Fate::Frozen => {
            let flags: BTreeSet<_> = ledger.open_flags(submission).map(spaced).collect();
            Some(format!(
                "a grader flagged it ({}), and it waits for a reviewer",
                Vec::from_iter(flags).join(", ")
            ))
        }
        _ => None,
    }
}

fn add_facts(
    page: &mut Page,
    cache: &Cache<'_>,
    (logged, submission): (&LoggedSubmission, &Submission),
    counted: &[Counted<'_>],
) -> Result<()> {
    let (who, name) = (&logged.contestant, words::contestant(&logged.contestant));
    let row = counted.iter().find(|it| it.has_row());
    let row = row.map_or(plain(&name), |it| {
        link(Place::row(Tier::Regraded, &it.run.benchmark.name, who), &name)
    });
    let task = counted.first().map(|it| &it.run.task.task);
    let task = task.map(|it| {
        link(Place::task(Tier::Regraded, &it.benchmark, &it.name), "Its instruction and other runs")
    });
    let image = submission.image.map(|image| cache.archive.store().node(image)).transpose()?;
    let image = image.map(|image| {
        image.pinned().map_or("the host's programs".to_owned(), |it| {
            format!("{} ({:.19})", it.name, it.config)
        })
    });
    let ending = match submission.ending {
        Ending::Finished => plain("finished"),
        Ending::TimeLimit => styled("warn", "timed out"),
        other => styled("warn", spaced(other)),
    };
    let cost = cache.ledger.cost(logged).map(|cost| plain(numbers::usd(cost.usd.to_f64())));
    let facts = [
        ("Row", Some(row)),
        ("Task", task),
        ("Volunteer", Some(name_of(cache.ledger, logged.volunteer))),
        ("Logged", Some(plain(words::moment(logged.time)))),
        ("Agent version", logged.agent_version.as_ref().map(plain)),
        ("Ending", Some(ending)),
        ("Image", image.map(plain)),
        ("Cost", cost),
    ];
    page.facts(facts.into_iter().chain(super::effort_facts(
        logged.duration_ms,
        logged.steps,
        logged.usage.as_ref(),
    )));
    Ok(())
}

fn add_grades<'a>(
    page: &mut Page,
    cache: &Cache<'a>,
    counted: &[Counted<'a>],
    files: Place,
) -> Result<()> {
    let mut has_output = false;
    for (logged, task) in grades(cache, counted) {
        let Body::Grade(grade) = cache.archive.entry(logged.index)?.record.body else { continue };
        page.heading(format!("Grade: {}", grade.outcome));
        match grade.outcome.score().and_then(|score| score.counts) {
            Some(Counts::Tests { .. }) => page.note(terms::FAIL_TO_PASS),
            Some(Counts::Edges { .. }) => page.note(terms::EDGES),
            None => {}
        }
        if cache.ledger.is_hidden(task.tests_files) {
            page.note(
                "The tests are withheld, so until they are revealed this is the grader's word.",
            );
            continue;
        }
        let is_first = !std::mem::replace(&mut has_output, true);
        let Some(output) = public_files(page, cache.archive, grade.output) else { continue };
        match evidence::explain(cache.archive, &grade, task.tests_files) {
            Ok(Explanation { reason, failing }) => {
                if !reason.is_empty() {
                    page.add(Block::Passage(Passage::new("Why", &reason).folded_if_long()));
                }
                let failures = failing.into_iter().map(|test| {
                    let list = if test.list == "f2p" { "fail-to-pass" } else { "pass-to-pass" };
                    Failure {
                        title: format!("{} ({list}): {}", test.status, test.id),
                        reason: test.reason,
                    }
                });
                evidence::add_failures(
                    page,
                    failures.collect(),
                    &format!("`benchproof show {}`", logged.id.short()),
                );
            }
            Err(_) => page.is_incomplete = true,
        }
        if is_first {
            evidence::add_listing(page, &output, files);
        }
    }
    Ok(())
}

fn add_flags_and_reviews(
    page: &mut Page,
    cache: &Cache<'_>,
    logged: &LoggedSubmission,
) -> Result<()> {
    let (ledger, mut table) = (cache.ledger, remarks());
    let is_public = |details| evidence::listing(cache.archive, details).is_some();
    let flags = analysis::flags_on(cache.archive, logged.id, is_public)?;
    for ((code, seen), (index, _)) in flags.into_iter().zip(ledger.flags(logged)) {
        let grader = ledger.entry(index).filter(|it| it.kind == Kind::Flag);
        page.is_incomplete |= seen.is_none() && !ledger.hides_details(logged);
        table.row([
            styled("warn", spaced(code)),
            or_dash(seen),
            or_dash(grader.map(|it| analysis::Named::of(ledger, it.signer))),
            entries::link_to_entry(index, index),
        ]);
    }
    add_remarks(page, cache, table, &reviews(cache, logged)?)
}
