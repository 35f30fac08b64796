//! What the hub and its clients say to each other. Objects travel in bundles, all else as JSON.
//!
//! Readers ignore fields that they don't know, so a newer hub may add some.

use std::fmt;

use benchproof_formats::layer::MAX_LAYER_BYTES;
use benchproof_objects::{FilesLimit, Id};
use benchproof_rules::Label;
use benchproof_rules::records::{
    ClaimId, Contestant, Derivation, FlagCode, GradeId, Kind, SubmissionId, TaskId,
};
use benchproof_signer::{Receipt, SignedCheckpoint, VerifierKey};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A manifest, unpacked: the signed record, its nodes, and any blobs that come along.
pub const MAX_MANIFEST_BYTES: u64 = 32 << 20;
/// One blob; and all that a submission unfolds to, but for its layers.
pub const MAX_UPLOAD_BYTES: u64 = 256 << 20;

/// For all that one submission unfolds to.
#[derive(Clone, Copy, Debug)]
pub struct UploadLimit {
    /// Its entries count the layers' chunks too, and its bytes do not.
    pub files: FilesLimit,
    pub layers: u64,
    pub in_all: u64,
}

impl UploadLimit {
    /// No log takes more.
    pub const OF_ANY_LOG: Self = Self {
        files: FilesLimit { bytes: 1 << 30, entries: 200_000 },
        layers: MAX_LAYER_BYTES + MAX_UPLOAD_BYTES,
        in_all: MAX_LAYER_BYTES + (2 << 30),
    };

    /// `cap_mb` is the benchmark's.
    pub fn of_hub(on_probation: bool, cap_mb: Option<u64>) -> Self {
        let layers = cap_mb.map_or(u64::MAX, |cap| cap.saturating_mul(1 << 20));
        let layers = layers.min(Self::OF_ANY_LOG.layers);
        let (bytes, entries, in_all) = match on_probation {
            true => (64 << 20, 50_000, 64 << 20),
            false => (MAX_UPLOAD_BYTES, 100_000, MAX_UPLOAD_BYTES + layers),
        };
        Self { files: FilesLimit { bytes, entries }, layers: layers.min(in_all), in_all }
    }
}

/// How many objects one request may ask for.
pub const MAX_IDS: usize = 4096;
/// How many records can be logged all or not at all.
pub const MAX_BATCH_RECORDS: usize = 10_000;
/// In a page of entries: the leaves, back to back.
pub const LEAVES_FILE: &str = "leaves";
/// In a page of entries: the newest checkpoint.
pub const CHECKPOINT_FILE: &str = "checkpoint";
/// Beside a record: the proof that it is in the log.
pub const RECEIPT_FILE: &str = "receipt";

/// The body of every error.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub code: Code,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    Unauthorized,
    Replayed,
    Forbidden,
    Banned,
    NotFound,
    CellUnavailable,
    ClaimLimitReached,
    InvalidCell,
    RunLimitReached,
    AlreadyStarted,
    ClaimEnded,
    ClaimUsed,
    NicknameTaken,
    GithubNotLinked,
    Drift,
    MustWithhold,
    MustPublish,
    NeedsUpgrade,
    SecretDetected,
    WrongObject,
    Inadmissible,
    TooLarge,
    RateLimited,
    Unavailable,
    /// From a newer hub.
    #[serde(other)]
    Unknown,
}

impl Code {
    /// Whether the same request may succeed later.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::RateLimited | Self::Unavailable)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct About {
    pub version: String,
    /// The log's key, as `verify --trust` takes it.
    #[schema(value_type = String)]
    pub trust: VerifierKey,
    #[schema(value_type = String)]
    pub checkpoint: SignedCheckpoint,
    /// New at each start. Signed requests name it, so none can be replayed after a restart.
    #[schema(value_type = String)]
    pub instance: Id,
    /// Unix seconds, as are all times.
    pub time: u64,
    /// Addresses of public copies.
    pub mirrors: Vec<String>,
    /// The benchmarks that have cells.
    #[schema(value_type = Vec<String>)]
    pub benchmarks: Vec<Label>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pushed {
    #[schema(value_type = String)]
    pub id: Id,
    pub index: u64,
    /// False if the log had it already.
    pub new: bool,
    /// A C2SP tlog-proof.
    #[schema(value_type = String)]
    pub receipt: Receipt,
}

/// A batch's entries, in its order.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PushedAll {
    pub entries: Vec<Pushed>,
}

/// The next objects that a batch lacks. Once there are none, it can be pushed again.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Wants {
    #[schema(value_type = String)]
    pub batch: Id,
    #[schema(value_type = Vec<String>)]
    pub public: Vec<Id>,
    #[schema(value_type = Vec<String>)]
    pub withheld: Vec<Id>,
}

/// What volunteers sign is pushed one by one, within the limits on volunteers.
pub fn goes_in_batches(kind: Kind) -> bool {
    !matches!(kind, Kind::Profile | Kind::Claim | Kind::Start | Kind::Release | Kind::Submission)
}

/// Objects, asked of the hub or by it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Ids {
    #[schema(value_type = Vec<String>)]
    pub ids: Vec<Id>,
}

