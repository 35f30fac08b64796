//! All that a node of version 2 can say, and one of version 1 cannot.

use benchproof_objects::Node;

use super::*;

const NEWEST: u64 = 2;

fn version(needs_2: bool) -> u64 {
    if needs_2 { 2 } else { 1 }
}

pub trait Versioned {
    fn needs_version_2(&self) -> bool {
        false
    }
}

macro_rules! versions {
    (always_1: $($old:ty),+; $($kind:ty: |$it:pat_param| $needs_2:expr;)+) => {
        $(impl Versioned for $old {})+
        $(impl Versioned for $kind {
            fn needs_version_2(&self) -> bool {
                let $it = self;
                $needs_2
            }
        })+
    };
}

versions! {
    always_1: Charter, Grant, Rules, Retire, Quarantine, Incentives, Profile, Claim,
        Start, Release, Review, Reveal, Remove, Board;
    Enrolment: |_| true;
    Task: |it| it.network != Network::Closed || it.services.is_some();
    Submission: |it| it.network != Network::Closed;
    FlagCode: |it| *it >= FlagCode::EffortMismatch;
    Import: |it| it.trials.iter().any(|trial| trial.cost_usd.is_some());
    Revoke: |it| it.reason.is_some();
    Benchmark: |it| it.never_freeze
        || it.artifacts_mb.is_some()
        || it.freeze_on.iter().any(FlagCode::needs_version_2);
    Policy: |it| it.volunteers != Volunteers::default();
    Prices: |it| it.since.is_some()
        || it.models.iter().any(|it| it.cache_write_1h.is_some() || it.long_context.is_some());
    Grade: |it| matches!(
        it.outcome,
        Outcome::Error(Fault::MissingInput | Fault::UnreadableReport | Fault::DownloadFailed)
    );
    Flag: |it| it.codes.iter().any(FlagCode::needs_version_2);
}

impl<B: RecordBody> Node for Record<B> {
    const KIND: &'static str = B::KIND;
    const VERSION: u64 = NEWEST;
    const OLDEST_VERSION: u64 = 1;

    fn stored_version(&self) -> u64 {
        version(self.body.needs_version_2())
    }
}

impl Node for Tests {
    const KIND: &'static str = "tests";
    const VERSION: u64 = NEWEST;
    const OLDEST_VERSION: u64 = 1;

    fn stored_version(&self) -> u64 {
        version(self.network != Network::Closed || self.container.is_some())
    }
}

impl Node for Leaderboard {
    const KIND: &'static str = "leaderboard";
    const VERSION: u64 = NEWEST;
    const OLDEST_VERSION: u64 = 1;

    fn stored_version(&self) -> u64 {
        let has_probation = self.rows.iter().any(|row| row.left_out.probation > 0);
        version(has_probation || self.policy.needs_version_2())
    }
}

impl Node for Requests {
    const KIND: &'static str = "requests";
    const VERSION: u64 = NEWEST;
    const OLDEST_VERSION: u64 = 1;

    fn stored_version(&self) -> u64 {
        let says_more =
            |it: &Request| it.model.is_some() || it.cache_write_1h > 0 || it.context.is_some();
        version(self.requests.iter().any(says_more))
    }
}
