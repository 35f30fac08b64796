//! What grades and flags saw, from the evidence that they keep.

use benchproof_archive::Archive;
use benchproof_objects::{Files, Held, Source};
use benchproof_rules::records::{Flag, FlagCode, Grade, REASON_FILE, REPORTS_FOLDER};
use benchproof_rules::scorers::{self, FailingTest};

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

pub fn flag_detail(archive: &Archive, flag: &Flag, code: FlagCode) -> Option<String> {
    text(&archive.files(flag.details).ok()?, &format!("{code}.txt"))
}

fn text(files: &Files, path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(files.file(path)?).trim().to_owned())
}
