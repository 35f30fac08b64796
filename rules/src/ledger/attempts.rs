//! Submissions, and the tasks that they count for.

use std::collections::{BTreeMap, HashSet};

use benchproof_objects::{Held, Id, Link, Node, Source};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::cost::Meter;
use crate::records::{
    Agent, Benchmark, Contestant, Ending, Image, Replay, Statement, Submission, Usage,
};
use crate::{Label, Ledger, Refusal, Slot, TaskVersion};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Attempts {
    /// In log order.
    all: Vec<Attempt>,
    #[serde(skip)]
    artifacts: HashSet<Held>,
    /// Few differ, so each is read once.
    agents: BTreeMap<Link<Agent>, Agent>,
    images: BTreeMap<Link<Image>, Image>,
}

impl Attempts {
    pub(crate) fn has_artifacts(&self, artifacts: Held) -> bool {
        self.artifacts.contains(&artifacts)
    }

    /// Rebuilds what a snapshot leaves out.
    pub(crate) fn restore(&mut self) {
        self.artifacts = self.all.iter().map(|attempt| attempt.artifacts).collect();
    }
}

/// What the rules keep of a submission.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub index: u64,
    pub id: Id,
    pub time: u64,
    /// The signer, or the account that a gateway relayed it for.
    pub volunteer: PublicKey,
    /// It came after its lease had ended, so it counts only once a review restores it.
    pub late: bool,
    /// Its place among the ledger's leases.
    pub(crate) lease: Option<usize>,
    pub contestant: Contestant,
    /// As observed, or else as its agent node says.
    pub agent_version: Option<Label>,
    pub artifacts: Held,
    pub ending: Ending,
    pub redteam: bool,
    pub host_image: bool,
    pub usage: Option<Usage>,
    pub started_at: Option<u64>,
    pub duration_ms: Option<u64>,
    pub steps: Option<u64>,
    pub(crate) meter: Meter,
    /// One, unless several benchmarks share the task.
    pub(crate) targets: Vec<Target>,
}

impl Attempt {
    /// The tasks that it was made for, whatever has become of them.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.targets.iter().map(|target| target.slot)
    }

    pub(crate) fn has_image_allowed_by(&self, benchmark: &Benchmark) -> bool {
        benchmark.allow_host_image || !self.host_image
    }
}

/// A task that a submission counts for, as it stood when the submission entered.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) slot: Slot,
    pub(crate) statement: Link<Statement>,
    /// No drift, the task's own limits and image, and claimed if that was required.
    pub(crate) faithful: bool,
}

