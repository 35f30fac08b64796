//! The runs that wait for a reviewer.

use benchproof_rules::records::{Contestant, Policy, SubmissionId, Volunteers};
use benchproof_rules::{Label, Ledger, Standing, SubmittedRun};
use serde::Serialize;

use crate::keys::Named;
use crate::number::Decimal;
use crate::words::timestamp;

#[derive(Serialize)]
pub struct ListedRun<'a> {
    pub submission: SubmissionId,
    pub time: String,
    pub volunteer: Named,
    pub benchmark: &'a Label,
    pub task: &'a Label,
    #[serde(flatten)]
    pub contestant: &'a Contestant,
    /// What the graders agree on, whether or not it counts.
    pub reward: Option<Decimal>,
    pub standing: &'static str,
    /// For a run on probation, the standing that vouching would give it.
    pub if_vouched: Option<&'static str>,
    /// The codes of its open flags, then `late` if it is.
    pub flags: Vec<String>,
    #[serde(skip)]
    pub(super) would_count: bool,
    #[serde(skip)]
    pub(super) counts: bool,
}

impl<'a> ListedRun<'a> {
    pub(super) fn of(ledger: &'a Ledger, run: &SubmittedRun<'a>, policy: &Policy) -> Self {
        let submission = run.submission;
        let late = ledger.is_unexcused(submission).then(|| "late".to_owned());
        let mut flags: Vec<_> = ledger.open_flags(submission).map(|it| it.to_string()).collect();
        // Several graders may raise one flag.
        flags.sort();
        flags.dedup();
        flags.extend(late);
        let standing = ledger.standing(run, policy);
        let if_vouched = matches!(standing, Standing::Probation).then(|| {
            ledger.standing(run, &Policy { volunteers: Volunteers::Anyone, ..policy.clone() })
        });
        Self {
            submission: submission.id,
            time: timestamp(submission.time),
            volunteer: Named::of(ledger, submission.volunteer),
            benchmark: &run.benchmark.name,
            task: &run.task.task.name,
            contestant: &submission.contestant,
            reward: match ledger.agreement(run, policy.graders) {
                Standing::Sample { reward, .. } => Some(Decimal(reward.clone())),
                _ => None,
            },
            standing: standing.name(),
            if_vouched: if_vouched.map(|standing| standing.name()),
            flags,
            would_count: matches!(if_vouched, Some(Standing::Sample { .. })),
            counts: matches!(standing, Standing::Sample { .. }),
        }
    }

    pub fn is_on_probation(&self) -> bool {
        self.if_vouched.is_some()
    }
}

/// The flagged and late runs that no review has answered, and those on probation. In log order.
pub fn queue(ledger: &Ledger) -> Vec<ListedRun<'_>> {
    let policy = ledger.policy();
    let waits = |run: &SubmittedRun<'_>| match ledger.standing(run, &policy) {
        Standing::Probation => !ledger.is_banned(run.submission.volunteer),
        _ => {
            ledger.is_unexcused(run.submission)
                || ledger.open_flags(run.submission).next().is_some()
        }
    };
    let runs = ledger.submitted_runs().filter(|run| !ledger.is_void(run.submission.index));
    runs.filter(waits).map(|run| ListedRun::of(ledger, &run, &policy)).collect()
}
