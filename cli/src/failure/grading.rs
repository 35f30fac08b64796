//! Errors from adding tasks and grading.

use benchproof_archive::{AuditCopyError, QueueError, RevealError};
use benchproof_grader::ImagesError;
use benchproof_grader::grading::GradingError;
use benchproof_grader::intake::IntakeError;
use benchproof_grader::score_files::ScoreError;
use benchproof_grader::workspaces::GateError;
use benchproof_tasks::puzzles::WriteError;

use super::{Exit, Known, known_errors};

known_errors! {
    GradingError, IntakeError, RevealError, GateError, ImagesError, ScoreError, WriteError, AuditCopyError;
    benchproof_grader::Error,
}

/// Implements [`Known::wrapped`] for these variants.
macro_rules! wraps {
    ($($variant:pat => $inner:expr),* $(,)?) => {
        fn wrapped(&self) -> Option<&dyn Known> {
            match self {
                $($variant => Some($inner),)*
                _ => None,
            }
        }
    };
}

impl Known for GradingError {
    fn hint(&self) -> Option<&str> {
        matches!(self, Self::HostImage(_))
            .then_some("get the image with `image load`, or pass --sandbox docker")
    }

    wraps! {
        Self::Reference(error) => &**error,
        Self::NotAGrader(error) => error,
        Self::Queue(QueueError::Hub(error)) => error,
        Self::Queue(QueueError::Archive(error)) | Self::Archive(error) => error,
        Self::Store(error) => error,
        Self::Sandbox(error) => error,
        Self::Run(error) => error,
    }
}

impl Known for IntakeError {
    fn exit(&self) -> Option<Exit> {
        matches!(
            self,
            Self::SolutionFails { .. }
                | Self::EmptyAnswerScores { .. }
                | Self::NeedsNetwork { .. }
                | Self::GivesAway { .. }
                | Self::Flaky(_)
        )
        .then_some(Exit::CheckFailed)
    }

    fn hint(&self) -> Option<&str> {
        match self {
            Self::NeedsNetwork { .. } => {
                Some("make the tests ask for the same addresses each time")
            }
            Self::GivesAway { .. } => Some("take it out of the image, and out of git's history"),
            Self::HostImage(_) => Some("pass --files image, or --allow-host-image"),
            _ => None,
        }
    }

    wraps! {
        Self::At { source, .. } => &**source,
        Self::Refused(error) => error,
        Self::Archive(error) => error,
        Self::Store(error) => error,
        Self::Sandbox(error) => error,
        Self::Run(error) => error,
    }
}

impl Known for RevealError {
    fn hint(&self) -> Option<&str> {
        match self {
            Self::AmbiguousTask(_) => Some("pass --benchmark"),
            Self::Shared { .. } => Some("--shared reveals them there too"),
            _ => None,
        }
    }

    wraps! { Self::Archive(error) => error }
}

impl Known for GateError {
    fn hint(&self) -> Option<&str> {
        matches!(self, Self::NoSettings(_)).then_some("pass --size to use the default rules")
    }

    wraps! { Self::Files(error) => error, Self::Sandbox(error) => error }
}

impl Known for ImagesError {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::Secrets { .. }).then_some(Exit::CheckFailed)
    }

    fn hint(&self) -> Option<&str> {
        let hint = "revoke them and build it again without them; or, if they are made up, pass --with-secrets";
        matches!(self, Self::Secrets { .. }).then_some(hint)
    }

    wraps! { Self::Archive(error) => error, Self::Store(error) => error, Self::Sandbox(error) => error }
}

impl Known for ScoreError {
    wraps! { Self::Reports(error) => error }
}

impl Known for WriteError {
    wraps! { Self::Files(error) => error }
}

impl Known for AuditCopyError {
    wraps! { Self::Fetch { source, .. } => &**source }
}
