//! What a failed command tells its user, and how it exits.

mod backup;
mod grading;
mod input;
mod log;
mod running;

use std::error::Error;
use std::fmt::Display;
use std::iter::successors;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    CheckFailed = 1,
    BadInput = 2,
    Environment = 3,
}

/// A [`Known`] error converts to this with `?`.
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

/// An error whose exit code has been thought about. No other converts to a [`Failure`].
///
/// The first error in the chain of causes that has an answer decides. Where none has, the input
/// is at fault.
pub(crate) trait Known: Error + 'static {
    fn exit(&self) -> Option<Exit> {
        None
    }

    fn hint(&self) -> Option<&str> {
        None
    }

    /// The error in a transparent variant, which the chain of causes passes over.
    fn wrapped(&self) -> Option<&dyn Known> {
        None
    }
}

/// Lists a module's [`Known`] errors, so that they are recognised as the causes of others too.
/// Those after the semicolon have no answer of their own.
macro_rules! known_errors {
    ($($deciding:ty),* ; $($plain:ty),* $(,)?) => {
        $(impl super::Known for $plain {})*

        #[allow(unused_variables, reason = "the first list may be empty")]
        pub(super) fn recognise<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a dyn super::Known> {
            None$(.or(error.downcast_ref::<$deciding>().map(|known| known as &dyn super::Known)))*
        }
    };
}
use known_errors;

impl<E: Known> From<E> for Failure {
    fn from(error: E) -> Self {
        let known = || {
            let modules =
                [grading::recognise, input::recognise, log::recognise, running::recognise];
            let causes = chain(&error)
                .skip(1)
                .filter_map(move |cause| modules.iter().find_map(|it| it(cause)));
            let all = [&error as &dyn Known].into_iter().chain(causes);
            all.flat_map(|known| successors(Some(known), |known| known.wrapped()))
        };
        Self {
            exit: known().find_map(Known::exit).unwrap_or(Exit::BadInput),
            message: with_causes(&error),
            hint: known().find_map(Known::hint).map(str::to_owned),
        }
    }
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    successors(Some(error), |error| (*error).source())
}

pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    chain(error).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
