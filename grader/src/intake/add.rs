//! Stores and signs tasks, with their images pinned and their self-check made.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use benchproof_archive::{Archive, Draft};
use benchproof_formats::task::TaskFolder;
use benchproof_rules::Label;
use benchproof_rules::records::{self, Benchmark, Measure, Network, Scorer, SelfCheck, TaskId};
use benchproof_sandbox::Kind;
use benchproof_signer::SecretKey;

use super::candidate::Candidate;
use super::earlier::quarantine_to_renew;
use super::error::{IntakeError, Result};
use super::event::{Added, Event, Status, Tell, Warning};
use super::folders::{Batch, each_task};
use super::self_check::Check;
use super::setting::Setting;
use crate::Sandboxes;
use crate::images::{secrets_in, store_image};
use crate::signing::now;

pub struct Intake<'a> {
    pub key: &'a SecretKey,
    pub sandboxes: &'a dyn Sandboxes,
    /// It is made if it is new.
    pub benchmark: Label,
    /// Publish only a commitment to the tests.
    pub withhold: bool,
    pub skip_self_check: bool,
    /// Grade each of the self-check's answers so often, even if the task has passed it before.
    pub repeat: Option<NonZeroU32>,
    /// Let the benchmark count work that was done on the host's programs.
    pub allow_host_image: bool,
    /// For the benchmark, if it is new.
    pub claims_required: bool,
}

impl<'a> Intake<'a> {
    /// With one self-check, for a benchmark that takes runs with no claim.
    pub fn new(
        key: &'a SecretKey,
        sandboxes: &'a dyn Sandboxes,
        benchmark: Label,
        withhold: bool,
    ) -> Self {
        Self {
            key,
            sandboxes,
            benchmark,
            withhold,
            skip_self_check: false,
            repeat: None,
            allow_host_image: false,
            claims_required: false,
        }
    }

    /// Adds the tasks in `paths`. Good ones are kept when others fail, and one that has not
    /// changed is left as it is.
    pub fn add_all(
        &self,
        archive: &mut Archive,
        paths: &[PathBuf],
        tell: Tell<'_>,
    ) -> Result<Batch<Added>> {
        archive.check_writable()?;
        archive.ledger().check_signer(records::Kind::Task, self.key.public())?;
        let mut seen: BTreeMap<Label, PathBuf> = BTreeMap::new();
        each_task(paths, tell, |path, folder, tell| {
            let path = path.canonicalize().map_err(IntakeError::Resolve)?;
            let first = seen.entry(folder.name.clone()).or_insert_with(|| path.clone());
            if *first != path {
                return Err(IntakeError::SameName {
                    first: first.clone(),
                    name: folder.name.clone(),
                });
            }
            let added = self.add(archive, folder, tell)?;
            tell(Event::Added(&added));
            Ok(added)
        })
    }

