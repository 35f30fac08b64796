use benchproof_objects::Id;
use benchproof_signer::PublicKey;

use crate::Label;
use crate::records::{Kind, Role};

/// Why an entry is not admissible.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a log has one charter, and it comes first")]
    CharterPlace,
    #[error("version {0} of the rules is unknown to this release; upgrade benchproof")]
    UnknownRules(u32),
    #[error("it is meant for the log {meant:?}, and this is {here:?}")]
    WrongOrigin { meant: String, here: String },
    #[error("it is already entry {0}")]
    Duplicate(u64),
    #[error("its time is before that of the entry ahead of it")]
    TimeWentBack,
    #[error("a {kind} needs the role {role}, which the key {key} does not hold")]
    MissingRole { kind: Kind, role: Role, key: PublicKey },
    #[error("the key {0} is banned")]
    Banned(PublicKey),
    #[error("it would leave the log with no operator")]
    LastOperator,
    #[error("there is no benchmark {0}")]
    UnknownBenchmark(Label),
    #[error("the benchmark {benchmark} has no task {task}")]
    UnknownTask { benchmark: Label, task: Label },
    #[error(
        "drift: no task in this log has the statement {statement}, which this run of {task} faced"
    )]
    Drift { task: Label, statement: Id },
    #[error("the task {task} cannot be replayed: {reason}")]
    NotReplayable { task: Label, reason: String },
    #[error("the tests of {0} are withheld, so evidence about them must be withheld too")]
    MustWithhold(Label),
    #[error("{id} is not {expected} in this log")]
    UnknownTarget { id: Id, expected: &'static str },
    #[error("the key {0} speaks for an account, and does not hold the role gateway")]
    NotAGateway(PublicKey),
    #[error("the benchmark has no such task, or no such agent, model and effort in play")]
    InvalidCell,
    #[error("the cell is not open: its state is {0}")]
    CellUnavailable(&'static str),
    #[error("the volunteer is already holding {0} cells, which is its limit")]
    ClaimLimit(u32),
    #[error("the volunteer has {0} runs going, which is its limit")]
    RunLimit(u32),
    #[error("another worker has started the claim {0}")]
    AlreadyStarted(Id),
    #[error("a claim can be started only {0} times")]
    TooManyStarts(u32),
    #[error("the claim {0} is another key's")]
    NotYourClaim(Id),
    #[error("the claim {0} has lapsed, or has been released")]
    ClaimEnded(Id),
    #[error("the claim {claim} is already submitted, as {submission}")]
    ClaimUsed { claim: Id, submission: Id },
    #[error("the nickname {0} is taken")]
    NicknameTaken(Label),
    #[error("the log up to here gives the board {derived}, not {signed}")]
    WrongBoard { signed: Id, derived: Id },
    #[error("{0}")]
    Malformed(&'static str),
    #[error(transparent)]
    Unreadable(#[from] benchproof_objects::Error),
}

pub(crate) fn require(holds: bool, fault: &'static str) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Malformed(fault)) }
}
