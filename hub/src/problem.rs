//! How a request is refused: a status, a code for programs and a sentence for people.

use std::fmt::Display;

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use benchproof_archive::Rejection;
use benchproof_archive::hub::wire::{Code, Problem};
use benchproof_objects::Error as StoreError;
use benchproof_rules::Refusal;
use benchproof_rules::records::Role;
use serde::de::DeserializeOwned;

use crate::error::with_causes;

pub(crate) type Reply<T> = Result<T, Refused>;

#[derive(Clone, Debug)]
pub(crate) struct Refused {
    pub(crate) status: StatusCode,
    pub(crate) problem: Problem,
}

impl Refused {
    pub(crate) fn new(code: Code, detail: impl Display) -> Self {
        Self { status: status_of(code), problem: Problem { code, detail: detail.to_string() } }
    }

    /// The hub's own trouble. Its cause is for the operator's log, not for a stranger.
    pub(crate) fn fault(error: impl std::error::Error) -> Self {
        tracing::error!(error = with_causes(&error), "a request failed");
        Self::new(Code::Unavailable, "the hub could not do that now; try again later")
    }

    /// Whether the same record will never be taken.
    pub(crate) fn is_for_good(&self) -> bool {
        !self.problem.code.is_passing() && self.problem.code != Code::NeedsUpgrade
    }

    pub(crate) fn bad_request(detail: impl Display) -> Self {
        Self::new(Code::BadRequest, detail)
    }

    pub(crate) fn not_found(what: impl Display) -> Self {
        Self::new(Code::NotFound, format_args!("there is no {what}"))
    }

    pub(crate) fn past_limit(what: &str, bytes: u64) -> Self {
        Self::new(Code::TooLarge, format_args!("{what} is past the limit of {bytes} bytes"))
    }
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::BadRequest => StatusCode::BAD_REQUEST,
        Code::Unauthorized | Code::Replayed => StatusCode::UNAUTHORIZED,
        Code::Forbidden | Code::Banned => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::CellUnavailable
        | Code::ClaimLimitReached
        | Code::InvalidCell
        | Code::RunLimitReached
        | Code::AlreadyStarted
        | Code::ClaimEnded
        | Code::ClaimUsed
        | Code::NeedsUpgrade
        | Code::NicknameTaken => StatusCode::CONFLICT,
        Code::GithubNotLinked
        | Code::Drift
        | Code::MustWithhold
        | Code::MustPublish
        | Code::SecretDetected
        | Code::WrongObject
        | Code::Inadmissible => StatusCode::UNPROCESSABLE_ENTITY,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable | Code::Unknown => StatusCode::SERVICE_UNAVAILABLE,
    }
}

/// Runs `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Reply<T> + Send + 'static,
) -> Reply<T> {
    tokio::task::spawn_blocking(work).await.map_err(Refused::fault)?
}

pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Reply<T> {
    serde_json::from_slice(body).map_err(Refused::bad_request)
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let retry = self.problem.code.is_passing().then_some([(header::RETRY_AFTER, "1")]);
        (self.status, retry, Json(self.problem)).into_response()
    }
}

impl From<StoreError> for Refused {
    fn from(error: StoreError) -> Self {
        let code = match error {
            StoreError::PastLimit { .. } => Code::TooLarge,
            StoreError::BadMember { .. } | StoreError::Missing { .. } => Code::WrongObject,
            StoreError::BadNode { .. }
            | StoreError::Encode { .. }
            | StoreError::BadPath { .. }
            | StoreError::BadLayer(_)
            | StoreError::BundleIo { .. }
            | StoreError::BadManifest { .. } => Code::BadRequest,
            _ => return Self::fault(error),
        };
        Self::new(code, with_causes(&error))
    }
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::Unreadable(error) => return error.into(),
            Refusal::Banned(_) => Code::Banned,
            Refusal::EnrolmentClosed | Refusal::MissingRole { role: Role::Volunteer, .. } => {
                let advice = "this hub takes only volunteers whom its operator has vouched for";
                return Self::new(Code::Forbidden, format_args!("{refusal}; {advice}"));
            }
            Refusal::MissingRole { .. }
            | Refusal::NotAGateway(_)
            | Refusal::NotYourClaim(_)
            | Refusal::ReviewerGrantsMore
            | Refusal::OperatorsBan(_) => Code::Forbidden,
            Refusal::NeedsUpgrade => Code::NeedsUpgrade,
            Refusal::NodeTooLarge { .. } => Code::TooLarge,
            Refusal::MustPublish => Code::MustPublish,
            Refusal::InvalidCell => Code::InvalidCell,
            Refusal::CellUnavailable(_) => Code::CellUnavailable,
            Refusal::ClaimLimit(_)
            | Refusal::ProbationClaimLimit(_)
            | Refusal::ProbationWaitingLimit(_)
            | Refusal::ProbationShareFull(_) => Code::ClaimLimitReached,
            Refusal::RunLimit(_) => Code::RunLimitReached,
            Refusal::ClaimEnded(_) | Refusal::TooManyStarts(_) => Code::ClaimEnded,
            Refusal::AlreadyStarted(_) => Code::AlreadyStarted,
            Refusal::ClaimUsed { .. } => Code::ClaimUsed,
            Refusal::NicknameTaken(_) => Code::NicknameTaken,
            Refusal::Drift { .. } => Code::Drift,
            Refusal::MustWithhold(_) => Code::MustWithhold,
            _ => Code::Inadmissible,
        };
        Self::new(code, with_causes(&refusal))
    }
}

impl From<Rejection> for Refused {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Refused(refusal) => refusal.into(),
            Rejection::Incomplete(error) | Rejection::Unreadable(error) => error.into(),
            Rejection::Secret(_) => Self::new(Code::SecretDetected, rejection),
            _ => Self::new(Code::Inadmissible, with_causes(&rejection)),
        }
    }
}
