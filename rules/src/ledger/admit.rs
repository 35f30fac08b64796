//! Whether an entry may enter a log, in two steps.
//!
//! The check borrows the ledger, so it can change nothing, and returns an [`Effect`]. Applying
//! that cannot fail. So a refused entry leaves no trace.

use benchproof_objects::{Id, Source};
use benchproof_signer::PublicKey;

use super::catalogue::CheckedTask;
use super::grades::CheckedGrade;
use super::quarantine::Quarantined;
use super::refusal::require;
use super::reviews::CheckedReview;
use super::roster::CheckedRevoke;
use super::submissions::CheckedSubmission;
use crate::records::{
    Benchmark, Body, Charter, Flag, Grant, Incentives, Kind, Policy, Prices, Profile, Reveal, Role,
};
use crate::{Attested, Entry, Ledger, LoggedClaim, LoggedImport, Refusal, RulesVersion, Slot};

/// The log's root hash at a size that it has reached.
pub type Roots<'a> = &'a dyn Fn(u64) -> [u8; 32];

/// The entry that is being admitted.
#[derive(Clone, Copy)]
pub(crate) struct NewEntry {
    pub(crate) index: u64,
    pub(crate) id: Id,
    pub(crate) signer: PublicKey,
    pub(crate) time: u64,
    /// Of its record, in bytes.
    pub(crate) size: usize,
}

