//! How the gateway refuses a request.

use std::fmt::Display;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::problem::Refused;

pub(super) type Answer<T> = Result<T, Failed>;

/// dradar knows some codes that the hub's own clients don't.
#[derive(Serialize)]
pub(super) struct Failed {
    #[serde(skip)]
    status: StatusCode,
    pub(super) code: String,
    detail: String,
}

impl Failed {
    pub(super) fn new(status: u16, code: &str, detail: impl Display) -> Self {
        let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
        Self { status, code: code.to_owned(), detail: detail.to_string() }
    }

    pub(super) fn invalid(field: &str, problem: impl Display) -> Self {
        Self::new(422, "bad_request", format_args!("{field}: {problem}"))
    }
}

impl<E: Into<Refused>> From<E> for Failed {
    fn from(error: E) -> Self {
        let Refused { status, problem } = error.into();
        Self { status, code: problem.code.to_string(), detail: problem.detail }
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        let retry = (self.status == StatusCode::TOO_MANY_REQUESTS).then_some([(RETRY_AFTER, "1")]);
        (self.status, retry, Json(self)).into_response()
    }
}
