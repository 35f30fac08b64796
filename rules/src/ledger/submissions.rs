//! Submissions, and the tasks that they count for.

use std::borrow::Cow;
use std::collections::BTreeMap;

use benchproof_objects::{AnyPage, Held, Link, Lookup, Node, Page, Paged, Source, decode};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::ledger::admit::NewEntry;
use crate::ledger::cost::TimedTokens;
use crate::records::{
    Agent, Benchmark, Contestant, Ending, Image, Kind, Replay, Role, Statement, Submission,
    SubmissionId, Usage,
};
use crate::{Label, Ledger, Refusal, RulesVersion, ScorerVersion, Slot, TaskVersion};

/// The most for a submission's record, its agent and its image.
pub const MAX_SMALL_NODE_BYTES: usize = 64 << 10;
/// The most for its list of requests, and for a statement that no task has.
pub const MAX_LIST_NODE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Submissions {
    /// In log order.
    all: Paged<LoggedSubmission>,
    /// By its artifacts, the first submission of them under each scorer.
    by_artifacts: Lookup,
    /// For each volunteer, the places of its submissions in `all`.
    by_volunteer: Page<BTreeMap<PublicKey, Vec<usize>>>,
    /// Many submissions share these nodes, so each that is within its size limit is read once.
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
    new_agent: Option<(Link<Agent>, AgentName)>,
    new_image: Option<(Link<Image>, Image)>,
}

impl Submissions {
    /// Whether these artifacts were submitted while `scorer` was in force.
    pub(crate) fn has_artifacts(&self, artifacts: Held, scorer: ScorerVersion) -> bool {
        let mut found = self.by_artifacts.candidates(artifacts.id()).map(|at| &self.all[at]);
        found.any(|it| it.artifacts == artifacts && it.rules.scorer() == scorer)
    }

    pub(crate) fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.all.pages().chain(self.by_artifacts.pages()).chain([&self.by_volunteer as _])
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
    /// Those in force when it entered.
    pub rules: RulesVersion,
    /// False for one that entered, or was claimed, before there was probation.
    pub(crate) needs_vouching: bool,
    /// Its volunteer held the role of operator when it entered.
    pub by_operator: bool,
    /// An earlier submission has the same artifacts.
    pub repeats: bool,
    /// The tasks that it counts for: one, unless several benchmarks share the task.
    pub(crate) targets: SmallVec<[Target; 1]>,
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
    /// No drift, the task's own limits, image and network, and claimed if that was required.
    pub(crate) faithful: bool,
}

impl Ledger {
    /// Every submission, in log order.
    pub fn submissions(&self) -> &Paged<LoggedSubmission> {
        &self.submissions.all
    }

    pub fn submission(&self, submission: SubmissionId) -> Option<&LoggedSubmission> {
        self.submission_at(self.position(submission)?)
    }

    /// `None` if the entry at `index` is of another kind.
    pub fn submission_at(&self, index: u64) -> Option<&LoggedSubmission> {
        self.submissions.all.get(self.number_as(Kind::Submission, index)?)
    }

    /// All that a volunteer has submitted, in log order.
    pub fn submissions_of(
        &self,
        volunteer: PublicKey,
    ) -> impl DoubleEndedIterator<Item = &LoggedSubmission> {
        let places = self.submissions.by_volunteer.get(&volunteer).into_iter().flatten();
        places.filter_map(|place| self.submissions.all.get(*place))
    }