impl Ledger {
    /// Every submission, in log order.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts.all
    }

    pub fn attempt(&self, submission: Id) -> Option<&Attempt> {
        let index = self.position(submission)?;
        let found = self.attempts.all.binary_search_by_key(&index, |attempt| attempt.index);
        self.attempts.all.get(found.ok()?)
    }

    /// The tasks that a submission would count for. The name only chooses among equal statements,
    /// or finds the task for a run that admits to drift.
    pub(crate) fn tasks_for(&self, submission: &Submission) -> Result<Vec<&TaskVersion>, Refusal> {
        let named = |version: &&TaskVersion| version.task.name == submission.task;
        let mut tasks = self.tasks_stating(submission.statement);
        if tasks.iter().any(named) {
            tasks.retain(named);
        } else if tasks.is_empty() && submission.drifted {
            tasks.extend(self.tasks().filter(named));
        }
        if tasks.is_empty() {
            let (task, statement) = (submission.task.clone(), submission.statement.id());
            return Err(Refusal::Drift { task, statement });
        }
        Ok(tasks)
    }

    /// Whether it shows evidence in public that would give withheld tests away.
    pub fn must_withhold(&self, submission: &Submission) -> bool {
        let tasks = self.tasks_for(submission).unwrap_or_default();
        !(submission.artifacts.is_withheld() && submission.evidence.is_withheld())
            && tasks.iter().any(|version| self.is_hidden(version.tests_files))
    }

    pub(crate) fn admit_submission(
        &mut self,
        at: Place,
        submission: &Submission,
        nodes: &impl Source,
    ) -> Result<(), Refusal> {
        let agent = remembered(&mut self.attempts.agents, submission.agent, nodes)?;
        let (name, version) = (agent.name.clone(), agent.version.clone());
        if let Some(image) = submission.image {
            remembered(&mut self.attempts.images, image, nodes)?;
        }
        let image = submission.image.and_then(|image| self.attempts.images.get(&image));
        let held = [submission.artifacts, submission.evidence];

        let (model, effort) = (submission.model.clone(), submission.effort.clone());
        let contestant = Contestant { agent: name, model, effort };
        let (number, lease) = self.claim_answered(at, submission, &contestant)?.unzip();
        let volunteer = lease.map_or(at.signer, |lease| lease.volunteer);
        let late = lease.is_some_and(|lease| !self.is_held(lease, at.time));

        let agent_version = submission.observed.agent_version.clone().or(version);

        let mut targets = Vec::new();
        for version in self.tasks_for(submission)? {
            let task = &version.task;
            if let Replay::Refused { reason } = &task.replay {
                return Err(Refusal::NotReplayable {
                    task: task.name.clone(),
                    reason: reason.clone(),
                });
            }
            if self.is_hidden(version.tests_files) && !held.iter().all(|tree| tree.is_withheld()) {
                return Err(Refusal::MustWithhold(task.name.clone()));
            }
            let benchmark = self.benchmark(&task.benchmark);
            let must_claim = benchmark.is_some_and(|it| it.claims_required);
            let pin = benchmark.and_then(|it| it.pinned_version(&contestant.agent));
            let keeps_pin = pin.zip(agent_version.as_ref()).is_none_or(|(pin, used)| pin == used);
            let claimed = lease.is_some_and(|lease| lease.slot == version.slot);
            let faithful =
                is_faithful(submission, image, version) && keeps_pin && (claimed || !must_claim);
            targets.push(Target { slot: version.slot, statement: task.statement, faithful });
        }
        let host_image = image.is_some_and(|image| image.pinned().is_none());
        let meter = Meter::read(submission.usage, submission.started_at.unwrap_or(at.time), nodes)?;
        self.disclosure.commit_fresh(held)?;

        if let Some(number) = number {
            self.leases.all[number].submission = Some(at.id);
        }
        let could_count = !submission.ending.is_invalid() && !submission.redteam;
        for target in targets.iter().filter(|target| target.faithful && could_count) {
            let cell = self.cells.entry(target.slot, target.statement, &contestant);
            cell.attempts.push(self.attempts.all.len());
        }
        self.attempts.artifacts.insert(submission.artifacts);
        self.attempts.all.push(Attempt {
            index: at.index,
            id: at.id,
            time: at.time,
            volunteer,
            late,
            lease: number,
            contestant,
            agent_version,
            artifacts: submission.artifacts,
            ending: submission.ending,
            redteam: submission.redteam,
            host_image,
            usage: submission.usage,
            started_at: submission.started_at,
            duration_ms: submission.duration_ms,
            steps: submission.steps,
            meter,
            targets,
        });
        Ok(())
    }
}

/// What was not observed is not held against a run: a sealed trial often lacks its image.
fn is_faithful(submission: &Submission, image: Option<&Image>, task: &TaskVersion) -> bool {
    let pinned = image.and_then(Image::pinned).zip(task.image.as_ref().and_then(Image::pinned));
    !submission.drifted
        && submission.limits.is_none_or(|limits| limits == task.limits)
        && pinned.is_none_or(|(used, expected)| used.has_same_content(expected))
}

fn remembered<'a, T: Node>(
    seen: &'a mut BTreeMap<Link<T>, T>,
    link: Link<T>,
    nodes: &impl Source,
) -> Result<&'a T, Refusal> {
    use std::collections::btree_map::Entry;
    Ok(match seen.entry(link) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(new) => new.insert(nodes.node(link)?),
    })
}
