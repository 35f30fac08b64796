//! Claims, from the entry that makes one to the submission, release or lapse that ends it.

use std::collections::BTreeMap;

use benchproof_objects::{Id, Link};
use benchproof_signer::PublicKey;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::refusal::require;
use crate::records::{Claim, Contestant, Kind, Release, Start, Statement, Submission};
use crate::{Attempt, CellState, Fraction, Label, Ledger, Refusal, Slot};

/// The time limit that a lease allows for if the task states none.
const UNLIMITED_RUN_SECONDS: u64 = 3 * 60 * 60;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Leases {
    /// In log order. The other fields, and the cells, point into it.
    pub(crate) all: Vec<Lease>,
    by_volunteer: BTreeMap<PublicKey, Vec<usize>>,
    /// Those that had not ended when their volunteer last claimed, so that a limit is checked
    /// without reading a whole career.
    recent: BTreeMap<PublicKey, Vec<usize>>,
}

/// What the rules keep of a claim.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lease {
    pub index: u64,
    pub id: Id,
    pub time: u64,
    pub signer: PublicKey,
    /// The signer, unless that is a gateway.
    pub volunteer: PublicKey,
    pub slot: Slot,
    pub benchmark: Label,
    pub task: Label,
    /// The task record that was current.
    pub task_id: Id,
    pub contestant: Contestant,
    pub multiplier: Fraction,
    /// The time of each `start` entry.
    pub starts: Vec<u64>,
    /// The first second that it no longer covers.
    pub expires: u64,
    pub released: bool,
    pub submission: Option<Id>,
    pub(crate) statement: Link<Statement>,
    run_seconds: u64,
    most_starts: u32,
}

impl Lease {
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
    pub fn leases(&self) -> &[Lease] {
        &self.leases.all
    }

    pub fn lease(&self, claim: Id) -> Option<&Lease> {
        self.leases.all.get(self.lease_number(claim)?)
    }

    /// The claim that a submission answers.
    pub fn lease_of(&self, attempt: &Attempt) -> Option<&Lease> {
        self.leases.all.get(attempt.lease?)
    }

    /// All that a volunteer has ever claimed, in log order.
    pub fn leases_of(&self, volunteer: PublicKey) -> impl DoubleEndedIterator<Item = &Lease> {
        let numbers = self.leases.by_volunteer.get(&volunteer).into_iter().flatten();
        numbers.filter_map(|number| self.leases.all.get(*number))
    }

    /// What a volunteer holds, in log order.
    pub fn held_by(&self, volunteer: PublicKey, now: u64) -> impl Iterator<Item = &Lease> {
        let numbers = self.leases.recent.get(&volunteer).into_iter().flatten();
        let leases = numbers.filter_map(|number| self.leases.all.get(*number));
        leases.filter(move |lease| self.is_held(lease, now))
    }

    /// A ban frees the volunteer's cells at once.
    pub(crate) fn is_held(&self, lease: &Lease, now: u64) -> bool {
        lease.is_open(now)
            && !self.is_annulled(lease.index)
            && !self.is_banned(lease.signer)
            && !self.is_banned(lease.volunteer)
    }

    /// Those of current tasks that are not in quarantine, by the time of the last entry that is not a board.
    pub(crate) fn abandoned_claims(&self) -> impl Iterator<Item = &Lease> {
        let last = self.entries.iter().rfind(|entry| entry.kind != Kind::Board);
        let now = last.map_or(0, |entry| entry.time);
        self.leases.all.iter().filter(move |lease| {
            lease.is_abandoned(now)
                && !self.is_annulled(lease.index)
                && self.task_in(lease.slot).is_some_and(|now| {
                    now.task.statement == lease.statement && !self.is_quarantined(now)
                })
        })
    }

    /// How many cells of a benchmark a volunteer may hold: never fewer than it may run.
    pub fn claim_limit(&self, volunteer: PublicKey, benchmark: &str, now: u64) -> u32 {
        let stated = self.benchmark(benchmark).map_or(0, |found| found.terms.claim_limit);
        stated.max(self.run_limit(volunteer, now))
    }

    fn lease_number(&self, claim: Id) -> Option<usize> {
        let index = self.position(claim)?;
        self.leases.all.binary_search_by_key(&index, |lease| lease.index).ok()
    }

    /// The claim that an entry speaks of, if it is the signer's own and has no submission yet.
    fn own_lease(&self, at: Place, claim: Id) -> Result<(usize, &Lease), Refusal> {
        let found = self.lease_number(claim).and_then(|at| Some((at, self.leases.all.get(at)?)));
        let (number, lease) =
            found.ok_or(Refusal::UnknownTarget { id: claim, expected: "a claim" })?;
        if lease.signer != at.signer {
            return Err(Refusal::NotYourClaim(claim));
        }
        self.check_volunteer(at.signer, lease.volunteer)?;
        match lease.submission {
            Some(submission) => Err(Refusal::ClaimUsed { claim, submission }),
            None => Ok((number, lease)),
        }
    }

