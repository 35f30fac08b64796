//! dradar's `/api/v1`, for volunteers who have a token and no key.
//!
//! The gateway's key signs ordinary records for them, which pass the ordinary admission. An
//! account is the hash of its token, so the hub keeps no token and has none to lose.

mod accounts;
mod assignments;
mod call;
mod catalogue;
mod failure;
mod harness;
mod intent;
mod runners;
mod state;
mod submission;
mod wire;

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{HeaderMap, Uri};
use axum::routing::{MethodFilter, MethodRouter, get, on, post};
use axum::{Json, Router};
use serde::Serialize;

use self::call::{Call, Context, Shared, fields, with_call};
use self::failure::Answer;
pub(crate) use self::state::Gateway;
use crate::hub::Hub;

pub(crate) const SUBMISSIONS: &str = "/api/v1/submissions";
/// dradar keeps its bodies under 95 MB.
pub(crate) const MAX_SUBMISSION_BYTES: u64 = 100 << 20;

type Handler<T> = fn(&Call<'_>) -> Answer<T>;

/// With no gateway, each answers that there is none.
pub(crate) fn routes(hub: &Arc<Hub>, gateway: Option<Gateway>) -> Router<Arc<Hub>> {
    let routes = [
        ("run-plans/capabilities", reading(accounts::no_run_plans)),
        ("register", writing(accounts::register)),
        ("rename", writing(accounts::rename)),
        ("whoami", reading(accounts::whoami)),
        ("my-submissions", reading(accounts::my_submissions)),
        ("benchmarks", reading(catalogue::benchmarks)),
        ("task-pack", get(catalogue::task_pack)),
        ("table", reading(catalogue::table)),
        ("suggest", reading(catalogue::suggest)),
        ("assignment", reading(assignments::list)),
        ("assignment/claim", writing(assignments::claim)),
        ("assignments/release", writing(assignments::release)),
        ("assignment/checkout", writing(runners::checkout)),
        ("assignment/started", writing(runners::started)),
        ("assignment/stopped", writing(runners::stopped)),
        ("assignment/checkpoint/pause", writing(runners::pause)),
        ("assignment/checkpoint/resume", writing(runners::resume)),
        ("assignment/checkpoint/discard", writing(runners::discard)),
        ("runner/heartbeat", writing(runners::heartbeat)),
        ("runner/close", writing(runners::close)),
        ("submission-upload-intents", writing(intent::register)),
        ("submissions", post(submission::submit)),
        ("github/config", reading(accounts::no_github)),
        ("github/link", writing(accounts::no_github)),
        ("github/whoami", writing(accounts::no_github)),
    ];
    let context = Context { hub: Arc::clone(hub), gateway };
    let add = |router: Router<_>, (path, route)| router.route(&format!("/api/v1/{path}"), route);
    routes.into_iter().fold(Router::new(), add).with_state(Arc::new(context))
}

fn reading<T: Serialize + Send + 'static>(handler: Handler<T>) -> MethodRouter<Arc<Context>> {
    answering(MethodFilter::GET, handler)
}

fn writing<T: Serialize + Send + 'static>(handler: Handler<T>) -> MethodRouter<Arc<Context>> {
    answering(MethodFilter::POST, handler)
}

fn answering<T: Serialize + Send + 'static>(
    method: MethodFilter,
    handler: Handler<T>,
) -> MethodRouter<Arc<Context>> {
    on(method, move |context: Shared, headers: HeaderMap, uri: Uri, body: Bytes| {
        with_call(context, headers, fields(&uri, &body), move |call| handler(call).map(Json))
    })
}
