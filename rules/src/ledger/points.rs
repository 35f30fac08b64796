//! Volunteers' points, which follow from the log as the board does.

use std::collections::BTreeMap;

use benchproof_signer::PublicKey;
use jiff::Timestamp;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{Incentives, Policy};
use crate::{Fraction, Ledger, LoggedClaim, LoggedSubmission, Refusal, Standing, SubmittedRun};

const DAY_SECONDS: i64 = 24 * 60 * 60;
const MAX_OFFSET_MINUTES: u16 = 14 * 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Points {
    incentives: History<Incentives>,
    /// As of the first entry of the month that the log has reached.
    ranks: Ranks,
}

/// The ranks that hold during one month, which are those that the month before ended with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Ranks {
    during: Month,
    ranks: BTreeMap<PublicKey, u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Month(i32);

impl Month {
    /// January is 1.
    pub fn new(year: i16, month: i8) -> Self {
        Self(i32::from(year) * 12 + i32::from(month) - 1)
    }

    fn of(local_seconds: i64) -> Self {
        let time = Timestamp::from_second(local_seconds).unwrap_or(Timestamp::MAX);
        let date = Offset::UTC.to_datetime(time);
        Self::new(date.year(), date.month())
    }
}

impl std::fmt::Display for Month {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:04}-{:02}", self.0 / 12, self.0 % 12 + 1)
    }
}

/// What one run earned.
#[derive(Clone, Debug, PartialEq)]
pub struct Earning {
    pub points: Fraction,
    /// Its cost is the fallback, since its usage was incomplete or its model had no price.
    pub estimated: bool,
}

/// One volunteer's points.
#[derive(Clone, Debug, PartialEq)]
pub struct Balance {
    pub volunteer: PublicKey,
    /// Equal points share a rank.
    pub rank: u32,
    pub points: Fraction,
    /// The part that is for days and streaks.
    pub bonus: Fraction,
    pub runs: u64,
    pub estimated_runs: u64,
    /// Days in a row, up to that of the latest run counted.
    pub streak: u32,
}

impl Ledger {
    /// The incentives in force, if any have been signed.
    pub fn incentives(&self) -> Option<&Incentives> {
        self.points.incentives.current(&self.annulled)
    }

    pub fn month_at(&self, time: u64) -> Month {
        Month::of(local(time, self.incentives()))
    }

    /// How many runs a volunteer may have going at once, over all benchmarks.
    pub fn run_limit(&self, volunteer: PublicKey, now: u64) -> u32 {
        let Some(incentives) = self.incentives() else { return Incentives::default().runs_at_once };
        let turned = self.ranks_if_month_turns(now);
        let rank = turned.as_ref().unwrap_or(&self.points.ranks).ranks.get(&volunteer);
        let covering = incentives.ranks.iter().filter(|it| rank.is_some_and(|at| *at <= it.top));
        covering.map(|allowance| allowance.runs_at_once).fold(incentives.runs_at_once, u32::max)
    }

    /// Ranks are fixed once a month, so that admitting a start need not add up everyone's points.
    pub(crate) fn turn_month(&mut self, time: u64) {
        if let Some(ranks) = self.ranks_if_month_turns(time) {
            self.points.ranks = ranks;
        }
    }

    fn ranks_if_month_turns(&self, time: u64) -> Option<Ranks> {
        let during = self.month_at(time);
        (during > self.points.ranks.during).then(|| {
            let balances = self.points(Some(Month(during.0 - 1)));
            Ranks { during, ranks: balances.iter().map(|it| (it.volunteer, it.rank)).collect() }
        })
    }

    /// Everyone's points for one month or for all time, best first.
    pub fn points(&self, month: Option<Month>) -> Vec<Balance> {
        let sampling = self.sampling();
        let mut streaks: BTreeMap<PublicKey, (i64, u32)> = BTreeMap::new();
        let mut balances: BTreeMap<PublicKey, Balance> = BTreeMap::new();
        for submission in self.submissions().iter() {
            let Some(claim) = self.paid_claim(submission, &sampling) else { continue };
            let incentives = self.incentives_at(submission.index);
            let time = local(submission.time, incentives);
            let day = time.div_euclid(DAY_SECONDS);
            let (last_day, streak) = streaks.entry(submission.volunteer).or_insert((i64::MIN, 0));
            let is_new_day = day > *last_day;
            if is_new_day {
                *streak = if day - 1 == *last_day { *streak + 1 } else { 1 };
                *last_day = day;
            }
            if month.is_some_and(|month| month != Month::of(time)) {
                continue;
            }
            let balance = balances.entry(submission.volunteer);
            let balance = balance.or_insert_with(|| Balance::new(submission.volunteer));
            balance.add_run(&self.pay(submission, claim), *streak);
            if let Some(incentives) = incentives.filter(|_| is_new_day) {
                balance.add_day(incentives);
            }
        }
        ranked(balances.into_values().collect())
    }

