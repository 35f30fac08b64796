//! The one function that decides whether an entry may enter a log.
//!
//! Each `admit_*` makes all its checks before it changes anything, so a refusal leaves no trace.

use benchproof_objects::{Id, Source};
use benchproof_signer::PublicKey;

use crate::ledger::refusal::require;
use crate::records::{Body, Kind, Policy, Role};
use crate::{Attested, Entry, Ledger, Refusal};

/// The newest version of the rules, and the only one.
pub const RULES: u32 = 1;

/// The log's root hash at a size that it has reached.
pub type Roots<'a> = &'a dyn Fn(u64) -> [u8; 32];

/// The entry that is being admitted.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) index: u64,
    pub(crate) id: Id,
    pub(crate) signer: PublicKey,
    pub(crate) time: u64,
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
        let (signer, kind) = (entry.record.signer, entry.record.body.kind());
        let at = Place { index: self.size(), id: entry.id, signer, time };
        if (at.index == 0) != (kind == Kind::Charter) {
            return Err(Refusal::CharterPlace);
        }
        if let Some(index) = self.position(entry.id) {
            return Err(Refusal::Duplicate(index));
        }
        if self.entries.last().is_some_and(|last| last.time > time) {
            return Err(Refusal::TimeWentBack);
        }
        self.check_origin(entry)?;
        self.check_signer(kind, signer)?;
        let new_ranks = self.ranks_if_month_turns(time);

        match &entry.record.body {
            Body::Charter(charter) => self.admit_charter(at, charter)?,
            Body::Grant(grant) => self.admit_grant(at, grant)?,
            Body::Revoke(revoke) => self.admit_revoke(at, revoke)?,
            Body::Rules(change) => self.admit_rules(change.rules)?,
            Body::Benchmark(benchmark) => self.admit_benchmark(at, benchmark)?,
            Body::Task(task) => self.admit_task(at, task, nodes)?,
            Body::Retire(retire) => self.admit_retire(at, retire)?,
            Body::Quarantine(quarantine) => self.admit_quarantine(at, quarantine)?,
            Body::Policy(policy) => self.admit_policy(at, policy)?,
            Body::Prices(prices) => self.admit_prices(at, prices)?,
            Body::Import(import) => self.admit_import(at, import, nodes)?,
            Body::Incentives(incentives) => self.admit_incentives(at, incentives)?,
            Body::Profile(profile) => self.admit_profile(at, profile)?,
            Body::Claim(claim) => self.admit_claim(at, claim)?,
            Body::Start(start) => self.admit_start(at, start)?,
            Body::Release(release) => self.admit_release(at, release)?,
            Body::Submission(submission) => self.admit_submission(at, submission, nodes)?,
            Body::Grade(grade) => self.admit_grade(at, grade, nodes)?,
            Body::Flag(flag) => self.admit_flag(at, flag)?,
            Body::Review(review) => self.admit_review(at, review)?,
            Body::Reveal(reveal) => self.admit_reveal(reveal, nodes)?,
            Body::Remove(remove) => self.admit_remove(remove)?,
            Body::Board(board) => self.admit_board(board, roots)?,
        }
        if let Some(ranks) = new_ranks {
            self.book.ranks = ranks;
        }
        self.entries.push(Entry { kind, id: at.id, signer, time: at.time });
        self.positions.insert(entry.id, at.index);
        Ok(at.index)
    }

    fn check_origin(&self, entry: &Attested) -> Result<(), Refusal> {
        match (&entry.record.origin, &entry.record.body) {
            (Some(meant), _) if *meant == self.origin => Ok(()),
            (Some(meant), _) => {
                Err(Refusal::WrongOrigin { meant: meant.clone(), here: self.origin.clone() })
            }
            (None, Body::Submission(submission)) if submission.claim.is_none() => Ok(()),
            (None, _) => Err(Refusal::Malformed("it does not name the log that it is meant for")),
        }
    }

    pub(crate) fn admit_rules(&mut self, rules: u32) -> Result<(), Refusal> {
        if rules > RULES {
            return Err(Refusal::UnknownRules(rules));
        }
        require(rules > self.rules, "the version of the rules can only rise")?;
        self.rules = rules;
        Ok(())
    }

    fn admit_policy(&mut self, at: Place, policy: &Policy) -> Result<(), Refusal> {
        policy.fault().map_or(Ok(()), |fault| Err(Refusal::Malformed(fault)))?;
        self.policies.push(at.index, policy.clone());
        Ok(())
    }
}
