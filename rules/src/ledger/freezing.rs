//! Which flags keep a run off the board until it is reviewed. No flag changes a reward.

use crate::records::FlagCode;
use crate::{Fraction, Ledger, SubmittedRun};

/// The agent that runs a task's reference solution.
pub const ORACLE: &str = "oracle";

impl SubmittedRun<'_> {
    /// Whether this flag freezes it, if its reward is above 0.
    pub fn freezes_on(&self, code: FlagCode) -> bool {
        use FlagCode::*;
        let (submission, listed) = (self.submission, &self.benchmark.freeze_on);
        if !listed.is_empty()
            || self.benchmark.never_freeze
            || !submission.rules.freezes_by_default()
        {
            return listed.contains(&code);
        }
        // These only ask whether a volunteer is honest, and operators need not prove that to themselves.
        let is_about_trust = matches!(
            code,
            NoTrajectory | RunTime | UsageMismatch | AbandonedClaims | MatchesOtherVolunteer
        );
        !(submission.by_operator && (is_about_trust || *submission.contestant.agent == *ORACLE))
    }
}

impl Ledger {
    /// The flags that freeze a run with this reward, and that no review has answered. With `None`,
    /// those that freeze it whatever its reward.
    ///
    /// A 0 stays, or earning a flag would be a way to hide one. But a run of another model or
    /// effort is not this contestant's at all.
    pub(crate) fn freezing_flags<'a>(
        &'a self,
        run: &SubmittedRun<'a>,
        reward: Option<&Fraction>,
    ) -> impl Iterator<Item = FlagCode> + use<'a> {
        let run = *run;
        let any_counts = !run.submission.rules.freezes_by_default()
            || reward.is_some_and(|reward| !reward.is_zero());
        self.open_flags(run.submission).filter(move |code| {
            let is_anothers = matches!(code, FlagCode::ModelMismatch | FlagCode::EffortMismatch);
            (any_counts || is_anothers) && run.freezes_on(*code)
        })
    }

    /// A grader flags a submission before it grades it. But one that repeats earlier artifacts
    /// shares their grade, so a copied pass would count before anyone had looked. It waits for a
    /// flag record, which may have no code, or for a review.
    pub fn awaits_examination(&self, run: &SubmittedRun<'_>) -> bool {
        let submission = run.submission;
        submission.repeats
            && submission.rules.freezes_by_default()
            && !self.has_flag_record(submission)
            && self.decision(submission.index).is_none()
    }
}
