//! Claims, from the entry that makes one to the submission, release or lapse that ends it.

use std::collections::BTreeMap;

use benchproof_objects::{AnyPage, Link, Page, Paged};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::ledger::admit::NewEntry;
use crate::ledger::refusal::require;
use crate::records::{
    Claim, ClaimId, Contestant, Kind, Policy, Release, Start, Statement, Submission, SubmissionId,
    TaskId, Volunteers,
};
use crate::{CellState, Fraction, Label, Ledger, LoggedSubmission, Refusal, RulesVersion, Slot};

/// The time limit that a claim allows for if the task states none.
const UNLIMITED_RUN_SECONDS: u64 = 3 * 60 * 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claims {
    /// In log order. A claim's number is its place here.
    pub(crate) all: Paged<LoggedClaim>,
    by_volunteer: Page<BTreeMap<PublicKey, Vec<usize>>>,
    /// The claims that had not ended when their volunteer last claimed. Checking a limit reads
    /// only these, not all that the volunteer ever claimed.
    recent: BTreeMap<PublicKey, Vec<usize>>,
    /// Those that were made on probation, and had not ended when the last of them was made.
    pub(crate) on_probation: Vec<usize>,
}

impl Claims {
    pub(crate) fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        self.all.pages().chain([&self.by_volunteer as _])
    }
}

/// What the rules keep of a claim.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedClaim {
    pub index: u64,
    pub id: ClaimId,
    pub time: u64,
    pub signer: PublicKey,
    /// The signer, or the account that a gateway relayed it for.
    pub volunteer: PublicKey,
    pub slot: Slot,
    pub benchmark: Label,
    pub task: Label,
    /// The task's record at the time of the claim.
    pub task_id: TaskId,
    pub contestant: Contestant,
    pub multiplier: Fraction,
    /// The time of each `start` entry.
    pub starts: SmallVec<[u64; 2]>,
    /// When it lapses, in Unix seconds.
    pub expires: u64,
    pub released: bool,
    pub submission: Option<SubmissionId>,
    pub(crate) statement: Link<Statement>,
    /// Those in force when it entered.
    pub(crate) rules: RulesVersion,
    run_seconds: u64,
    most_starts: u32,
}

impl LoggedClaim {
    pub fn is_relayed(&self) -> bool {
        self.signer != self.volunteer
    }

    fn is_open(&self, now: u64) -> bool {
        self.submission.is_none() && !self.released && now < self.expires
    }

    /// It lapsed, or was given back after its run had started, and nothing was submitted.
    pub fn is_abandoned(&self, now: u64) -> bool {
        let given_back_unused = self.released && self.starts.is_empty();
        self.submission.is_none() && !self.is_open(now) && !given_back_unused
    }
}

impl Ledger {
    /// Every claim, in log order.
    pub fn claims(&self) -> &Paged<LoggedClaim> {
        &self.claims.all
    }

    pub fn claim(&self, claim: ClaimId) -> Option<&LoggedClaim> {
        self.claims.all.get(self.claim_number(claim)?)
    }

    /// The claim that a submission answers.
    pub fn claim_of(&self, submission: &LoggedSubmission) -> Option<&LoggedClaim> {
        self.claims.all.get(submission.claim?)
    }

    /// All that a volunteer has ever claimed, in log order.
    pub fn claims_of(&self, volunteer: PublicKey) -> impl DoubleEndedIterator<Item = &LoggedClaim> {
        let numbers = self.claims.by_volunteer.get(&volunteer).into_iter().flatten();
        numbers.filter_map(|number| self.claims.all.get(*number))
    }

    /// What a volunteer holds, in log order.
    pub fn held_by(&self, volunteer: PublicKey, now: u64) -> impl Iterator<Item = &LoggedClaim> {
        let numbers = self.claims.recent.get(&volunteer).into_iter().flatten();
        let claims = numbers.filter_map(|number| self.claims.all.get(*number));
        claims.filter(move |claim| self.is_held(claim, now))
    }

