//! The volunteers' points, with their names.

use benchproof_rules::{Balance, Label, Ledger, Month};
use serde::Serialize;

use crate::number::Decimal;

#[derive(Serialize)]
pub struct Points {
    log_size: u64,
    /// `None` for all time.
    month: Option<String>,
    pub rows: Vec<PointsRow>,
}

#[derive(Serialize)]
pub struct PointsRow {
    pub rank: u32,
    /// Its key's fingerprint.
    pub volunteer: String,
    pub nickname: Option<Label>,
    pub github: Option<Label>,
    /// A gateway signs for it.
    pub relayed: bool,
    pub points: Decimal,
    bonus: Decimal,
    pub runs: u64,
    pub estimated_runs: u64,
    pub streak: u32,
}

pub fn points(ledger: &Ledger, month: Option<Month>) -> Points {
    let row = |Balance { volunteer, rank, points, bonus, runs, estimated_runs, streak }| {
        let profile = ledger.profile(volunteer).cloned().unwrap_or_default();
        PointsRow {
            rank,
            volunteer: volunteer.fingerprint(),
            nickname: ledger.nickname(volunteer).cloned(),
            github: profile.github,
            relayed: profile.relayed_for.is_some(),
            points: Decimal(points),
            bonus: Decimal(bonus),
            runs,
            estimated_runs,
            streak,
        }
    };
    let rows = ledger.points(month).into_iter().map(row).collect();
    Points { log_size: ledger.size(), month: month.map(|month| month.to_string()), rows }
}
