//! Holding each grade to its own reports.

use std::collections::BTreeMap;

use benchproof_objects::{Error, Files, Id, Link, Objects, Source, Tree, TreeItem, closure};
use benchproof_rules::records::{
    Cause, Derivation, Fault, Grade, GradeId, Outcome, REPORTS_FOLDER, Tests,
};
use benchproof_rules::{ScorerVersion, scorers};
use rayon::prelude::*;

use crate::replay::{blames_patch, is_excused, read_grade};
use crate::{Failure, Report, Result};

const BATCH: usize = 256;

/// `grades` are positions and record ids. They are taken in the order of the frames that hold
/// their reports, as `frame_of` tells it, so that few frames are unpacked twice.
pub(crate) fn rescore(
    objects: &impl Source,
    frame_of: impl Fn(Id) -> Option<u32> + Sync,
    mut grades: Vec<(u64, GradeId)>,
    report: &mut Report,
) -> Result<()> {
    grades.par_sort_by_cached_key(|(_, id)| {
        let reports = reports_tree(objects, &read_grade(objects, *id).ok()?.0).ok()??;
        closure(objects, [reports.into()]).ok()?.blobs.into_iter().filter_map(&frame_of).max()
    });
    for batch in grades.chunks(BATCH) {
        let read = batch.par_iter().map(|(_, id)| read_grade(objects, *id));
        let read: Vec<_> = read.collect::<Result<_, Error>>()?;
        for (at, outcome) in score_all(objects, &read)? {
            let ((index, grade), signed) = (batch[at], &read[at].0.outcome);
            match outcome {
                Ok(Some(outcome)) if outcome == *signed => report.checked.rescored += 1,
                // Most reports with no score do not show whether the patch is to blame for that.
                Ok(Some(outcome))
                    if is_excused(&outcome, signed)
                        && outcome != Outcome::Error(Fault::UnreadableReport) =>
                {
                    report.unseen.not_rescored += 1
                }
                Ok(Some(outcome)) => {
                    let (signed, found) = (signed.to_string(), outcome.to_string());
                    report.failures.push(Failure::Rescore { grade: grade.into(), signed, found });
                }
                Ok(None) => report.unseen.not_rescored += 1,
                Err(error) => report.note_entry(index, error)?,
            }
        }
    }
    Ok(())
}

/// `None` if there is nothing to score.
type Rescored = Result<Option<Outcome>, Error>;

/// A task's test lists can run to megabytes, so they are read once for all its grades.
fn score_all(
    objects: &impl Source,
    grades: &[(Grade, Derivation)],
) -> Result<BTreeMap<usize, Rescored>, Error> {
    let mut by_tests: BTreeMap<Link<Tests>, Vec<usize>> = BTreeMap::new();
    for (at, (_, derivation)) in grades.iter().enumerate() {
        by_tests.entry(derivation.tests).or_default().push(at);
    }
    let score_group = |(tests, group): (Link<Tests>, Vec<usize>)| -> Result<Vec<_>, Error> {
        let tests = objects.node(tests)?;
        let files = if_visible(tests.files.files(objects, &Objects::new()))?;
        let score = |at: usize| match (&files, grades[at].1.scorer()) {
            (Some(files), Some(scorer)) if has_reports(&grades[at].0.outcome) => {
                if_visible(score_one(objects, scorer, &grades[at], &tests, files))
            }
            _ => Ok(None),
        };
        Ok(group.into_par_iter().map(|at| (at, score(at))).collect())
    };
    let groups: Vec<_> = by_tests.into_par_iter().map(score_group).collect::<Result<_, Error>>()?;
    Ok(groups.into_iter().flatten().collect())
}

/// Reads no more than the scorer does, so a removed patch or log does not stand in the way.
fn score_one(
    objects: &impl Source,
    scorer: ScorerVersion,
    (grade, derivation): &(Grade, Derivation),
    tests: &Tests,
    tests_files: &Files,
) -> Result<Outcome, Error> {
    let artifacts = (!tests.scorer.runs_tests()).then(|| derivation.artifacts.tree(objects));
    let read = |tree: Option<Link<Tree>>| tree.map_or(Ok(Files::new()), |tree| objects.files(tree));
    let (artifacts, reports) =
        (read(artifacts.transpose()?)?, read(reports_tree(objects, grade)?)?);
    Ok(scorers::score(scorer, tests, tests_files, &artifacts, &reports).outcome)
}

fn reports_tree(objects: &impl Source, grade: &Grade) -> Result<Option<Link<Tree>>, Error> {
    let output = objects.node(grade.output.tree(objects)?)?;
    Ok(output.entries().iter().find_map(|entry| match entry.item {
        TreeItem::Folder(tree) if entry.name.as_str() == REPORTS_FOLDER => Some(tree),
        _ => None,
    }))
}

/// The links have been followed, so what is missing is withheld, removed or was not copied.
fn if_visible<T>(read: Result<T, Error>) -> Result<Option<T>, Error> {
    match read {
        Err(Error::Missing { .. }) => Ok(None),
        read => read.map(Some),
    }
}

/// False for the outcomes that only the grader saw.
fn has_reports(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Error(fault) => !matches!(
            fault,
            Fault::Timeout
                | Fault::OutOfMemory
                | Fault::TooMuchOutput
                | Fault::MissingInput
                | Fault::DownloadFailed
        ),
        Outcome::Scored(score) => !blames_patch(outcome) || score.cause == Some(Cause::BrokeTests),
    }
}
