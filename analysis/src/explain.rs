//! What grades and flags saw, from the evidence that they keep.

use std::error::Error;
use std::iter::successors;

use benchproof_archive::{Archive, ArchiveError};
use benchproof_objects::{Files, Held, Source};
use benchproof_rules::records::{Body, FlagCode, Grade, REASON_FILE, REPORTS_FOLDER, SubmissionId};
use benchproof_rules::scorers::{self, FailingTest};

#[derive(serde::Serialize)]
pub struct Explanation {
    pub reason: String,
    pub failing: Vec<FailingTest>,
}

impl Explanation {
    pub fn read<E: From<benchproof_objects::Error>>(
        nodes: &impl Source,
        files: impl Fn(Held) -> Result<Files, E>,
        grade: &Grade,
    ) -> Result<Self, E> {
        let derivation = nodes.node(grade.derivation)?;
        let tests = nodes.node(derivation.tests)?;
        let (tests_files, artifacts) = (files(tests.files)?, files(derivation.artifacts)?);
        let output = files(grade.output)?;
        let reports = output.folder(REPORTS_FOLDER);
        let score = |scorer| scorers::score(scorer, &tests, &tests_files, &artifacts, &reports);
        Ok(Self {
            reason: text(&output, REASON_FILE).unwrap_or_default(),
            failing: derivation.scorer().map(|it| score(it).failing).unwrap_or_default(),
        })
    }
}

/// Fails if the grade's reports are withheld from this store, removed or not fetched.
pub fn explain(archive: &Archive, grade: &Grade) -> benchproof_objects::Result<Explanation> {
    Explanation::read(archive.store(), |tree| archive.files(tree), grade)
}

/// Each flag on a submission. What was seen comes with it if `may_read` allows those details, and
/// they are here.
pub fn flags_on(
    archive: &Archive,
    submission: SubmissionId,
    may_read: impl Fn(Held) -> bool,
) -> Result<Vec<(FlagCode, Option<String>)>, ArchiveError> {
    let (ledger, mut flags) = (archive.ledger(), Vec::new());
    for (index, code) in ledger.submission(submission).into_iter().flat_map(|it| ledger.flags(it)) {
        let Body::Flag(flag) = archive.entry(index)?.record.body else { continue };
        let details = may_read(flag.details).then(|| fetched_files(archive, flag.details).ok());
        flags.push((code, details.flatten().and_then(|files| seen_by(code, &files))));
    }
    Ok(flags)
}

pub(crate) fn seen_by(code: FlagCode, details: &Files) -> Option<String> {
    text(details, &format!("{code}.txt"))
}

/// A tree's files, from the hub if need be; or else why they cannot be shown.
pub(crate) fn fetched_files(archive: &Archive, tree: Held) -> Result<Files, String> {
    let is_hidden = archive.ledger().is_hidden(tree);
    // A public object that is lacking is fetched as it is read.
    if is_hidden && let Err(error) = archive.fetch(&[tree]) {
        let causes = successors(Some(&error as &dyn Error), |error| (*error).source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        return Err(format!(
            "withheld with hidden tests, which a hub gives only to graders ({cause})"
        ));
    }
    archive.files(tree).map_err(|error| match error {
        benchproof_objects::Error::Missing { .. } if is_hidden => {
            "withheld with hidden tests, and not in this store".to_owned()
        }
        other => other.to_string(),
    })
}

fn text(files: &Files, path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(files.file(path)?).trim().to_owned())
}
