//! An operator's store, its public copy and an auditor, in one temporary folder.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use benchproof_archive::publish::{LockedFolder, Publication, Published};
use benchproof_archive::{Archive, Draft, Log};
use benchproof_objects::Id;
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_rules::RulesVersion;
use benchproof_rules::records::{Charter, Grant, RecordBody, Remove, Role};
use benchproof_signer::{Leaf, SecretKey};
use benchproof_verifier::{Audit, Report, Trust};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::records::{self, Made, ORIGIN, grader, operator};

pub(crate) struct World {
    dir: TempDir,
    pub(crate) archive: Archive,
    pub(crate) trust: Trust,
    pub(crate) task: Made,
}

#[derive(Clone, Copy)]
pub(crate) struct Trial {
    pub(crate) submission: Id,
    pub(crate) grade: Id,
}

pub(crate) fn volunteer() -> SecretKey {
    SecretKey::from_seed(&[3; 32])
}

impl World {
    /// Four entries: the charter, the grader's role, a benchmark and a task.
    pub(crate) fn new() -> Self {
        Self::with_task(records::task("parser", false))
    }

    pub(crate) fn with_task(task: Made) -> Self {
        Self::under(RulesVersion::NEWEST, task)
    }

    pub(crate) fn under(rules: RulesVersion, task: Made) -> Self {
        let mut charter = Charter { rules: rules.number(), ..records::charter() };
        charter.grants.push(Grant { key: volunteer().public(), roles: [Role::Volunteer].into() });
        let dir = TempDir::new().unwrap();
        let store = dir.path().join("store");
        let archive = Archive::create(&store, ORIGIN, &operator(), charter, 1).unwrap();
        let trust = archive.log().verifier_key().clone().into();
        let mut world = Self { dir, archive, trust, task };
        world.log(&operator(), records::grading_role(&grader()));
        world.log(&operator(), records::benchmark());
        world.log_with(&operator(), (world.task.task.clone(), world.task.draft.clone()));
        world
    }

    /// The same store and log key elsewhere, free to go another way.
    pub(crate) fn fork(&self) -> Self {
        let dir = TempDir::new().unwrap();
        copy_folder(&self.path("store"), &dir.path().join("store"));
        let archive = Archive::open(&dir.path().join("store")).unwrap();
        Self { dir, archive, trust: self.trust.clone(), task: records::task("parser", false) }
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub(crate) fn log(&mut self, key: &SecretKey, body: impl RecordBody) -> Id {
        self.log_with(key, (body, Draft::default()))
    }

    pub(crate) fn log_with(
        &mut self,
        key: &SecretKey,
        (body, draft): (impl RecordBody, Draft),
    ) -> Id {
        self.archive.append(draft.sign(key, ORIGIN, body).unwrap(), 1).unwrap().id
    }

    pub(crate) fn trial(&mut self, patch: &str, passes: bool) -> Trial {
        let submission = self.task.submission("model", patch, &format!("I wrote {patch}"));
        let grade = self.task.grade(submission.0.artifacts, passes);
        Trial {
            submission: self.log_with(&volunteer(), submission),
            grade: self.log_with(&grader(), grade),
        }
    }

    pub(crate) fn remove(&mut self, blob: &str) {
        self.log(
            &operator(),
            Remove { blob: Id::of(blob.as_bytes()), reason: "a secret".parse().unwrap() },
        );
    }

    /// Logs a record as an operator could who skips admission, and writes the copy.
    pub(crate) fn force(&self, key: &SecretKey, (body, draft): (impl RecordBody, Draft)) {
        let upload = draft.sign(key, ORIGIN, body).unwrap();
        self.archive.store().put(&upload.objects).unwrap();
        self.force_leaf(upload.entry.attestation);
    }

    pub(crate) fn force_leaf(&self, attestation: Id) {
        let mut log = Log::open(self.path("store").join(LOG_FOLDER)).unwrap();
        let lock = log.lock().unwrap();
        log.append(&lock, &[Leaf { attestation, time: 1 }]).unwrap();
        self.write_copy(&log);
    }

    pub(crate) fn publish(&mut self) -> Published {
        self.archive.sign_board(&operator(), 1).unwrap();
        self.write_copy(self.archive.log())
    }

    pub(crate) fn write_copy(&self, log: &Log) -> Published {
        let publication =
            Publication::new(log, self.archive.store(), self.archive.ledger().removed());
        publication.write_to(&LockedFolder::create(self.path("public")).unwrap()).unwrap()
    }

    pub(crate) fn auditor(&self) -> Audit<'_> {
        Audit::new(&self.trust)
    }

    pub(crate) fn remembering(&self) -> Audit<'_> {
        self.auditor().remember_in(self.path("audits"))
    }

    pub(crate) fn audit(&self, target: &str) -> Report {
        self.auditor().run(self.path(target)).unwrap()
    }
}

#[track_caller]
pub(crate) fn passed(report: Report) -> Report {
    assert!(report.ok(), "{:#?}", report.failures);
    report
}

pub(crate) fn told(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[track_caller]
pub(crate) fn assert_fails(report: &Report, expected: &str) {
    let failures: Vec<_> = report.failures.iter().map(|failure| told(failure)).collect();
    assert!(failures.iter().any(|text| text.contains(expected)), "{expected:?} in {failures:#?}");
}

/// Relative paths, sorted.
pub(crate) fn files_in(dir: &Path) -> Vec<String> {
    let entries = WalkDir::new(dir).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| file.path().strip_prefix(dir).unwrap().to_str().unwrap().to_owned()).collect()
}

pub(crate) fn copy_folder(from: &Path, to: &Path) {
    for file in files_in(from) {
        fs::create_dir_all(to.join(&file).parent().unwrap()).unwrap();
        fs::copy(from.join(&file), to.join(&file)).unwrap();
    }
}
