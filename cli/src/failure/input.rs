//! Errors from reading the user's files and arguments, and from reading or copying a board.

use std::io;

use benchproof_analysis::Error as AnalysisError;
use benchproof_archive::PinError;
use benchproof_archive::lookup::LookupError;
use benchproof_archive::mirror::CloneError;
use benchproof_archive::publish::PublisherError;
use benchproof_archive::repair::{RepairError, is_system_fault};
use benchproof_demo::Error as DemoError;
use benchproof_formats::reported::CollectError;
use benchproof_site::FolderError as SiteError;

use super::{Exit, Known, known_errors};

known_errors! {
    io::Error, AnalysisError, CloneError, CollectError, DemoError, LookupError, PinError, PublisherError,
    RepairError, SiteError;
    benchproof_archive::EditedTable,
    benchproof_formats::settings::SettingsError,
    benchproof_formats::task::NotReplayable,
    benchproof_formats::trial::TrialError,
    benchproof_objects::NodeError,
    benchproof_rules::BadLabel,
    benchproof_rules::reports::EdgesError,
    benchproof_rules::reports::ListsError,
    benchproof_rules::task::TaskError,
    benchproof_tasks::puzzles::Error,
    indicatif::style::TemplateError,
    serde_json::Error,
    std::fmt::Error,
    std::string::FromUtf8Error,
}

impl Known for io::Error {
    fn exit(&self) -> Option<Exit> {
        is_system_fault(self).then_some(Exit::Environment)
    }
}

impl Known for AnalysisError {
    fn hint(&self) -> Option<&str> {
        Some(match self {
            Self::BeforeTheLog { .. } => {
                "`board history` follows imported trials by when they finished"
            }
            Self::NoSuchRow(_) | Self::NoSuchTask(_) => {
                "imported results need `--tier reported`; `board` and `board tasks` list the names"
            }
            Self::Pattern(_) => "-F takes it as plain text",
            Self::NotASubmission { .. } => "`benchproof show ID` prints any record",
            _ => return None,
        })
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        match self {
            Self::Archive(error) => Some(error),
            Self::Store(error) => Some(error),
            _ => None,
        }
    }
}

impl Known for DemoError {
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::Failed { code: Some(3), .. } => Some(Exit::Environment),
            Self::Failed { .. } | Self::Unexpected(_) => Some(Exit::CheckFailed),
            Self::Io(error) => error.exit(),
            _ => None,
        }
    }

    fn hint(&self) -> Option<&str> {
        matches!(self, Self::NotEmpty { .. }).then_some("name a new folder")
    }
}

impl Known for CloneError {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::Behind { .. }).then_some(Exit::CheckFailed)
    }

    fn hint(&self) -> Option<&str> {
        match self {
            Self::NobodyTrusted => Some(
                "pass --trust with the key that the log's operator has announced; never take it from the copy itself",
            ),
            Self::IsAStore { .. } => Some("`benchproof publish DIR` makes one"),
            Self::Create(_) => Some("name another folder, or use `benchproof pull`"),
            _ => None,
        }
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        if let Self::Create(error) = self { Some(error) } else { None }
    }
}

impl Known for CollectError {
    fn hint(&self) -> Option<&str> {
        match self {
            Self::TooMuchEvidence => {
                Some("import the jobs a few at a time, oldest first, or pass --no-agent-logs")
            }
            _ => None,
        }
    }
}

impl Known for LookupError {
    fn hint(&self) -> Option<&str> {
        matches!(self, Self::NotARecord { .. }).then_some("`benchproof log` lists them")
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        if let Self::Archive(error) = self { Some(error) } else { None }
    }
}

impl Known for PinError {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::OtherKey { .. }).then_some(Exit::CheckFailed)
    }

    fn hint(&self) -> Option<&str> {
        matches!(self, Self::OtherKey { .. }).then_some(
            "a log's key never changes; if the pin is wrong, use `benchproof trust remove`",
        )
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        if let Self::Write(error) = self { Some(error) } else { None }
    }
}

impl Known for PublisherError {
    fn exit(&self) -> Option<Exit> {
        let Self::NoQuorum { conflict, .. } = self else { return None };
        Some(if *conflict { Exit::CheckFailed } else { Exit::Environment })
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        match self {
            Self::Archive(error) => Some(error),
            Self::Write(error) => Some(error),
            _ => None,
        }
    }
}

impl Known for RepairError {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::DamagedLog(_) | Self::NotMended(_)).then_some(Exit::CheckFailed)
    }

    fn wrapped(&self) -> Option<&dyn Known> {
        match self {
            Self::Mirror(error) => Some(error),
            Self::Store(error) => Some(error),
            _ => None,
        }
    }
}

impl Known for SiteError {
    fn hint(&self) -> Option<&str> {
        matches!(self, Self::InTheWay { .. }).then_some("name a new folder")
    }
}