/// An inclusion proof, from the leaf's sibling up.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Proof {
    #[schema(value_type = Vec<String>)]
    pub hashes: Vec<Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct CellName {
    #[schema(value_type = String)]
    pub benchmark: Label,
    #[schema(value_type = String)]
    pub task: Label,
    #[schema(value_type = String)]
    pub agent: Label,
    #[schema(value_type = Option<String>)]
    pub model: Option<Label>,
    #[schema(value_type = Option<String>)]
    pub effort: Option<Label>,
}

impl CellName {
    pub fn new(benchmark: &Label, task: &Label, contestant: &Contestant) -> Self {
        let Contestant { agent, model, effort } = contestant.clone();
        Self { benchmark: benchmark.clone(), task: task.clone(), agent, model, effort }
    }

    pub fn contestant(&self) -> Contestant {
        let Self { agent, model, effort, .. } = self.clone();
        Contestant { agent, model, effort }
    }
}

impl fmt::Display for CellName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.contestant().cell_name(&self.task))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    Leased,
    Running,
    Queued,
    Cooldown,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The figures are for choosing a cell. Exact ones follow from the log.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Cell {
    #[schema(value_type = String)]
    pub benchmark: Label,
    #[schema(value_type = String)]
    pub task: Label,
    #[schema(value_type = String)]
    pub agent: Label,
    #[schema(value_type = Option<String>)]
    pub model: Option<Label>,
    #[schema(value_type = Option<String>)]
    pub effort: Option<Label>,
    pub state: State,
    /// When its claim or cooldown ends.
    pub until: Option<u64>,
    /// Its claim's multiplier, or the one that a new claim would get.
    pub multiplier: f64,
    pub samples: u64,
    /// The mean reward within the policy's window.
    pub pass_rate: Option<f64>,
    /// Of its own latest samples, or else of the same agent, model and effort on other tasks.
    pub minutes: Option<f64>,
    pub cost_usd: Option<f64>,
    /// Higher for fewer samples, then for a longer wait. 0 unless it is open.
    pub priority: u64,
}

impl Cell {
    pub fn name(&self) -> CellName {
        let Self { benchmark, task, agent, model, effort, .. } = self.clone();
        CellName { benchmark, task, agent, model, effort }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Cells {
    pub log_size: u64,
    pub time: u64,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Lease)]
pub struct HeldClaim {
    #[schema(value_type = String)]
    pub claim: ClaimId,
    #[serde(flatten)]
    pub cell: CellName,
    /// The task's record.
    #[schema(value_type = String)]
    pub task_id: TaskId,
    /// The task's tests are hidden, so the run's evidence must be withheld.
    pub withhold: bool,
    /// The version that the benchmark pins the agent to.
    pub agent_version: Option<String>,
    /// With no pin: the version to use if the latest cannot be found out.
    pub confirmed_agent_version: Option<String>,
    /// The most that the benchmark takes of a run's layers, if it sets a cap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub artifacts_mb: Option<u64>,
    pub multiplier: String,
    pub claimed: u64,
    /// How often its run has been started or resumed.
    pub starts: u32,
    pub expires: u64,
}

/// What a volunteer is called, and holds.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Volunteer {
    #[schema(value_type = Option<String>)]
    pub nickname: Option<Label>,
    #[schema(value_type = Option<String>)]
    pub github: Option<Label>,
    pub banned: bool,
    /// Nobody has vouched for it, so its runs are no samples yet.
    pub probation: bool,
    pub runs_at_once: u32,
    pub leases: Vec<HeldClaim>,
    pub time: u64,
}

/// What a volunteer has done. Fractions are decimal strings.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Results {
    pub points: String,
    pub month: String,
    pub month_points: String,
    pub month_rank: Option<u32>,
    /// The latest, newest first.
    pub submissions: Vec<Submitted>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Submitted {
    #[schema(value_type = String)]
    pub id: SubmissionId,
    pub index: u64,
    pub time: u64,
    #[serde(flatten)]
    pub cell: CellName,
    /// `sample`, or why it is none: `waiting`, `frozen` and so on.
    pub standing: String,
    /// It came after its claim had ended, and counts only once a review restores it.
    pub late: bool,
    pub relayed: bool,
    pub reward: Option<String>,
    /// The grade's record, and its outcome in words.
    #[schema(value_type = Option<String>)]
    pub grade: Option<GradeId>,
    pub outcome: Option<String>,
    #[schema(value_type = Vec<String>)]
    pub flags: Vec<FlagCode>,
    pub points: Option<String>,
    /// The points rest on the fallback cost.
    pub estimated: bool,
}

/// A grader's call for work. It also renews what the worker holds, and gives back the rest.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Wanted {
    /// Tells apart the processes that share a key.
    #[schema(value_type = String)]
    pub worker: Id,
    pub more: u32,
    #[schema(value_type = Vec<Object>)]
    pub holding: Vec<Derivation>,
    /// Also those that this key has graded only as an error.
    pub errors: bool,
    /// Also those that enough other graders have scored.
    pub scored_by_others: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Work {
    #[schema(value_type = Vec<Object>)]
    pub derivations: Vec<Derivation>,
}
