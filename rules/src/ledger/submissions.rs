//! Submissions, and the tasks that they count for.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use benchproof_objects::{Held, Link, Source};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::cost::TimedTokens;
use crate::records::{
    Agent, Benchmark, Contestant, Ending, Image, Replay, Statement, Submission, SubmissionId, Usage,
};
use crate::{Label, Ledger, Refusal, ScorerVersion, Slot, TaskVersion};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Submissions {
    /// In log order.
    all: Vec<LoggedSubmission>,
    /// All artifacts that were submitted, each with the scorer that was in force then.
    #[serde(skip)]
    artifacts: HashSet<(Held, ScorerVersion)>,
    /// Many submissions share these nodes, so each is read once.
    agents: BTreeMap<Link<Agent>, AgentName>,
    images: BTreeMap<Link<Image>, Image>,
}

/// What the rules need of an agent node, which can be large.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct AgentName {
    name: Label,
    version: Option<Label>,
}

pub(crate) struct CheckedSubmission {
    logged: LoggedSubmission,
    evidence: Held,
    agent: (Link<Agent>, AgentName),
    /// Only if no earlier submission had it.
    new_image: Option<(Link<Image>, Image)>,
}

impl Submissions {
    /// Whether these artifacts were submitted while `scorer` was in force.
    pub(crate) fn has_artifacts(&self, artifacts: Held, scorer: ScorerVersion) -> bool {
        self.artifacts.contains(&(artifacts, scorer))
    }

    /// Rebuilds what a snapshot leaves out.
    pub(crate) fn restore(&mut self) {
        self.artifacts = self.all.iter().map(|it| (it.artifacts, it.scorer)).collect();
    }
}

/// What the rules keep of a submission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedSubmission {
    pub index: u64,
    pub id: SubmissionId,
    pub time: u64,
    /// The signer, or the account that a gateway relayed it for.
    pub volunteer: PublicKey,
    /// It came after its claim had ended, so it counts only once a review restores it.
    pub late: bool,
    /// The number of the claim that it answers.
    pub(crate) claim: Option<usize>,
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
    pub(crate) tokens_by_time: TimedTokens,
    /// The scorer in force when it entered.
    pub(crate) scorer: ScorerVersion,
    /// The tasks that it counts for: one, unless several benchmarks share the task.
    pub(crate) targets: Vec<Target>,
}

impl LoggedSubmission {
    /// The tasks that it was made for, whatever has become of them.
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.targets.iter().map(|target| target.slot)
    }

    pub(crate) fn has_image_allowed_by(&self, benchmark: &Benchmark) -> bool {
        benchmark.allow_host_image || !self.host_image
    }
}

/// A task that a submission counts for, as it stood when the submission entered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) slot: Slot,
    pub(crate) statement: Link<Statement>,
    /// No drift, the task's own limits and image, and claimed if that was required.
    pub(crate) faithful: bool,
}

impl Ledger {
    /// Every submission, in log order.
    pub fn submissions(&self) -> &[LoggedSubmission] {
        &self.submissions.all
    }

    pub fn submission(&self, submission: SubmissionId) -> Option<&LoggedSubmission> {
        let index = self.position(submission)?;
        let found = self.submissions.all.binary_search_by_key(&index, |logged| logged.index);
        self.submissions.all.get(found.ok()?)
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

    pub(crate) fn check_submission(
        &self,
        at: NewEntry,
        submission: &Submission,
        nodes: &impl Source,
    ) -> Result<CheckedSubmission, Refusal> {
        let agent = match self.submissions.agents.get(&submission.agent) {
            Some(known) => known.clone(),
            None => nodes
                .node(submission.agent)
                .map(|it| AgentName { name: it.name, version: it.version })?,
        };
        let read_image = |link| match self.submissions.images.get(&link) {
            Some(known) => Ok(Cow::Borrowed(known)),
            None => nodes.node(link).map(Cow::Owned),
        };
        let image = submission.image.map(read_image).transpose()?;
        let held = [submission.artifacts, submission.evidence];

        let (model, effort) = (submission.model.clone(), submission.effort.clone());
        let contestant = Contestant { agent: agent.name.clone(), model, effort };
        let (number, claim) = self.claim_answered(at, submission, &contestant)?.unzip();
        let agent_version = submission.observed.agent_version.clone().or(agent.version.clone());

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
            let claimed = claim.is_some_and(|claim| claim.slot == version.slot);
            let faithful = is_faithful(submission, image.as_deref(), version)
                && keeps_pin
                && (claimed || !must_claim);
            targets.push(Target { slot: version.slot, statement: task.statement, faithful });
        }
        let start = submission.started_at.unwrap_or(at.time);
        let tokens_by_time = TimedTokens::read(submission.usage, start, nodes)?;
        self.disclosure.check_fresh(held)?;

        let logged = LoggedSubmission {
            index: at.index,
            id: SubmissionId::new(at.id),
            time: at.time,
            volunteer: claim.map_or(at.signer, |claim| claim.volunteer),
            late: claim.is_some_and(|claim| !self.is_held(claim, at.time)),
            claim: number,
            contestant,
            agent_version,
            artifacts: submission.artifacts,
            ending: submission.ending,
            redteam: submission.redteam,
            host_image: image.as_ref().is_some_and(|image| image.pinned().is_none()),
            usage: submission.usage,
            started_at: submission.started_at,
            duration_ms: submission.duration_ms,
            steps: submission.steps,
            tokens_by_time,
            scorer: self.rules().scorer(),
            targets,
        };
        let new_image = match image {
            Some(Cow::Owned(image)) => submission.image.map(|link| (link, image)),
            _ => None,
        };
        let (evidence, agent) = (submission.evidence, (submission.agent, agent));
        Ok(CheckedSubmission { logged, evidence, agent, new_image })
    }

    pub(crate) fn apply_submission(&mut self, checked: CheckedSubmission) {
        let CheckedSubmission { logged, evidence, agent, new_image } = checked;
        self.disclosure.commit([logged.artifacts, evidence]);
        if let Some(number) = logged.claim {
            self.claims.all[number].submission = Some(logged.id);
        }
        let Submissions { all, artifacts, agents, images } = &mut self.submissions;
        let could_count = !logged.ending.is_invalid() && !logged.redteam;
        for target in logged.targets.iter().filter(|target| target.faithful && could_count) {
            let cell = self.cells.entry(target.slot, target.statement, &logged.contestant);
            cell.submissions.push(all.len());
        }
        agents.extend([agent]);
        images.extend(new_image);
        artifacts.insert((logged.artifacts, logged.scorer));
        all.push(logged);
    }
}

/// What was not observed is not held against a run: a sealed trial often lacks its image.
fn is_faithful(submission: &Submission, image: Option<&Image>, task: &TaskVersion) -> bool {
    let pinned = image.and_then(Image::pinned).zip(task.image.as_ref().and_then(Image::pinned));
    !submission.drifted
        && submission.limits.is_none_or(|limits| limits == task.limits)
        && pinned.is_none_or(|(used, expected)| used.has_same_content(expected))
}