/// What an admissible record does to the ledger, with all that the check had to read or find.
enum Effect<'a> {
    Charter(&'a Charter, RulesVersion),
    Grant {
        grant: &'a Grant,
        by_reviewer: bool,
    },
    Revoke(Box<CheckedRevoke>),
    Rules(RulesVersion),
    Enrolment {
        open: bool,
    },
    Benchmark(&'a Benchmark),
    Task(CheckedTask<'a>),
    Retire(Slot),
    Quarantine(Slot, Quarantined),
    Policy(&'a Policy),
    Prices(&'a Prices),
    Import(LoggedImport),
    Incentives(&'a Incentives),
    Profile {
        volunteer: PublicKey,
        profile: &'a Profile,
    },
    Claim(LoggedClaim),
    Start {
        claim_number: usize,
    },
    Release {
        claim_number: usize,
    },
    Submission(Box<CheckedSubmission>),
    Grade(CheckedGrade),
    Flag {
        submission_index: u64,
        flag: &'a Flag,
    },
    Review(CheckedReview),
    Reveal(&'a Reveal),
    Remove {
        blob: Id,
    },
    /// A board only states what the log gives already.
    Nothing,
}

pub(crate) fn role_for(kind: Kind) -> Role {
    match kind {
        Kind::Profile | Kind::Claim | Kind::Start | Kind::Release | Kind::Submission => {
            Role::Volunteer
        }
        Kind::Grade | Kind::Flag => Role::Grader,
        Kind::Review => Role::Reviewer,
        Kind::Charter
        | Kind::Grant
        | Kind::Revoke
        | Kind::Rules
        | Kind::Enrolment
        | Kind::Benchmark
        | Kind::Task
        | Kind::Retire
        | Kind::Quarantine
        | Kind::Policy
        | Kind::Prices
        | Kind::Import
        | Kind::Incentives
        | Kind::Reveal
        | Kind::Remove
        | Kind::Board => Role::Operator,
    }
}

impl Ledger {
    /// Takes `entry` as the log's next, at `time`, and returns its position. It reads only nodes.
    /// The caller has checked the signature.
    pub fn admit(
        &mut self,
        entry: &Attested,
        time: u64,
        nodes: &impl Source,
        roots: Roots<'_>,
    ) -> Result<u64, Refusal> {
        let at = NewEntry {
            index: self.size(),
            id: entry.id,
            signer: entry.record.signer,
            time,
            size: entry.size,
        };
        let effect = self.check(at, entry, nodes, roots)?;
        self.apply(at, entry.record.body.kind(), effect);
        Ok(at.index)
    }

    fn check<'a>(
        &self,
        at: NewEntry,
        entry: &'a Attested,
        nodes: &impl Source,
        roots: Roots<'_>,
    ) -> Result<Effect<'a>, Refusal> {
        let kind = entry.record.body.kind();
        require((at.index == 0) == (kind == Kind::Charter), Refusal::CharterPlace)?;
        if let Some(index) = self.position(entry.id) {
            return Err(Refusal::Duplicate(index));
        }
        require(
            self.entries.last().is_none_or(|last| last.time <= at.time),
            Refusal::TimeWentBack,
        )?;
        self.check_origin(entry)?;
        self.check_signer(kind, at.signer)?;
        require(entry.version <= self.rules().node_version(), Refusal::NeedsUpgrade)?;

        Ok(match &entry.record.body {
            Body::Charter(it) => Effect::Charter(it, self.check_charter(at, it)?),
            Body::Grant(it) => Effect::Grant { grant: it, by_reviewer: self.check_grant(at, it)? },
            Body::Revoke(it) => Effect::Revoke(Box::new(self.check_revoke(at, it)?)),
            Body::Rules(it) => Effect::Rules(self.check_rules(it.rules)?),
            Body::Enrolment(it) => Effect::Enrolment { open: it.open },
            Body::Benchmark(it) => self.check_benchmark(it).map(|()| Effect::Benchmark(it))?,
            Body::Task(it) => Effect::Task(self.check_task(it, nodes)?),
            Body::Retire(it) => Effect::Retire(self.current_task(&it.benchmark, &it.name)?.slot),
            Body::Quarantine(it) => {
                let (slot, quarantined) = self.check_quarantine(it)?;
                Effect::Quarantine(slot, quarantined)
            }
            Body::Policy(it) => {
                it.fault().map(Refusal::Policy).map_or(Ok(Effect::Policy(it)), Err)?
            }
            Body::Prices(it) => Self::check_prices(at, it).map(|()| Effect::Prices(it))?,
            Body::Import(it) => Effect::Import(self.check_import(at, it, nodes)?),
            Body::Incentives(it) => Self::check_incentives(it).map(|()| Effect::Incentives(it))?,
            Body::Profile(it) => {
                Effect::Profile { volunteer: self.check_profile(at, it)?, profile: it }
            }
            Body::Claim(it) => Effect::Claim(self.check_claim(at, it)?),
            Body::Start(it) => Effect::Start { claim_number: self.check_start(at, it)? },
            Body::Release(it) => Effect::Release { claim_number: self.check_release(at, it)? },
            Body::Submission(it) => {
                Effect::Submission(Box::new(self.check_submission(at, it, nodes)?))
            }
            Body::Grade(it) => Effect::Grade(self.check_grade(at, it, nodes)?),
            Body::Flag(it) => Effect::Flag { submission_index: self.check_flag(it)?, flag: it },
            Body::Review(it) => Effect::Review(self.check_review(it)?),
            Body::Reveal(it) => self.check_reveal(it, nodes).map(|()| Effect::Reveal(it))?,
            Body::Remove(it) => self.check_remove(it).map(|()| Effect::Remove { blob: it.blob })?,
            Body::Board(it) => self.check_board(it, roots).map(|()| Effect::Nothing)?,
        })
    }

    fn apply(&mut self, at: NewEntry, kind: Kind, effect: Effect<'_>) {
        // First, since a month's ranks follow from the log as it stood before this entry.
        self.turn_month(at.time);
        let number = match kind {
            Kind::Submission => self.submissions().len() as u32,
            Kind::Claim => self.claims().len() as u32,
            _ => 0,
        };
        match effect {
            Effect::Charter(charter, version) => {
                self.rules.push((0, version));
                self.roster.found(charter);
            }
            Effect::Grant { grant, by_reviewer } => self.roster.grant(at.index, grant, by_reviewer),
            Effect::Revoke(after) => (self.roster, self.annulled) = (after.roster, after.annulled),
            Effect::Rules(version) => self.rules.push((at.index + 1, version)),
            Effect::Enrolment { open } => self.roster.enrolment.push(at.index, open),
            Effect::Benchmark(benchmark) => self.apply_benchmark(at, benchmark),
            Effect::Task(task) => self.apply_task(at, task),
            Effect::Retire(slot) => self.apply_retire(at, slot),
            Effect::Quarantine(slot, quarantined) => self.apply_quarantine(at, slot, quarantined),
            Effect::Policy(policy) => self.policies.push(at.index, policy.clone()),
            Effect::Prices(prices) => self.apply_prices(at, prices),
            Effect::Import(import) => self.imports.push(import),
            Effect::Incentives(incentives) => self.apply_incentives(at, incentives),
            Effect::Profile { volunteer, profile } => self.apply_profile(at, volunteer, profile),
            Effect::Claim(claim) => self.apply_claim(claim),
            Effect::Start { claim_number } => self.apply_start(at, claim_number),
            Effect::Release { claim_number } => self.claims.all[claim_number].released = true,
            Effect::Submission(submission) => self.apply_submission(*submission),
            Effect::Grade(grade) => self.apply_grade(grade),
            Effect::Flag { submission_index, flag } => self.apply_flag(at, submission_index, flag),
            Effect::Review(review) => self.apply_review(at, review),
            Effect::Reveal(reveal) => self.disclosure.reveal(reveal),
            Effect::Remove { blob } => self.disclosure.remove(blob),
            Effect::Nothing => {}
        }
        self.entries.push(Entry { kind, id: at.id, signer: at.signer, time: at.time, number });
        self.positions.insert(at.id, at.index as usize);
    }

    fn check_origin(&self, entry: &Attested) -> Result<(), Refusal> {
        match (&entry.record.origin, &entry.record.body) {
            (Some(meant), _) if *meant == self.origin => Ok(()),
            (Some(meant), _) => {
                Err(Refusal::WrongOrigin { meant: meant.clone(), here: self.origin.clone() })
            }
            (None, Body::Submission(submission)) if submission.claim.is_none() => Ok(()),
            (None, _) => Err(Refusal::NoOrigin),
        }
    }

    pub(crate) fn check_rules(&self, number: u32) -> Result<RulesVersion, Refusal> {
        let in_force = self.rules.last().map_or(0, |(_, version)| version.number());
        require(number > in_force, Refusal::RulesNotNewer)?;
        RulesVersion::from_number(number).ok_or(Refusal::UnknownRules(number))
    }
}
