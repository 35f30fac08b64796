//! What the services tell their user while they work.

use std::fmt;

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::{CellName, HeldClaim, Pushed};
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::Ending;
use benchproof_sandbox::Kind;

use super::error::Error;
use super::probation::Probation;

pub type Notify<'a> = &'a dyn Fn(Notice<'_>);

pub enum Notice<'a> {
    /// No other source confirms the log key that is being pinned.
    UncheckedLogKey,
    /// A record that was waiting in the outbox has been logged.
    Sent(&'a Pushed),
    NotSent(Id, &'a HubError),
    /// A signed run could not be put in the outbox.
    NotGathered(&'a Error),
    WillNotCount(&'a dyn fmt::Display, NoSample),
    OnProbation(Probation),
    /// This run is logged, and counts only once its volunteer is vouched for.
    LoggedOnProbation(&'a dyn fmt::Display),
    /// The bounds on probation allow no more claims, for the reason that the hub gives.
    HandFull(&'a HubError),
    /// This task's tests are public, so the log will refuse a run that is withheld.
    MustPublish(&'a Label),
    /// This benchmark counts only claimed runs, and these are not claimed.
    ClaimsRequired(&'a Label),
    /// A hub takes at most so many megabytes of this task's layers and large artifacts.
    Cap(&'a Label, u64),
    /// The warnings in the evidence of a run on this task.
    Warnings(&'a Label, &'a [String]),
    /// The bundle that was at the output's path has no receipt, and is now here.
    SetAside(&'a std::path::Path),
    /// These logs did not fit into the run's bundle.
    LeftOut(&'a Label, &'a [String]),
    /// This agent's file asks for a sealed tunnel.
    HoldsLogin(&'a Label),
    Claimed(&'a CellName),
    /// Someone took the cell while its claim was given back.
    Taken(&'a CellName),
    /// The claim's run has started, and this machine has no checkpoint of it.
    NotResumable(&'a HeldClaim),
    StartedByAnother(&'a CellName),
    Running(&'a CellName),
    Resuming(&'a CellName),
    CellSubmitted(&'a CellName, Ending, &'a Pushed),
    /// The claim of the run that is being resumed has ended.
    ClaimEnded,
    ResumedRunSubmitted(&'a Pushed),
    SandboxSkipped(Kind),
}

/// Why a logged submission will not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSample {
    Invalid(Ending),
    TaskGone,
    Unclaimed,
    Unlike,
    /// A hub does not say which.
    UnclaimedOrUnlike,
}

impl fmt::Display for NoSample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNCLAIMED: &str = "it answers no claim, and the benchmark requires one";
        const UNLIKE: &str =
            "its task, image, limits, network or agent version were not the benchmark's";
        match self {
            Self::Invalid(ending) => write!(f, "it is invalid ({ending})"),
            Self::TaskGone => f.write_str("its task has been retired, or has a new statement"),
            Self::Unclaimed => write!(f, "it is not comparable: {UNCLAIMED}"),
            Self::Unlike => write!(f, "it is not comparable: {UNLIKE}"),
            Self::UnclaimedOrUnlike => write!(f, "{UNCLAIMED}, or {UNLIKE}"),
        }
    }
}