    fn add(&self, archive: &mut Archive, folder: &TaskFolder, tell: Tell<'_>) -> Result<Added> {
        let name = folder.name.clone();
        let known = archive.ledger().task(&self.benchmark, &name).cloned();
        let was_pinned = known.as_ref().and_then(|known| known.image.as_ref()?.pinned()).is_some();
        let usual = if folder.runs_on_host() && !was_pinned { Kind::Builtin } else { Kind::Docker };
        folder.check_replayable().map_err(IntakeError::NotReplayable)?;
        if folder.scorer().runs_tests() && folder.tests_files().get("test.sh").is_none() {
            return Err(IntakeError::NoTests);
        }
        let (sandbox, machine) = (self.sandboxes.open(usual)?, self.sandboxes.machine());
        let benchmark =
            self.benchmark_to_sign(archive, folder, sandbox.files().puts_on_host(folder))?;
        let setting = &Setting::pin(sandbox, machine, archive, &self.benchmark, folder)?;
        let mut candidate =
            Candidate::new(archive, &self.benchmark, folder, setting, self.withhold)?;

        let mut changes = Vec::new();
        if let Some(known) = &known {
            changes = candidate.changes(archive, &known.task)?;
            if changes.is_empty() {
                candidate.task.self_check = known.task.self_check;
            }
            if self.withhold && !archive.ledger().is_hidden(known.tests_files) {
                tell(Event::Warning(Warning::TestsStayPublic { task: &name }));
            }
        }
        let is_fresh = known.is_none() || !changes.is_empty();
        let mut inputs = setting.inputs(folder, archive.ledger().rules().scorer())?;
        if is_fresh {
            candidate.forget_reference();
        } else {
            (inputs.recorded, inputs.tests.container) =
                (candidate.recorded(archive)?, candidate.tests.container);
        }
        let check = Check { sandbox, folder, setting, inputs };
        let found = self.run_check(archive, check, &mut candidate, is_fresh, tell)?;
        changes.extend(found.into_iter().filter(|_| !is_fresh).map(str::to_owned));

        let new = (&candidate.task, &candidate.draft.objects);
        let quarantine =
            known.as_ref().map(|it| quarantine_to_renew(archive, it, new, folder.tests_files()));
        let quarantine = quarantine.transpose()?.flatten();

        for image in setting.own_images() {
            if store_image(archive, sandbox, image)? {
                let places = secrets_in(archive, image)?;
                tell(Event::Warning(Warning::ImageStored {
                    task: &name,
                    image: &image.name,
                    places,
                }));
            }
        }

        let origin = archive.log().origin();
        let benchmark = benchmark.map(|it| Draft::default().sign(self.key, origin, it));
        let mut uploads = Vec::from_iter(benchmark.transpose()?);
        let self_check = candidate.task.self_check;
        let (id, status) = match known {
            Some(known) if known.task == candidate.task => (known.id, Status::Unchanged),
            known => {
                let upload = candidate.draft.sign(self.key, origin, candidate.task)?;
                let id = TaskId::new(upload.entry.id);
                uploads.push(upload);
                (id, if known.is_some() { Status::Updated } else { Status::Added })
            }
        };
        uploads
            .extend(quarantine.map(|it| Draft::default().sign(self.key, origin, it)).transpose()?);
        archive.append_all(uploads, now())?;
        let index = archive.ledger().position(id).unwrap_or_default();
        let repeated = self.repeat.filter(|_| self_check == SelfCheck::Passed);
        Ok(Added { name, id, index, status, self_check, repeated, changes })
    }

    /// Makes the self-check if it is due, and keeps what the task needs of it. Says what that is.
    fn run_check(
        &self,
        archive: &Archive,
        mut check: Check<'_>,
        candidate: &mut Candidate,
        is_fresh: bool,
        tell: Tell<'_>,
    ) -> Result<Vec<&'static str>> {
        let (folder, mut kept) = (check.folder, Vec::new());
        let has_solution = folder.solution_files().get("solve.sh").is_some();
        let lacks_reference = candidate.lacks_reference(folder);
        let is_unchecked =
            candidate.task.self_check == SelfCheck::Skipped && (has_solution || is_fresh);
        let mut answer = None;
        if (is_unchecked || self.repeat.is_some()) && !self.skip_self_check {
            answer = check.check(self.repeat.unwrap_or(NonZeroU32::MIN), tell)?;
            match has_solution {
                true => candidate.task.self_check = SelfCheck::Passed,
                false => tell(Event::Warning(Warning::NoSolution { task: &folder.name })),
            }
        } else if lacks_reference {
            answer = check.oracles_answer(tell);
        }
        let is_hidden = archive.ledger().is_hidden(candidate.tests.files);
        if self.skip_self_check
            && is_fresh
            && is_hidden
            && candidate.tests.network != Network::Closed
        {
            check.record(answer.as_ref(), tell)?;
        }
        if (is_fresh || is_unchecked)
            && candidate.keep_findings(archive, folder, check.recorded(), check.processes())?
        {
            kept.push("what the self-check has shown of the tests is now kept");
        }
        if let Some(answer) = answer.filter(|_| lacks_reference)
            && candidate.keep_reference(archive, folder, &answer)?
        {
            kept.push("the reference solution's patch is now kept");
        }
        Ok(kept)
    }

    /// The benchmark's record, if it is new or has to change.
    fn benchmark_to_sign(
        &self,
        archive: &Archive,
        folder: &TaskFolder,
        on_host: bool,
    ) -> Result<Option<Benchmark>> {
        let Some(known) = archive.ledger().benchmark(&self.benchmark) else {
            let is_gated = folder.scorer() == Scorer::Gate;
            return Ok(Some(Benchmark {
                measure: if is_gated { Measure::PassRate } else { Measure::Iq },
                allow_host_image: on_host || self.allow_host_image,
                claims_required: self.claims_required,
                ..Benchmark::new(self.benchmark.clone())
            }));
        };
        match (known.allow_host_image, self.allow_host_image) {
            (false, true) => Ok(Some(Benchmark { allow_host_image: true, ..known.clone() })),
            (false, false) if on_host => Err(IntakeError::HostImage(known.name.clone())),
            _ => Ok(None),
        }
    }
}
