//! Errors from running agents.

use benchproof_runner::{Error as RunError, Fault};
use benchproof_sandbox::Error as SandboxError;

use super::{Exit, Known, known_errors};

known_errors! { RunError, SandboxError; }

impl Known for RunError {
    fn exit(&self) -> Option<Exit> {
        Some(match self.fault() {
            Fault::Check => Exit::CheckFailed,
            Fault::Input => Exit::BadInput,
            Fault::Environment => Exit::Environment,
        })
    }

    fn hint(&self) -> Option<&str> {
        self.advice()
    }
}

impl Known for SandboxError {
    fn exit(&self) -> Option<Exit> {
        Some(match self {
            Self::MovedImage { .. } => Exit::CheckFailed,
            _ if self.is_environment() => Exit::Environment,
            _ => Exit::BadInput,
        })
    }
}