    /// The tasks that a submission would count for. The name only chooses among equal statements,
    /// or finds the task for a run that admits to drift.
    pub fn tasks_for(&self, submission: &Submission) -> Result<Vec<&TaskVersion>, Refusal> {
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

    pub(crate) fn check_submission(
        &self,
        at: NewEntry,
        submission: &Submission,
        nodes: &impl Source,
    ) -> Result<CheckedSubmission, Refusal> {
        let rules = self.rules();
        if submission.claim.is_none() && !self.holds(at.signer, Role::Volunteer) {
            return Err(Refusal::MissingRole {
                kind: Kind::Submission,
                role: Role::Volunteer,
                key: at.signer,
            });
        }
        check_size(rules, "record", at.size, MAX_SMALL_NODE_BYTES)?;
        let Submissions { agents, images, .. } = &self.submissions;
        let (mut new_agent, mut new_image) = (None, None);
        let agent = match agents.get(&submission.agent) {
            Some(known) => known.clone(),
            None => {
                let (Agent { name, version, .. }, is_small) =
                    read_small(rules, submission.agent, nodes)?;
                let agent = AgentName { name, version };
                new_agent = is_small.then(|| (submission.agent, agent.clone()));
                agent
            }
        };
        let image = match submission.image.map(|link| (link, images.get(&link))) {
            None => None,
            Some((_, Some(known))) => Some(Cow::Borrowed(known)),
            Some((link, None)) => {
                let (image, is_small) = read_small(rules, link, nodes)?;
                new_image = is_small.then(|| (link, image.clone()));
                Some(Cow::Owned(image))
            }
        };
        let held = [submission.artifacts, submission.evidence];

        let (model, effort) = (submission.model.clone(), submission.effort.clone());
        let contestant = Contestant { agent: agent.name.clone(), model, effort };
        let (number, claim) = self.claim_answered(at, submission, &contestant)?.unzip();
        let agent_version = submission.observed.agent_version.clone().or(agent.version.clone());

        let mut targets = SmallVec::new();
        for version in self.tasks_for(submission)? {
            let task = &version.task;
            if let Replay::Refused { reason } = &task.replay {
                return Err(Refusal::NotReplayable {
                    task: task.name.clone(),
                    reason: reason.clone(),
                });
            }
            let benchmark = self.benchmark(&task.benchmark);
            let must_claim = benchmark.is_some_and(|it| it.claims_required);
            let pin = benchmark.and_then(|it| it.pinned_version(&contestant.agent));
            let keeps_pin = pin.zip(agent_version.as_ref()).is_none_or(|(pin, used)| pin == used);
            let claimed = claim.is_some_and(|claim| claim.slot == version.slot);
            let unstarted =
                claim.is_some_and(|claim| claim.rules.needs_start() && claim.starts.is_empty());
            let faithful = is_faithful(submission, image.as_deref(), version)
                && keeps_pin
                && !unstarted
                && (claimed || !must_claim);
            targets.push(Target { slot: version.slot, statement: task.statement, faithful });
        }
        self.check_hiding(submission)?;
        if rules.limits_nodes() {
            // A task's own statement is the operator's, and may be larger.
            let unknown = self.tasks_stating(submission.statement).is_empty();
            let statement = unknown.then_some(("statement", submission.statement.id()));
            let requests =
                submission.usage.and_then(|it| it.requests).map(|it| ("requests", it.id()));
            for (node, id) in statement.into_iter().chain(requests) {
                check_size(rules, node, nodes.get(id)?.len(), MAX_LIST_NODE_BYTES)?;
            }
        }
        let start = submission.started_at.unwrap_or(at.time);
        let tokens_by_time = TimedTokens::read(submission.usage, start, rules, nodes)?;
        self.disclosure.check_fresh(held)?;

        let volunteer = claim.map_or(at.signer, |claim| claim.volunteer);
        let late = claim.is_some_and(|claim| !self.is_held(claim, at.time));
        let logged = LoggedSubmission {
            index: at.index,
            id: SubmissionId::new(at.id),
            time: at.time,
            volunteer,
            late,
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
            rules,
            needs_vouching: claim
                .filter(|_| !late)
                .map_or(rules, |claim| claim.rules)
                .has_probation(),
            by_operator: self.holds(volunteer, Role::Operator),
            repeats: ScorerVersion::ALL
                .iter()
                .any(|it| self.submissions.has_artifacts(submission.artifacts, *it)),
            targets,
        };
        Ok(CheckedSubmission { logged, evidence: submission.evidence, new_agent, new_image })
    }

    pub(crate) fn apply_submission(&mut self, checked: CheckedSubmission) {
        let CheckedSubmission { logged, evidence, new_agent, new_image } = checked;
        self.disclosure.commit([logged.artifacts, evidence]);
        if let Some(number) = logged.claim {
            self.claims.all[number].submission = Some(logged.id);
        }
        let is_known = self.submissions.has_artifacts(logged.artifacts, logged.rules.scorer());
        let Submissions { all, by_artifacts, by_volunteer, agents, images } = &mut self.submissions;
        let could_count = !logged.ending.is_invalid() && !logged.redteam;
        for target in logged.targets.iter().filter(|target| target.faithful && could_count) {
            let cell = self.cells.entry(target.slot, target.statement, &logged.contestant);
            cell.submissions.push(all.len());
        }
        by_volunteer.entry(logged.volunteer).or_default().push(all.len());
        agents.extend(new_agent);
        images.extend(new_image);
        if !is_known {
            by_artifacts.insert(logged.artifacts.id(), all.len());
        }
        all.push(logged);
    }
}

/// What was not observed is not held against a run: a sealed trial often lacks its image.
fn is_faithful(submission: &Submission, image: Option<&Image>, task: &TaskVersion) -> bool {
    let pinned = image.and_then(Image::pinned).zip(task.image.as_ref().and_then(Image::pinned));
    !submission.drifted
        && submission.limits.is_none_or(|limits| limits == task.limits)
        && (submission.sandbox.is_none() || submission.network == task.task.network)
        && pinned.is_none_or(|(used, expected)| used.has_same_content(expected))
}

fn check_size(
    rules: RulesVersion,
    node: &'static str,
    size: usize,
    limit: usize,
) -> Result<(), Refusal> {
    let is_refused = size > limit && rules.limits_nodes();
    if is_refused { Err(Refusal::NodeTooLarge { node, size, limit }) } else { Ok(()) }
}

/// A node, and whether it is within the limit, which the first rules did not have.
fn read_small<T: Node>(
    rules: RulesVersion,
    link: Link<T>,
    nodes: &impl Source,
) -> Result<(T, bool), Refusal> {
    let bytes = nodes.get(link.id())?;
    check_size(rules, T::KIND, bytes.len(), MAX_SMALL_NODE_BYTES)?;
    let bad_node = |source| benchproof_objects::Error::BadNode { id: link.id(), source };
    Ok((decode(&bytes).map_err(bad_node)?, bytes.len() <= MAX_SMALL_NODE_BYTES))
}
