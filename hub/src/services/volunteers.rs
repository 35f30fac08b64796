//! One volunteer's claims and results.

use std::sync::Mutex;
use std::time::Instant;

use benchproof_archive::hub::wire::{self, CellName, Results, Submitted, Volunteer};
use benchproof_rules::records::Policy;
use benchproof_rules::{Balance, Fraction, Ledger, LoggedClaim, LoggedSubmission, Month, Standing};
use benchproof_signer::PublicKey;

use crate::state::{SharedArchive, locked, now};

const MAX_SUBMISSIONS: usize = 1000;
/// Deriving the points may take one part in this many of the hub's time.
const DUTY: u32 = 10;

/// The points, as last derived. On a long log they may lag by a few seconds.
#[derive(Default)]
pub(crate) struct Points(Mutex<Balances>);

#[derive(Default)]
struct Balances {
    log_size: u64,
    month: Month,
    good_until: Option<Instant>,
    all_time: Vec<Balance>,
    this_month: Vec<Balance>,
}

pub(crate) fn describe(ledger: &Ledger, key: PublicKey) -> Volunteer {
    let (profile, time) = (ledger.profile(key).cloned().unwrap_or_default(), now(ledger));
    Volunteer {
        nickname: ledger.nickname(key).cloned(),
        github: profile.github,
        banned: ledger.is_banned(key),
        probation: ledger.is_on_probation(key),
        runs_at_once: ledger.run_limit(key, time),
        leases: ledger.held_by(key, time).map(|held| held_claim(ledger, held)).collect(),
        time,
    }
}

pub(crate) fn results_of(
    archive: &SharedArchive,
    points: &Points,
    key: PublicKey,
    limit: usize,
) -> Results {
    let mut balances = locked(&points.0);
    let archive = archive.read();
    let (ledger, sampling) = (archive.ledger(), archive.ledger().sampling());
    balances.refresh(ledger);
    let [all_time, this_month] = [&balances.all_time, &balances.this_month]
        .map(|balances| balances.iter().find(|balance| balance.volunteer == key));
    let points = |own: Option<&Balance>| own.map_or_else(|| "0".into(), |it| it.points.decimal());
    let own = ledger.submissions_of(key).rev();
    let own = own.filter_map(|submission| submitted(ledger, submission, &sampling));
    Results {
        points: points(all_time),
        month: balances.month.to_string(),
        month_points: points(this_month),
        month_rank: this_month.map(|balance| balance.rank),
        submissions: own.take(limit.min(MAX_SUBMISSIONS)).collect(),
    }
}

impl Balances {
    fn refresh(&mut self, ledger: &Ledger) {
        let (began, log_size, month) =
            (Instant::now(), ledger.size(), ledger.month_at(now(ledger)));
        let is_stale = (self.log_size, self.month) != (log_size, month);
        if is_stale && self.good_until.is_none_or(|until| until <= began) {
            let (all_time, this_month) = (ledger.points(None), ledger.points(Some(month)));
            let good_until = Some(began + began.elapsed() * DUTY);
            *self = Self { log_size, month, good_until, all_time, this_month };
        }
    }
}

fn held_claim(ledger: &Ledger, claim: &LoggedClaim) -> wire::HeldClaim {
    let (benchmark, agent) = (ledger.benchmark(&claim.benchmark), &claim.contestant.agent);
    wire::HeldClaim {
        claim: claim.id,
        cell: CellName::new(&claim.benchmark, &claim.task, &claim.contestant),
        task_id: claim.task_id,
        withhold: ledger.task_in(claim.slot).is_some_and(|it| ledger.is_hidden(it.tests_files)),
        agent_version: benchmark.and_then(|it| Some(it.pinned_version(agent)?.to_string())),
        confirmed_agent_version: benchmark
            .and_then(|it| Some(it.confirmed_version(agent)?.to_string())),
        artifacts_mb: benchmark.and_then(|it| it.artifacts_mb),
        multiplier: claim.multiplier.decimal(),
        claimed: claim.time,
        starts: claim.starts.len() as u32,
        expires: claim.expires,
    }
}

fn submitted(
    ledger: &Ledger,
    submission: &LoggedSubmission,
    sampling: &Policy,
) -> Option<Submitted> {
    let claim = ledger.claim_of(submission);
    let slot = claim.map(|claim| claim.slot).or_else(|| submission.slots().next())?;
    let task = &ledger.versions_in(slot).next_back()?.task;
    let run = ledger.runs_of(submission).find(|run| run.task.slot == slot);
    // A frozen run shows its reward too: a flag never changes one.
    let logged = run.and_then(|run| match ledger.agreement(&run, sampling.graders) {
        Standing::Sample { grade, .. } if !submission.ending.is_invalid() => Some(grade),
        Standing::Error => ledger.grades_on(&run).last(),
        _ => None,
    });
    let earning = ledger.earning(submission, sampling);
    Some(Submitted {
        id: submission.id,
        index: submission.index,
        time: submission.time,
        cell: CellName::new(&task.benchmark, &task.name, &submission.contestant),
        standing: run.map_or("retired", |run| ledger.standing(&run, sampling).name()).into(),
        late: ledger.is_unexcused(submission),
        relayed: claim.is_some_and(LoggedClaim::is_relayed),
        reward: logged.and_then(|logged| logged.outcome.reward()).map(Fraction::decimal),
        grade: logged.map(|logged| logged.id),
        outcome: logged.map(|logged| logged.outcome.to_string()),
        flags: ledger.open_flags(submission).collect(),
        points: earning.as_ref().map(|earning| earning.points.decimal()),
        estimated: earning.is_some_and(|earning| earning.estimated),
    })
}
