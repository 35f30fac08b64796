//! Errors from stores, logs, public copies and hubs.

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::Code;
use benchproof_archive::mirror::Error as MirrorError;
use benchproof_archive::publish::PublishError;
use benchproof_archive::{ArchiveError, Rejection};
use benchproof_hub::Error as ServeError;
use benchproof_objects::Error as StoreError;
use benchproof_rules::Refusal;
use benchproof_verifier::Error as CopyError;

use super::{Exit, Known, known_errors};

known_errors! {
    StoreError, Refusal, Rejection, ArchiveError, CopyError, PublishError, MirrorError, HubError, ServeError;
    benchproof_signer::Error, benchproof_rules::AttestationError,
}

impl Known for StoreError {
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::Index { .. } | Self::Random(_) => Some(Exit::Environment),
            Self::Damaged { .. } | Self::BadPack { .. } => Some(Exit::CheckFailed),
            _ => None,
        }
    }

    fn hint(&self) -> Option<&str> {
        matches!(self, Self::Damaged { .. } | Self::BadPack { .. })
            .then_some("`benchproof store check` says what is damaged, and `store repair` mends it")
    }
}

impl Known for Refusal {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::Drift { .. }).then_some(Exit::CheckFailed)
    }

    fn hint(&self) -> Option<&str> {
        Some(match self {
            Self::Drift { .. } => "`benchproof task check DIR` names the files that differ",
            Self::MissingRole { .. } => "pass another --key, or have an operator run `key grant`",
            Self::MustPublish => super::running::DISCLOSE,
            Self::MustWithhold(_) => {
                "push it with the key that signed it, or make it with --withhold"
            }
            _ => return None,
        })
    }
}

impl Known for Rejection {
    fn wrapped(&self) -> Option<&dyn Known> {
        if let Self::Refused(refusal) = self { Some(refusal) } else { None }
    }
}

impl Known for ArchiveError {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::BadEntry { .. }).then_some(Exit::CheckFailed)
    }

    fn hint(&self) -> Option<&str> {
        matches!(self, Self::BadEntry { .. })
            .then_some("`benchproof store check` says what is damaged")
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        if let Self::Store(error) = self { Some(error) } else { None }
    }
}

impl Known for CopyError {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::BadFile { .. }).then_some(Exit::CheckFailed)
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        if let Self::Store(error) = self { Some(error) } else { None }
    }
}

impl Known for PublishError {
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::NotExtended { .. } => Some(Exit::CheckFailed),
            Self::LostRace => Some(Exit::Environment),
            _ => None,
        }
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        match self {
            Self::Copy(error) => Some(error),
            Self::Store(error) => Some(error),
            _ => None,
        }
    }
}

impl Known for MirrorError {
    fn exit(&self) -> Option<Exit> {
        self.is_failed_check().then_some(Exit::CheckFailed)
    }
}

impl Known for HubError {
    fn exit(&self) -> Option<Exit> {
        match self {
            _ if self.is_passing() => Some(Exit::Environment),
            Self::Untrue(_) | Self::WrongAnswer(_) => Some(Exit::CheckFailed),
            _ => (self.code() == Some(Code::Drift)).then_some(Exit::CheckFailed),
        }
    }
}

impl Known for ServeError {
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::Behind { .. } => Some(Exit::CheckFailed),
            Self::AlreadyServed { .. } | Self::ClockLeapt { .. } | Self::ClockNote { .. } => {
                Some(Exit::Environment)
            }
            _ => None,
        }
    }
}
