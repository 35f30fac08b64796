//! Errors from backing up and restoring.

use benchproof_hub::backup::BackupError;

use super::{Exit, Known};

impl Known for BackupError {
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::WrongKey { .. }
            | Self::NotExtended { .. }
            | Self::OtherHistory { .. }
            | Self::StillThere { .. }
            | Self::Unconfirmed { .. } => Some(Exit::CheckFailed),
            _ => None,
        }
    }

    fn hint(&self) -> Option<&str> {
        Some(match self {
            Self::InTheWay { .. } | Self::NotExtended { .. } => "name a new folder",
            Self::NotABackup { .. } => "`benchproof backup DIR` makes one",
            Self::StillThere { .. } => {
                "stop its hub, move that store aside, and run this again with --from naming it"
            }
            Self::Behind(_) => {
                "run this again with --from naming the newest public copy; if none has the \
                 missing entries, begin a new log with `init --succeeds`"
            }
            Self::Unconfirmed { .. } => {
                "run this again with the hub's BENCHPROOF_HOME; if that is lost, name the newest \
                 public copy with --from, and pass --nothing-newer once you are sure of it"
            }
            _ => return None,
        })
    }
}