    /// `None` unless it is a claimed sample, by a volunteer who is not banned. `sampling` is
    /// [`Self::sampling`].
    pub fn earning(&self, submission: &LoggedSubmission, sampling: &Policy) -> Option<Earning> {
        Some(self.pay(submission, self.paid_claim(submission, sampling)?))
    }

    fn paid_claim(&self, submission: &LoggedSubmission, sampling: &Policy) -> Option<&LoggedClaim> {
        let claim = self.claim_of(submission).filter(|claim| !self.is_banned(claim.volunteer))?;
        let claimed = (claim.slot, claim.statement);
        let target = submission.targets.iter().find(|it| (it.slot, it.statement) == claimed)?;
        let benchmark = self.benchmark(&claim.benchmark)?;
        let comparable = target.faithful && submission.has_image_allowed_by(benchmark);
        // Any version will do: retiring a task, or mending its tests, takes nobody's points away.
        let versions = self.versions_in(claim.slot).rev();
        let mut runs = versions
            .filter(|version| version.task.statement == target.statement)
            .map(|task| SubmittedRun { submission, task, benchmark, comparable });
        runs.find(|run| matches!(self.standing_on_merit(run, sampling), Standing::Sample { .. }))?;
        Some(claim)
    }

    fn pay(&self, submission: &LoggedSubmission, claim: &LoggedClaim) -> Earning {
        let cost = self.cost(submission).filter(|cost| cost.complete);
        let points = match (&cost, self.incentives_at(submission.index)) {
            (Some(cost), _) => &cost.usd * &claim.multiplier,
            (None, Some(incentives)) => &incentives.fallback_usd * &claim.multiplier,
            (None, None) => Fraction::zero(),
        };
        Earning { points, estimated: cost.is_none() }
    }

    fn incentives_at(&self, index: u64) -> Option<&Incentives> {
        let earlier = self.points.incentives.standing(&self.annulled).rfind(|(at, _)| *at < index);
        earlier.map(|(_, incentives)| incentives)
    }

    pub(crate) fn check_incentives(new: &Incentives) -> Result<(), Refusal> {
        let is_zone = new.utc_offset_minutes.unsigned_abs() <= MAX_OFFSET_MINUTES;
        require(is_zone, Refusal::OffsetOutOfRange)?;
        require(new.runs_at_once > 0, Refusal::NoRunsAllowed)?;
        let rises = new.multipliers.iter().all(|rule| rule.from <= rule.up_to);
        require(rises, Refusal::FallingMultiplier)
    }

    pub(crate) fn apply_incentives(&mut self, at: NewEntry, new: &Incentives) {
        self.points.incentives.push(at.index, new.clone());
    }
}

impl Balance {
    fn new(volunteer: PublicKey) -> Self {
        let (points, bonus) = (Fraction::zero(), Fraction::zero());
        Self { volunteer, rank: 0, points, bonus, runs: 0, estimated_runs: 0, streak: 0 }
    }

    fn add_run(&mut self, earning: &Earning, streak: u32) {
        self.points = &self.points + &earning.points;
        self.runs += 1;
        self.estimated_runs += u64::from(earning.estimated);
        self.streak = streak;
    }

    fn add_day(&mut self, incentives: &Incentives) {
        let reached = incentives.streaks.iter().filter(|streak| streak.days == self.streak);
        let bonus: Fraction = reached.map(|streak| &streak.points).chain([&incentives.daily]).sum();
        self.points = &self.points + &bonus;
        self.bonus = &self.bonus + &bonus;
    }
}

fn ranked(mut balances: Vec<Balance>) -> Vec<Balance> {
    balances.sort_by(|a, b| b.points.cmp(&a.points));
    let mut rank = 1;
    for tied in balances.chunk_by_mut(|a, b| a.points == b.points) {
        tied.iter_mut().for_each(|balance| balance.rank = rank);
        rank += tied.len() as u32;
    }
    balances
}

fn local(time: u64, incentives: Option<&Incentives>) -> i64 {
    let offset = incentives.map_or(0, |incentives| i64::from(incentives.utc_offset_minutes) * 60);
    i64::try_from(time).unwrap_or(i64::MAX).saturating_add(offset)
}
