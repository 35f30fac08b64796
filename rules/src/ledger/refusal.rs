use benchproof_objects::{Id, Link, Opening};
use benchproof_signer::PublicKey;

use crate::Label;
use crate::records::{
    ClaimId, Derivation, Kind, PolicyFault, PricesFault, ReviewedId, Role, SubmissionId,
};

/// Why an entry is not admissible: a variant for each rule.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    // Any entry.
    #[error("a log has one charter, and it comes first")]
    CharterPlace,
    #[error("it is already entry {0}")]
    Duplicate(u64),
    #[error("its time is before that of the entry ahead of it")]
    TimeWentBack,
    #[error("it does not name the log that it is meant for")]
    NoOrigin,
    #[error("it is meant for the log {meant:?}, and this is {here:?}")]
    WrongOrigin { meant: String, here: String },
    #[error("this {kind} needs the role {role}, which the key {key} does not hold")]
    MissingRole { kind: Kind, role: Role, key: PublicKey },
    #[error("the key {0} is banned")]
    Banned(PublicKey),
    #[error("the key {0} speaks for an account, and does not hold the role gateway")]
    NotAGateway(PublicKey),
    #[error(transparent)]
    Unreadable(#[from] benchproof_objects::Error),

    // Rules and roles.
    #[error("version {0} of the rules is unknown to this release; upgrade benchproof")]
    UnknownRules(u32),
    #[error(
        "it says what this log's rules cannot; an operator moves the log on with `benchproof upgrade`"
    )]
    NeedsUpgrade,
    #[error("a reviewer can grant only the role volunteer")]
    ReviewerGrantsMore,
    #[error("the key {0} was banned by an operator, which a reviewer cannot undo")]
    OperatorsBan(PublicKey),
    #[error("enrolment is closed, and nobody has vouched for this volunteer")]
    EnrolmentClosed,
    #[error("the version of the rules can only rise")]
    RulesNotNewer,
    #[error("a charter makes its signer an operator")]
    FounderNotOperator,
    #[error("it names no role")]
    NoRole,
    #[error("the recovery key can hold no role")]
    RecoveryKeyGranted,
    #[error("the recovery key stays for good")]
    RecoveryKeyRevoked,
    #[error("a revocation reaches back to a position after the charter")]
    SinceOutOfRange,
    #[error("it would leave the log with no operator")]
    LastOperator,

    // Benchmarks, tasks and their settings.
    #[error("there is no benchmark {0}")]
    UnknownBenchmark(Label),
    #[error("the benchmark {benchmark} has no task {task}")]
    UnknownTask { benchmark: Label, task: Label },
    #[error("a task with the gate alone belongs in a benchmark that shows a pass rate")]
    GateWithIq,
    #[error("a solution is always withheld")]
    PublicSolution,
    #[error("a task that can be replayed has an image")]
    NoImage,
    #[error("the task is in quarantine already")]
    AlreadyQuarantined,
    #[error("the task is not in quarantine")]
    NotQuarantined,
    #[error(transparent)]
    Policy(PolicyFault),
    #[error(transparent)]
    Prices(PricesFault),
    #[error("a correction of prices reaches back to an earlier position")]
    CorrectsTheFuture,
    #[error("an offset from UTC is at most 14 hours")]
    OffsetOutOfRange,
    #[error("runs_at_once is at least 1")]
    NoRunsAllowed,
    #[error("a multiplier's up_to is not below its from")]
    FallingMultiplier,
    #[error("it holds no trial")]
    EmptyImport,

    // Profiles and claims.
    #[error("that is not a GitHub name")]
    BadGithubName,
    #[error("a nickname has at most 32 characters")]
    LongNickname,
    #[error("the nickname {0} is taken")]
    NicknameTaken(Label),
    #[error(
        "until someone vouches for you, a nickname has only ASCII, Chinese, Japanese and Korean characters"
    )]
    NicknameScript,
    #[error("the benchmark has no such task, or no such agent, model and effort in play")]
    InvalidCell,
    #[error("the cell is not open: its state is {0}")]
    CellUnavailable(&'static str),
    #[error("the volunteer is already holding {0} cells, which is its limit")]
    ClaimLimit(u32),
    #[error("the volunteer has {0} runs going, which is its limit")]
    RunLimit(u32),
    #[error("a volunteer on probation holds at most {0} cells")]
    ProbationClaimLimit(usize),
    #[error("a volunteer on probation has at most {0} runs that are claimed or wait for a grade")]
    ProbationWaitingLimit(usize),
    #[error(
        "volunteers on probation already hold {0} of the benchmark's cells, which is their share"
    )]
    ProbationShareFull(usize),
    #[error("{0} is not a claim in this log")]
    UnknownClaim(ClaimId),
    #[error("the claim {0} is another key's")]
    NotYourClaim(ClaimId),
    #[error("another worker has started the claim {0}")]
    AlreadyStarted(ClaimId),
    #[error("a claim can be started only {0} times")]
    TooManyStarts(u32),
    #[error("the claim {0} has lapsed, or has been released")]
    ClaimEnded(ClaimId),
    #[error("the claim {claim} is already submitted, as {submission}")]
    ClaimUsed { claim: ClaimId, submission: SubmissionId },

    // Submissions.
    #[error("it is not a run of the task that was claimed")]
    OtherTaskClaimed,
    #[error("its agent, model or effort is not the one that was claimed")]
    OtherContestantClaimed,
    #[error("its {node} has {size} bytes, and the limit is {limit}")]
    NodeTooLarge { node: &'static str, size: usize, limit: usize },
    #[error(
        "drift: no task in this log has the statement {statement}, which this run of {task} faced"
    )]
    Drift { task: Label, statement: Id },
    #[error("the task {task} cannot be replayed: {reason}")]
    NotReplayable { task: Label, reason: String },

    // Grades, flags, reviews and boards.
    #[error("its scorer is not the one in force")]
    WrongScorer,
    #[error("{0} is not the derivation of a task and a submission in this log")]
    UnknownDerivation(Link<Derivation>),
    #[error("a reward lies from 0 to 1")]
    RewardOutOfRange,
    #[error("a reward from code that ran beside withheld tests has two decimal places")]
    RewardNotRounded,
    #[error("{0} is not a submission in this log")]
    UnknownSubmission(SubmissionId),
    #[error("it raises no flag")]
    EmptyFlag,
    #[error("{0} is not a submission, a grade or an import in this log")]
    NotReviewable(ReviewedId),
    #[error("only a submission can be found to cheat")]
    CheatingNotSubmission,
    #[error("the log up to here gives the board {derived}, not {signed}")]
    WrongBoard { signed: Id, derived: Id },

    // What is withheld, revealed or removed.
    #[error("the tests of {0} are withheld, so evidence about them must be withheld too")]
    MustWithhold(Label),
    #[error("its task's tests are public, so nothing about it may be withheld")]
    MustPublish,
    #[error("the details of a flag on withheld evidence must be withheld too")]
    PublicFlagDetails,
    #[error("it uses the commitment of an earlier entry")]
    CommitmentReused,
    #[error("it reveals nothing")]
    EmptyReveal,
    #[error("{0} is not a commitment in this log")]
    UnknownCommitment(Link<Opening>),
    #[error("a record cannot be removed")]
    RemovesRecord,
    #[error("that blob is removed already")]
    AlreadyRemoved,
}

pub(crate) fn require(holds: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(otherwise) }
}
