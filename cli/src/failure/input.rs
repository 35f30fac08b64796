//! Errors from reading the user's files and arguments.

use std::io::{self, ErrorKind};

use super::{Exit, Known, known_errors};

known_errors! {
    io::Error;
    benchproof_archive::EditedTable,
    benchproof_formats::reported::FolderError,
    benchproof_formats::reported::TableError,
    benchproof_formats::settings::SettingsError,
    benchproof_formats::task::NotReplayable,
    benchproof_formats::trial::TrialError,
    benchproof_objects::NodeError,
    benchproof_rules::BadLabel,
    benchproof_rules::reports::EdgesError,
    benchproof_rules::reports::ListsError,
    benchproof_rules::task::TaskError,
    benchproof_site::Error,
    benchproof_tasks::puzzles::Error,
    indicatif::style::TemplateError,
    serde_json::Error,
    std::fmt::Error,
    std::string::FromUtf8Error,
}

impl Known for io::Error {
    fn exit(&self) -> Option<Exit> {
        use ErrorKind::*;
        let wrong_path = matches!(
            self.kind(),
            NotFound
                | AlreadyExists
                | IsADirectory
                | NotADirectory
                | DirectoryNotEmpty
                | InvalidFilename
        );
        let is_systems = self.raw_os_error().is_some() || self.kind() == NetworkUnreachable;
        (is_systems && !wrong_path).then_some(Exit::Environment)
    }
}
