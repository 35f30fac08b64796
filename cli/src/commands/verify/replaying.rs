//! Runs the grades that an audit picks, and signs the results as an independent grader's.

use std::path::Path;

use benchproof_archive::Draft;
use benchproof_grader::{Inputs, judge};
use benchproof_objects::{Bundle, Objects};
use benchproof_rules::records::{Grade, Outcome};
use benchproof_signer::SecretKey;
use benchproof_store::durable;
use benchproof_verifier::ReplayJob;

use crate::commands::push;
use crate::context::Context;
use crate::failure::{About, Result};
use crate::sandbox_choice::SandboxChoice;
use crate::ui::count;

pub(super) struct Replayer<'a> {
    context: &'a Context,
    sandbox: &'a SandboxChoice,
    /// `None` unless they are to be signed.
    grades: Option<Vec<(Grade, Draft)>>,
}

impl<'a> Replayer<'a> {
    pub(super) fn new(context: &'a Context, sandbox: &'a SandboxChoice, keep: bool) -> Self {
        Self { context, sandbox, grades: keep.then(Vec::new) }
    }

    pub(super) fn replay(&mut self, job: &ReplayJob<'_>) -> Result<Outcome> {
        let inputs = Inputs::load(job.task, job.derivation, &job.objects, &Objects::new())?;
        let replayed = judge(self.sandbox.open(inputs.usual_sandbox())?, &inputs, || None)?;
        let outcome = replayed.scoring.outcome.clone();
        self.context.ui.note(format!("Replayed {} ({}): {outcome}", job.id.short(), job.task.name));

        // An error here says little, since an auditor has no reference solution to compare with.
        if let Some(grades) = &mut self.grades
            && outcome.score().is_some()
            && grades.iter().all(|(grade, _)| grade.derivation != job.grade.derivation)
        {
            let mut draft = Draft::default();
            let output = draft.objects.put_files(&replayed.output()?)?.into();
            let (derivation, sandbox) = (job.grade.derivation, replayed.sandbox);
            grades.push((Grade { derivation, sandbox, outcome: outcome.clone(), output }, draft));
        }
        Ok(outcome)
    }

    pub(super) fn hand_in(
        self,
        key: &SecretKey,
        origin: &str,
        folder: Option<&Path>,
        push: bool,
    ) -> Result {
        let scratch = tempfile::tempdir().about("cannot make a temporary folder")?;
        let into = folder.unwrap_or(scratch.path());
        durable::create_folder(into)?;
        let mut files = Vec::new();
        for (grade, draft) in self.grades.into_iter().flatten() {
            let upload = draft.sign(key, origin, grade)?;
            let roots = vec![upload.entry.attestation];
            let bundle = Bundle { roots, objects: upload.objects, ..Bundle::default() };
            let path = into.join(format!("grade-{}.bundle", upload.entry.id.short()));
            durable::write(&path, &bundle.to_bytes()?)?;
            files.push(path);
        }
        if folder.is_some() {
            let grades = count(files.len(), "grade");
            self.context.ui.note(format!("Signed {grades} into {}", into.display()));
        }
        if push && !files.is_empty() {
            push::run(&self.context.aside(), push::Args { files })
                .about("cannot push the replayed grades")?;
        }
        Ok(())
    }
}
