//! Runs a job under the user's limits, and signs what comes of it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use benchproof_objects::Source;
use benchproof_sandbox::{Cancel, Sandbox};
use benchproof_signer::SecretKey;

use super::error::{Error, Result};
use super::host::Host;
use super::known_task::KnownTask;
use super::login::Login;
use super::notice::Notice;
use super::spending::Spending;
use crate::{Agent, Budget, Destination, Job, Plan, Runs, Sealed};

/// The user's settings for every run.
#[derive(Clone, Debug)]
pub struct Controls {
    pub spending: Spending,
    pub checkpoint_interval: Duration,
    pub allow_drift: bool,
}

/// Carries out runs, any number at once.
pub struct Runner<'a> {
    pub host: &'a dyn Host,
    pub controls: Controls,
    pub key: SecretKey,
    /// Stops the agents, and keeps their work.
    pub cancel: Cancel,
}

impl Runner<'_> {
    /// With a folder in `job`, the destination is that of its plan.
    pub fn run(&self, sandbox: &dyn Sandbox, job: Job, to: &Destination) -> Result<Sealed> {
        let progress = self.host.watch(&job.task.name);
        let barred = || Login::addresses(&self.host.machine().home);
        let job = Job {
            barred: Some(&barred),
            budget: self.controls.spending.budget_for(self.host, &job)?,
            checkpoint_interval: self.controls.checkpoint_interval,
            allow_drift: self.controls.allow_drift,
            cancel: self.cancel.clone(),
            progress: Some(&*progress),
            ..job
        };
        if job.agent.file.sealed && !job.agent.file.login.is_empty() {
            self.host.notify(Notice::HoldsLogin(job.agent.name()));
        }
        let evidence = crate::run(sandbox, &job).map_err(|source| {
            match job.folder.filter(|folder| folder.can_resume()) {
                Some(folder) => Error::Interrupted { run: folder.id.clone(), source },
                None => source.into(),
            }
        })?;
        self.host.notify(Notice::Warnings(&evidence.task, &evidence.warnings));
        let sealed = match job.folder {
            Some(folder) => folder.seal(&evidence, &self.key)?,
            None => evidence.sign(&self.key, to)?,
        };
        // The last calls may have come after the last look at the budget.
        let listed = sealed.submission.usage.and_then(|usage| usage.requests);
        if let Some((shared, listed)) = job.budget.shared.as_ref().zip(listed) {
            (shared.spend)(&sealed.bundle.objects.node(listed)?.requests);
        }
        if !sealed.left_out.is_empty() {
            self.host.notify(Notice::LeftOut(&evidence.task, &sealed.left_out));
        }
        Ok(sealed)
    }

    /// A new run that answers no claim, with the id of its folder. `budget` is given that id.
    pub(super) fn begin(
        &self,
        known: &KnownTask,
        agent: &Agent,
        plan: Plan,
        budget: impl FnOnce(&str) -> Budget,
    ) -> Result<(Sealed, Option<String>)> {
        let (sandbox, runs) =
            (self.host.sandbox(known.usual_sandbox())?, Runs::of(self.host.machine()));
        let kept = agent.does_work().then(|| runs.begin(plan.clone())).transpose()?;
        let job = Job {
            expected: known.expected.clone(),
            folder: kept.as_ref(),
            budget: kept.as_ref().map(|kept| budget(&kept.id)).unwrap_or_default(),
            ..Job::planned(&known.task, agent, &plan)
        };
        Ok((self.run(sandbox, job, &plan.destination)?, kept.map(|kept| kept.id.clone())))
    }

    /// Fails if `job` could not begin, so that no claim is started in vain.
    pub(super) fn prepare(&self, sandbox: &dyn Sandbox, job: &Job) -> Result<()> {
        let budget = self.controls.spending.budget_for(self.host, job)?;
        Ok(Job { budget, allow_drift: self.controls.allow_drift, ..job.clone() }
            .prepare(sandbox)?)
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancel.load(Ordering::Relaxed)
    }
}