    fn open_lease(&self, at: Place, claim: Id) -> Result<(usize, &Lease), Refusal> {
        let (number, lease) = self.own_lease(at, claim)?;
        let held = self.is_held(lease, at.time);
        if held { Ok((number, lease)) } else { Err(Refusal::ClaimEnded(claim)) }
    }

    pub(crate) fn admit_claim(&mut self, at: Place, claim: &Claim) -> Result<(), Refusal> {
        let volunteer = claim.relayed_for.map_or(at.signer, |account| account.volunteer());
        self.check_volunteer(at.signer, volunteer)?;
        let cell = self.cell(&claim.benchmark, &claim.task, &claim.contestant);
        let cell = cell.ok_or(Refusal::InvalidCell)?;
        let limit = self.claim_limit(volunteer, &claim.benchmark, at.time);
        let held = self.held_by(volunteer, at.time);
        if held.filter(|lease| lease.benchmark == claim.benchmark).count() >= limit as usize {
            return Err(Refusal::ClaimLimit(limit));
        }
        let CellState::Open { since } = cell.state(at.time) else {
            return Err(Refusal::CellUnavailable(cell.state(at.time).name()));
        };

        let terms = cell.benchmark.terms;
        let time_limit = cell.task.limits.timeout_ms.map(|limit| limit.div_ceil(1000));
        let lease = Lease {
            index: at.index,
            id: at.id,
            time: at.time,
            signer: at.signer,
            volunteer,
            slot: cell.task.slot,
            benchmark: claim.benchmark.clone(),
            task: claim.task.clone(),
            task_id: cell.task.id,
            contestant: claim.contestant.clone(),
            multiplier: cell.multiplier(at.time.saturating_sub(since)),
            starts: Vec::new(),
            expires: at.time.saturating_add(terms.start_within_seconds.into()),
            released: false,
            submission: None,
            statement: cell.task.task.statement,
            run_seconds: time_limit.unwrap_or(UNLIMITED_RUN_SECONDS)
                + u64::from(terms.grace_seconds),
            most_starts: terms.most_starts,
        };
        let Leases { all, by_volunteer, recent } = &mut self.leases;
        let number = all.len();
        self.cells.entry(lease.slot, lease.statement, &lease.contestant).lease = Some(number);
        by_volunteer.entry(volunteer).or_default().push(number);
        let recent = recent.entry(volunteer).or_default();
        recent.retain(|number| all[*number].is_open(at.time));
        recent.push(number);
        all.push(lease);
        Ok(())
    }

    pub(crate) fn admit_start(&mut self, at: Place, start: &Start) -> Result<(), Refusal> {
        let (number, lease) = self.open_lease(at, start.claim)?;
        if lease.starts.len() != start.earlier_starts as usize {
            return Err(Refusal::AlreadyStarted(start.claim));
        }
        if lease.starts.len() >= lease.most_starts as usize {
            return Err(Refusal::TooManyStarts(lease.most_starts));
        }
        let limit = self.run_limit(lease.volunteer, at.time);
        let running = self.held_by(lease.volunteer, at.time).filter(|it| !it.starts.is_empty());
        if running.count() >= limit as usize && lease.starts.is_empty() {
            return Err(Refusal::RunLimit(limit));
        }
        let lease = &mut self.leases.all[number];
        lease.starts.push(at.time);
        lease.expires = at.time.saturating_add(lease.run_seconds);
        Ok(())
    }

    pub(crate) fn admit_release(&mut self, at: Place, release: &Release) -> Result<(), Refusal> {
        let (number, _) = self.open_lease(at, release.claim)?;
        self.leases.all[number].released = true;
        Ok(())
    }

    /// The claim that a submission may answer, if it names one.
    pub(crate) fn claim_answered(
        &self,
        at: Place,
        submission: &Submission,
        contestant: &Contestant,
    ) -> Result<Option<(usize, &Lease)>, Refusal> {
        let Some(claim) = submission.claim else { return Ok(None) };
        let (number, lease) = self.own_lease(at, claim)?;
        let same_task = self.tasks_for(submission)?.iter().any(|task| task.slot == lease.slot);
        require(same_task, "it is not a run of the task that was claimed")?;
        let same = lease.contestant == *contestant;
        require(same, "its agent, model or effort is not the one that was claimed")?;
        Ok(Some((number, lease)))
    }
}
