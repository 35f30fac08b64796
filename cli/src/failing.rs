//! Why a grade is what it is, in words.

use std::fmt::Write;

use benchproof_evidence::records::{Grade, REASON_FILE, REPORTS_FOLDER};
use benchproof_ledger::Archive;
use benchproof_ledger::scorers::{self, FailingTest};
use benchproof_store::Source;

#[derive(Default, serde::Serialize)]
pub(crate) struct Explanation {
    pub(crate) reason: String,
    pub(crate) failing: Vec<FailingTest>,
}

impl Explanation {
    /// From the grade's own reports. It fails if they are withheld, removed or not fetched.
    pub(crate) fn of(archive: &Archive, grade: &Grade) -> benchproof_store::Result<Self> {
        let derivation = archive.store().node(grade.derivation)?;
        let tests = archive.store().node(derivation.tests)?;
        let (tests_files, artifacts) =
            (archive.files(tests.files)?, archive.files(derivation.artifacts)?);
        let output = archive.files(grade.output)?;
        let reason = String::from_utf8_lossy(output.file(REASON_FILE).map_or(&[], |reason| reason));
        let failing =
            scorers::score(&tests, &tests_files, &artifacts, &output.folder(REPORTS_FOLDER))
                .failing;
        Ok(Self { reason: reason.trim().to_owned(), failing })
    }

    /// Indented lines: at most `tests` tests, with at most `lines` lines of each one's reason.
    pub(crate) fn text(&self, tests: usize, lines: usize) -> String {
        let mut text: String = self.reason.lines().map(|line| format!("  {line}\n")).collect();
        for FailingTest { list, id, status, reason } in self.failing.iter().take(tests) {
            let _ = writeln!(text, "  {status} ({list}): {id}");
            text.extend(reason.lines().take(lines).map(|line| format!("      {line:.500}\n")));
        }
        if let Some(more @ 1..) = self.failing.len().checked_sub(tests) {
            let _ = writeln!(text, "  and {more} more, which `benchproof show` lists");
        }
        text
    }
}
