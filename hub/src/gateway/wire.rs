//! The gateway's answers, with dradar's names for their fields.

use std::collections::BTreeMap;

use benchproof_archive::hub::wire::State;
use benchproof_rules::Label;
use benchproof_rules::records::{ClaimId, SubmissionId};
use benchproof_signer::Receipt;
use serde::{Serialize, Serializer};

/// Unix seconds, written as ISO 8601.
pub(super) struct Time(pub(super) u64);

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let time = jiff::Timestamp::from_second(self.0.cast_signed());
        let time = time.unwrap_or(jiff::Timestamp::MAX);
        serializer.collect_str(&time.display_with_offset(jiff::tz::Offset::UTC))
    }
}

/// An empty object.
#[derive(Serialize)]
pub(super) struct Done {}

#[derive(Serialize)]
pub(super) struct Registered {
    pub nickname: Label,
    pub token: String,
}

#[derive(Serialize)]
pub(super) struct Renamed {
    pub nickname: Label,
}

#[derive(Serialize)]
pub(super) struct Identity {
    pub nickname: Option<Label>,
    pub volunteer_id: String,
    pub claim_limit: u32,
    pub concurrent_limit: u32,
}

#[derive(Serialize)]
pub(super) struct OwnSubmissions {
    pub nickname: Option<Label>,
    pub points: Option<f64>,
    pub submissions: Vec<OwnSubmission>,
}

#[derive(Serialize)]
pub(super) struct OwnSubmission {
    pub submission_id: SubmissionId,
    pub task_id: Label,
    pub model: Option<Label>,
    pub effort: Option<String>,
    pub submitted_at: Time,
    pub grade_status: GradeStatus,
    pub reward: Option<f64>,
    pub flags: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum GradeStatus {
    Pending,
    Graded,
    Error,
    Invalid,
}

#[derive(Serialize)]
pub(super) struct Accepted {
    pub submission_id: SubmissionId,
    pub grade_status: GradeStatus,
    pub receipt: Receipt,
}

#[derive(Serialize)]
pub(super) struct Benchmarks {
    pub benchmarks: Vec<Benchmark>,
}

#[derive(Serialize)]
pub(super) struct Benchmark {
    pub id: Label,
    pub task_bundle: TaskBundle,
}

#[derive(Serialize)]
pub(super) struct TaskBundle {
    pub url: String,
    pub sha256: String,
    pub bytes: usize,
}

#[derive(Serialize)]
pub(super) struct Table {
    pub benchmark_id: Label,
    /// By `task|model|effort`.
    pub cells: BTreeMap<String, Cell>,
    pub combos: Vec<Column>,
}

#[derive(Serialize)]
pub(super) struct Cell {
    pub st: State,
    pub mult: f64,
    pub total_n: u64,
    pub rate: Option<f64>,
    pub min: Option<f64>,
    pub cost: Option<f64>,
    pub suggest_priority: u64,
    pub agent: &'static str,
}

#[derive(Serialize)]
pub(super) struct Column {
    pub model: String,
    pub effort: String,
    pub agent: &'static str,
}

#[derive(Serialize)]
pub(super) struct Suggestions {
    pub cells: Vec<Suggestion>,
}

#[derive(Serialize)]
pub(super) struct Suggestion {
    pub task_id: Label,
    pub model: String,
    pub effort: String,
}

#[derive(Serialize)]
pub(super) struct Assignment {
    pub assignment_id: String,
    pub nonce: ClaimId,
    pub benchmark_id: Label,
    pub task_id: Label,
    pub task_content_hash: String,
    pub agent: &'static str,
    pub agent_version: Option<Label>,
    pub agent_version_verified: bool,
    pub provider: Option<&'static str>,
    pub model: String,
    pub effort: String,
    pub expires_at: Time,
    pub est_minutes: Option<u64>,
    pub resume_generation: u64,
    pub checkpoint_id: Option<Label>,
    pub started_at: Option<Time>,
    pub retry_after: Option<Time>,
    pub execution_state: Option<RunnerState>,
    pub runner_state: RunnerState,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RunnerState {
    Waiting,
    Running,
    /// It was started, and its runner has gone quiet.
    Stale,
    Paused,
}

#[derive(Serialize)]
pub(super) struct Assignments {
    pub active: Vec<Assignment>,
    pub free_pick: bool,
}

#[derive(Serialize)]
pub(super) struct Assigned {
    pub assignment: Assignment,
}

#[derive(Serialize)]
pub(super) struct CheckedOut {
    pub assignment: Option<Assignment>,
    pub held: usize,
    pub unstarted: usize,
}

#[derive(Serialize)]
pub(super) struct Released {
    pub released: Vec<ReleaseItem>,
    pub skipped: Vec<ReleaseItem>,
    pub already_released: Vec<String>,
    pub held: usize,
}

#[derive(Serialize)]
pub(super) struct ReleaseItem {
    pub assignment_id: String,
    pub task_id: Label,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<RunnerState>,
}

#[derive(Serialize)]
pub(super) struct Heartbeat {
    pub next_heartbeat_sec: u64,
    pub(super) notices: Vec<Notice>,
}

/// dradar prints each id once.
#[derive(Serialize)]
pub(super) struct Notice {
    pub(super) id: &'static str,
    pub(super) severity: &'static str,
    pub(super) message: &'static str,
}
