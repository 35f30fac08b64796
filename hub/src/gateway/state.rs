//! The gateway's key, and what it keeps in memory.
//!
//! The log knows only of starts. Which of a volunteer's processes has a run matters only to them,
//! so a restart may forget it.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;

use axum::body::Bytes;
use benchproof_objects::{Link, Tree};
use benchproof_rules::records::{ClaimId, Role};
use benchproof_rules::{Label, Ledger, LoggedClaim};
use benchproof_signer::SecretKey;

use super::wire::RunnerState;
use crate::error::Error;
use crate::state::{clock, locked};

pub(super) const HEARTBEAT_SECONDS: u64 = 120;
/// Two beats may be missed.
const HEALTHY_SECONDS: u64 = 3 * HEARTBEAT_SECONDS;
/// dradar keeps a checkpoint for as long.
const KEPT_SECONDS: u64 = 7 * 24 * 60 * 60;

pub(crate) struct Gateway {
    pub(super) key: SecretKey,
    runs: Mutex<HashMap<ClaimId, Run>>,
    /// Held while a run changes hands, so that two workers never get one.
    pub(super) handover: Mutex<()>,
    /// The latest of each benchmark.
    pub(super) packs: Mutex<HashMap<Label, TaskPack>>,
}

#[derive(Clone)]
pub(super) struct TaskPack {
    pub(super) tasks: Vec<(Label, Link<Tree>)>,
    pub(super) bytes: Bytes,
    pub(super) sha256: String,
}

/// The names that a client gives are labels, so that their length is limited.
#[derive(Clone, Default)]
pub(super) struct Run {
    pub(super) stopped: bool,
    pub(super) paused: bool,
    pub(super) deferred_until: u64,
    pub(super) generation: u64,
    pub(super) checkpoint: Option<Label>,
    /// The id of the upload that was announced, and the session that announced it.
    pub(super) intent: Option<(Label, Label)>,
    pub(super) session: Option<Label>,
    last_heard: u64,
}

impl Gateway {
    pub(crate) fn open(path: &Path, ledger: &Ledger) -> Result<Option<Self>, Error> {
        if !path.exists() {
            return Ok(None);
        }
        let key = SecretKey::read(path)?;
        if ![Role::Gateway, Role::Volunteer].iter().all(|role| ledger.holds(key.public(), *role)) {
            return Err(Error::GatewayUngranted { path: path.to_owned() });
        }
        let (runs, handover, packs) = Default::default();
        Ok(Some(Self { key, runs, handover, packs }))
    }

    pub(super) fn run(&self, claim: &LoggedClaim) -> Run {
        locked(&self.runs).get(&claim.id).cloned().unwrap_or_default()
    }

    pub(super) fn change_run(&self, claim: &LoggedClaim, change: impl FnOnce(&mut Run)) {
        let (mut runs, now) = (locked(&self.runs), clock());
        if !runs.contains_key(&claim.id) {
            runs.retain(|_, run| run.last_heard + KEPT_SECONDS > now);
        }
        let run = runs.entry(claim.id).or_default();
        run.last_heard = now;
        change(run);
    }
}

impl Run {
    pub(super) fn is_running(&self, claim: &LoggedClaim) -> bool {
        !claim.starts.is_empty() && !self.stopped && !self.paused
    }

    pub(super) fn is_healthy(&self) -> bool {
        self.session.is_some() && clock() < self.last_heard + HEALTHY_SECONDS
    }

    pub(super) fn state(&self, claim: &LoggedClaim) -> RunnerState {
        match (self.paused, self.is_running(claim)) {
            (true, _) => RunnerState::Paused,
            (_, true) if self.is_healthy() => RunnerState::Running,
            (_, true) => RunnerState::Stale,
            (_, false) => RunnerState::Waiting,
        }
    }
}