    /// Whether the claim still holds its cell. A ban frees the volunteer's cells at once.
    pub(crate) fn is_held(&self, claim: &LoggedClaim, now: u64) -> bool {
        claim.is_open(now)
            && !self.is_annulled(claim.index)
            && !self.is_banned(claim.signer)
            && !self.is_banned(claim.volunteer)
    }

    /// The abandoned claims of current tasks that are not in quarantine. The time is that of the
    /// last entry that is not a board, so signing a board does not change it.
    pub(crate) fn abandoned_claims(
        &self,
        policy: &Policy,
    ) -> impl Iterator<Item = &LoggedClaim> + use<'_> {
        let last = self.entries.iter().rfind(|entry| entry.kind != Kind::Board);
        let (now, anyone) =
            (last.map_or(0, |entry| entry.time), policy.volunteers == Volunteers::Anyone);
        self.claims.all.iter().filter(move |claim| {
            claim.is_abandoned(now)
                && (anyone || self.is_vouched_claim(claim))
                && self.found_cheating(claim.volunteer).is_none_or(|review| review < claim.index)
                && !self.is_annulled(claim.index)
                && self.task_in(claim.slot).is_some_and(|now| {
                    now.task.statement == claim.statement && !self.is_quarantined(now)
                })
        })
    }

    /// How many cells of a benchmark a volunteer may hold: never fewer than it may run.
    pub fn claim_limit(&self, volunteer: PublicKey, benchmark: &str, now: u64) -> u32 {
        let stated = self.benchmark(benchmark).map_or(0, |found| found.terms.claim_limit);
        stated.max(self.run_limit(volunteer, now))
    }

    fn claim_number(&self, claim: ClaimId) -> Option<usize> {
        self.number_as(Kind::Claim, self.position(claim)?)
    }

    /// The claim that an entry speaks of, if it is the signer's own and has no submission yet.
    fn own_claim(&self, at: NewEntry, claim: ClaimId) -> Result<(usize, &LoggedClaim), Refusal> {
        let found = self.claim_number(claim).and_then(|at| Some((at, self.claims.all.get(at)?)));
        let (number, logged) = found.ok_or(Refusal::UnknownClaim(claim))?;
        if logged.signer != at.signer {
            return Err(Refusal::NotYourClaim(claim));
        }
        self.check_volunteer(at.signer, logged.volunteer)?;
        match logged.submission {
            Some(submission) => Err(Refusal::ClaimUsed { claim, submission }),
            None => Ok((number, logged)),
        }
    }

    fn open_claim(&self, at: NewEntry, claim: ClaimId) -> Result<(usize, &LoggedClaim), Refusal> {
        let (number, logged) = self.own_claim(at, claim)?;
        let held = self.is_held(logged, at.time);
        if held { Ok((number, logged)) } else { Err(Refusal::ClaimEnded(claim)) }
    }

    pub(crate) fn check_claim(&self, at: NewEntry, claim: &Claim) -> Result<LoggedClaim, Refusal> {
        let volunteer = claim.relayed_for.map_or(at.signer, |account| account.volunteer());
        self.check_enrolled(at.signer, volunteer)?;
        let cell = self.cell(&claim.benchmark, &claim.task, &claim.contestant);
        let cell = cell.ok_or(Refusal::InvalidCell)?;
        let limit = self.claim_limit(volunteer, &claim.benchmark, at.time);
        let held = self.held_by(volunteer, at.time);
        if held.filter(|logged| logged.benchmark == claim.benchmark).count() >= limit as usize {
            return Err(Refusal::ClaimLimit(limit));
        }
        let state = cell.state_for(volunteer, &self.sampling(), at.time);
        let CellState::Open { since } = state else {
            return Err(Refusal::CellUnavailable(state.name()));
        };
        if self.is_on_probation(volunteer) {
            self.check_probation(at, volunteer, cell.benchmark)?;
        }

        let terms = cell.benchmark.terms;
        let time_limit = cell.task.limits.timeout_ms.map(|limit| limit.div_ceil(1000));
        Ok(LoggedClaim {
            index: at.index,
            id: ClaimId::new(at.id),
            time: at.time,
            signer: at.signer,
            volunteer,
            slot: cell.task.slot,
            benchmark: claim.benchmark.clone(),
            task: claim.task.clone(),
            task_id: cell.task.id,
            contestant: claim.contestant.clone(),
            multiplier: cell.multiplier(at.time.saturating_sub(since)),
            starts: SmallVec::new(),
            expires: at.time.saturating_add(terms.start_within_seconds.into()),
            released: false,
            submission: None,
            statement: cell.task.task.statement,
            rules: self.rules(),
            run_seconds: time_limit.unwrap_or(UNLIMITED_RUN_SECONDS)
                + u64::from(terms.grace_seconds),
            most_starts: terms.most_starts,
        })
    }

    pub(crate) fn apply_claim(&mut self, claim: LoggedClaim) {
        let is_vouched = self.is_vouched_claim(&claim);
        let Claims { all, by_volunteer, recent, on_probation } = &mut self.claims;
        let (number, is_open) = (all.len(), |number: &usize| all[*number].is_open(claim.time));
        let of_cell = &mut self.cells.entry(claim.slot, claim.statement, &claim.contestant).claims;
        of_cell.retain(|number| !is_vouched && is_open(number));
        of_cell.push(number);
        if !is_vouched {
            on_probation.retain(is_open);
            on_probation.push(number);
        }
        by_volunteer.entry(claim.volunteer).or_default().push(number);
        let recent = recent.entry(claim.volunteer).or_default();
        recent.retain(is_open);
        recent.push(number);
        all.push(claim);
    }

    /// Returns the claim's number.
    pub(crate) fn check_start(&self, at: NewEntry, start: &Start) -> Result<usize, Refusal> {
        let (number, claim) = self.open_claim(at, start.claim)?;
        if claim.starts.len() != start.earlier_starts as usize {
            return Err(Refusal::AlreadyStarted(start.claim));
        }
        if claim.starts.len() >= claim.most_starts as usize {
            return Err(Refusal::TooManyStarts(claim.most_starts));
        }
        let limit = self.run_limit(claim.volunteer, at.time);
        let running = self.held_by(claim.volunteer, at.time).filter(|it| !it.starts.is_empty());
        if running.count() >= limit as usize && claim.starts.is_empty() {
            return Err(Refusal::RunLimit(limit));
        }
        Ok(number)
    }

    pub(crate) fn apply_start(&mut self, at: NewEntry, number: usize) {
        let claim = &mut self.claims.all[number];
        claim.starts.push(at.time);
        claim.expires = at.time.saturating_add(claim.run_seconds);
    }

    /// Returns the claim's number.
    pub(crate) fn check_release(&self, at: NewEntry, release: &Release) -> Result<usize, Refusal> {
        Ok(self.open_claim(at, release.claim)?.0)
    }

    /// The claim that a submission may answer, if it names one.
    pub(crate) fn claim_answered(
        &self,
        at: NewEntry,
        submission: &Submission,
        contestant: &Contestant,
    ) -> Result<Option<(usize, &LoggedClaim)>, Refusal> {
        let Some(claim) = submission.claim else { return Ok(None) };
        let (number, logged) = self.own_claim(at, claim)?;
        let same_task = self.tasks_for(submission)?.iter().any(|task| task.slot == logged.slot);
        require(same_task, Refusal::OtherTaskClaimed)?;
        let same = logged.contestant == *contestant;
        require(same, Refusal::OtherContestantClaimed)?;
        Ok(Some((number, logged)))
    }
}
