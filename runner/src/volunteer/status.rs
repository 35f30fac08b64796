//! Where a volunteer stands with a hub, and what should worry them.

use std::fmt;
use std::time::Duration;

use benchproof_archive::hub::wire::{HeldClaim, Submitted};
use benchproof_archive::hub::{OutboxWarning, Sent};
use benchproof_archive::mirror::Location;
use benchproof_formats::timestamp;
use benchproof_rules::Label;
use benchproof_rules::records::SubmissionId;
use benchproof_rules::scorers::FailingTest;
use benchproof_signer::PublicKey;
use serde::{Serialize, Serializer};

use super::error::Result;
use super::probation::Probation;
use super::session::Session;
use crate::error::with_causes;

/// The most submissions that a hub lists.
const ALL: u32 = 1000;

#[derive(Debug, Serialize)]
pub struct Status {
    /// Its address.
    pub hub: String,
    pub nickname: Option<Label>,
    pub github: Option<Label>,
    pub probation: bool,
    pub points: String,
    pub month: String,
    pub month_points: String,
    pub month_rank: Option<u32>,
    pub runs_at_once: u32,
    #[serde(rename = "leases")]
    pub claims: Vec<HeldClaim>,
    /// Newest first.
    pub submissions: Vec<SubmissionStatus>,
    /// How many records in the outbox are still to be sent.
    pub unsent: usize,
    /// How many records the outbox holds.
    pub kept: usize,
    pub warnings: Vec<StatusWarning>,
}

#[derive(Debug, Serialize)]
pub struct SubmissionStatus {
    #[serde(flatten)]
    pub row: Submitted,
    /// Left for the caller to fill in, as each takes more requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing: Option<Vec<FailingTest>>,
}

#[derive(Debug)]
pub enum StatusWarning {
    Outbox(OutboxWarning),
    Ungraded { id: SubmissionId, since: u64 },
    Banned,
}

impl Session {
    /// Also checks the outbox's receipts, against the hub's mirrors and `mirrors`. A grade or a
    /// mirror that takes longer than `patience` gives a warning.
    pub fn status(
        &self,
        key: PublicKey,
        mirrors: Vec<Location>,
        patience: Duration,
    ) -> Result<Status> {
        let (hub, about) = (&self.hub, self.hub.about()?);
        let (volunteer, results) = (hub.volunteer(key)?, hub.results(key, ALL)?);
        let overdue = about.time.saturating_sub(patience.as_secs());

        let receipts = self.outbox.check_receipts(hub, &about, mirrors, overdue)?;
        let mut warnings: Vec<_> = receipts.into_iter().map(StatusWarning::Outbox).collect();
        let waiting = results.submissions.iter().filter(|it| it.standing == "waiting");
        let late = waiting.filter(|it| it.time <= overdue);
        warnings.extend(late.map(|it| StatusWarning::Ungraded { id: it.id, since: it.time }));
        warnings.extend(volunteer.banned.then_some(StatusWarning::Banned));

        let (kept, rows) = (self.outbox.list()?, results.submissions.into_iter());
        Ok(Status {
            hub: hub.url().to_owned(),
            probation: Probation::on_hub(&volunteer, key).is_some(),
            nickname: volunteer.nickname,
            github: volunteer.github,
            points: results.points,
            month: results.month,
            month_points: results.month_points,
            month_rank: results.month_rank,
            runs_at_once: volunteer.runs_at_once,
            claims: volunteer.leases,
            submissions: rows.map(|row| SubmissionStatus { row, failing: None }).collect(),
            unsent: kept.iter().filter(|it| matches!(it.sent, Sent::NotYet)).count(),
            kept: kept.len(),
            warnings,
        })
    }
}

impl fmt::Display for StatusWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outbox(warning) => f.write_str(&with_causes(warning)),
            Self::Ungraded { id, since } => {
                write!(f, "{} has waited for its grade since {}", id.short(), timestamp(*since))
            }
            Self::Banned => f.write_str("this key is banned"),
        }
    }
}

impl Serialize for StatusWarning {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
