//! What a failed command tells its user, and how it exits.

use std::error::Error;
use std::fmt::Display;
use std::io::{self, ErrorKind};

use benchproof_archive::hub::HubError;
use benchproof_archive::hub::wire::Code;
use benchproof_archive::publish::PublishError;
use benchproof_archive::{ArchiveError, Rejection};
use benchproof_hub::Error as ServeError;
use benchproof_objects::Error as StoreError;
use benchproof_rules::Refusal;
use benchproof_verifier::Error as CopyError;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    CheckFailed = 1,
    BadInput = 2,
    Environment = 3,
}

/// Any error converts to this with `?`; its causes decide the exit code.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    /// What to do next.
    pub(crate) hint: Option<String>,
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Display) -> Self {
        Self { exit, message: message.to_string(), hint: None }
    }

    pub(crate) fn check(message: impl Display) -> Self {
        Self::new(Exit::CheckFailed, message)
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }

    pub(crate) fn environment(message: impl Display) -> Self {
        Self::new(Exit::Environment, message)
    }

    pub(crate) fn hint(self, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    /// Says first which file or object it is about.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

pub(crate) trait About<T> {
    /// Says first which file or object an error is about.
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> About<T> for std::result::Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| error.into().about(subject))
    }
}

impl<E: Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        Self {
            exit: chain(&error).find_map(exit_for).unwrap_or(Exit::BadInput),
            message: with_causes(&error),
            hint: chain(&error).find_map(hint_for).map(str::to_owned),
        }
    }
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    chain(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

fn refusal<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a Refusal> {
    match error.downcast_ref() {
        Some(Rejection::Refused(refusal)) => Some(refusal),
        _ => error.downcast_ref(),
    }
}

/// A transparent wrapper hides the error in it from the chain of causes.
fn store_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a StoreError> {
    match (error.downcast_ref(), error.downcast_ref(), error.downcast_ref()) {
        (Some(ArchiveError::Store(error)), ..)
        | (_, Some(CopyError::Store(error)), _)
        | (.., Some(PublishError::Store(error) | PublishError::Copy(CopyError::Store(error)))) => {
            Some(error)
        }
        _ => error.downcast_ref(),
    }
}

fn exit_for(error: &(dyn Error + 'static)) -> Option<Exit> {
    use benchproof_sandbox::Error as SandboxError;

    if let Some(error) = error.downcast_ref::<benchproof_runner::Error>() {
        return Some(match error.fault() {
            benchproof_runner::Fault::Check => Exit::CheckFailed,
            benchproof_runner::Fault::Input => Exit::BadInput,
            benchproof_runner::Fault::Environment => Exit::Environment,
        });
    }
    match error.downcast_ref::<HubError>() {
        Some(error) if error.is_passing() => return Some(Exit::Environment),
        Some(HubError::Untrue(_) | HubError::WrongAnswer(_)) => return Some(Exit::CheckFailed),
        Some(error) if error.code() == Some(Code::Drift) => return Some(Exit::CheckFailed),
        _ => {}
    }
    match error.downcast_ref() {
        Some(ServeError::Behind { .. }) => return Some(Exit::CheckFailed),
        Some(ServeError::AlreadyServed { .. } | ServeError::ClockLeapt { .. }) => {
            return Some(Exit::Environment);
        }
        _ => {}
    }
    if let Some(error) = error.downcast_ref::<SandboxError>() {
        return Some(match error {
            SandboxError::MovedImage { .. } => Exit::CheckFailed,
            _ if error.is_environment() => Exit::Environment,
            _ => Exit::BadInput,
        });
    }
    match error.downcast_ref() {
        Some(PublishError::NotExtended { .. }) => return Some(Exit::CheckFailed),
        Some(PublishError::LostRace) => return Some(Exit::Environment),
        Some(PublishError::Copy(error)) => return exit_for(error),
        _ => {}
    }
    if let Some(CopyError::BadFile { .. }) = error.downcast_ref() {
        return Some(Exit::CheckFailed);
    }
    if error.downcast_ref().is_some_and(benchproof_archive::mirror::Error::is_failed_check) {
        return Some(Exit::CheckFailed);
    }
    if let Some(error) = error.downcast_ref::<io::Error>() {
        let wrong_path = matches!(
            error.kind(),
            ErrorKind::NotFound
                | ErrorKind::AlreadyExists
                | ErrorKind::IsADirectory
                | ErrorKind::NotADirectory
                | ErrorKind::DirectoryNotEmpty
                | ErrorKind::InvalidFilename
        );
        let is_systems =
            error.raw_os_error().is_some() || error.kind() == ErrorKind::NetworkUnreachable;
        return (is_systems && !wrong_path).then_some(Exit::Environment);
    }
    match (store_error(error), error.downcast_ref(), refusal(error)) {
        (Some(StoreError::Index { .. } | StoreError::Random(_)), ..) => Some(Exit::Environment),
        (Some(StoreError::Damaged { .. } | StoreError::BadPack { .. }), ..)
        | (_, Some(ArchiveError::BadEntry { .. }), _)
        | (.., Some(Refusal::Drift { .. })) => Some(Exit::CheckFailed),
        _ => None,
    }
}

fn hint_for<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a str> {
    if let Some(error) = error.downcast_ref::<benchproof_runner::Error>() {
        return error.advice();
    }
    if let Some(ArchiveError::BadEntry { .. }) = error.downcast_ref() {
        return Some("`benchproof store check` says what is damaged");
    }
    if let Some(StoreError::Damaged { .. } | StoreError::BadPack { .. }) = store_error(error) {
        return Some("`benchproof store check` says what is damaged, and `store repair` mends it");
    }
    Some(match refusal(error)? {
        Refusal::Drift { .. } => "`benchproof task check DIR` names the files that differ",
        Refusal::MissingRole { .. } => "pass another --key, or have an operator run `key grant`",
        Refusal::MustWithhold(_) => {
            "push it with the key that signed it, or make it with --withhold"
        }
        _ => return None,
    })
}
