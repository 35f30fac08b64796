//! Runs the grades that an audit picks, and signs the results as an independent grader's.

use std::path::{Path, PathBuf};

use benchproof_archive::{ArchiveError, Draft};
use benchproof_formats::Bulk;
use benchproof_objects::{Bundle, Objects};
use benchproof_rules::records::{Grade, Outcome};
use benchproof_signer::SecretKey;
use benchproof_store::{durable, write_bundle};
use benchproof_verifier::ReplayJob;

use super::error::Result;
use crate::{Inputs, Sandboxes, judge};

pub struct AuditReplays<'a> {
    sandboxes: &'a dyn Sandboxes,
    /// `None` unless they are to be signed.
    grades: Option<Vec<(Grade, Draft)>>,
}

impl<'a> AuditReplays<'a> {
    pub fn new(sandboxes: &'a dyn Sandboxes, keep_grades: bool) -> Self {
        Self { sandboxes, grades: keep_grades.then(Vec::new) }
    }

    pub fn replay(&mut self, job: &ReplayJob<'_>) -> Result<Outcome> {
        let (public, private) = (&job.objects, &Objects::new());
        let mut inputs = Inputs::load(job.task, job.derivation, public, private)?;
        let fetched = Bulk::of(job.grade.output, public, private)?.to_owned()?;
        inputs.recorded.extend(fetched.clone());
        let replayed = judge(self.sandboxes.open(inputs.usual_sandbox())?, &inputs, || None)?;
        let outcome = replayed.scoring.outcome.clone();
        if let Some(error) = replayed.for_want_of_users().filter(|_| outcome != job.grade.outcome) {
            return Err(error.into());
        }

        // An error is not kept, since an auditor has no reference solution to compare with.
        if let Some(grades) = &mut self.grades
            && outcome.score().is_some()
            && replayed.for_want_of_users().is_none()
            && grades.iter().all(|(grade, _)| grade.derivation != job.grade.derivation)
        {
            let mut draft = Draft::default();
            let output = draft.hold_with(&replayed.output()?, &fetched, false)?;
            let (derivation, sandbox) = (job.grade.derivation, replayed.sandbox);
            grades.push((Grade { derivation, sandbox, outcome: outcome.clone(), output }, draft));
        }
        Ok(outcome)
    }

    /// Writes each kept grade into `folder` as a bundle, and gives the files.
    pub fn sign_into(self, folder: &Path, key: &SecretKey, origin: &str) -> Result<Vec<PathBuf>> {
        durable::create_folder(folder)?;
        let mut files = Vec::new();
        for (grade, draft) in self.grades.into_iter().flatten() {
            let upload = draft.sign(key, origin, grade).map_err(ArchiveError::Sign)?;
            let roots = vec![upload.entry.attestation];
            let bundle = Bundle { roots, objects: upload.objects, ..Bundle::default() };
            let path = folder.join(format!("grade-{}.bundle", upload.entry.id.short()));
            write_bundle(&path, &bundle)?;
            files.push(path);
        }
        Ok(files)
    }
}
