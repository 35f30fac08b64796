//! A witness's HTTP interface (c2sp.org/tlog-witness).

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use benchproof_archive::witness::{Refusal, Witness};

use crate::clock;

const MAX_REQUEST_BYTES: usize = 256 << 10;

struct Server {
    witness: Witness,
    report: Box<dyn Fn(&Refusal) + Send + Sync>,
}

/// Serves until the process ends; each answer is durable before it is sent, so it may end at any
/// time. `report` hears of each refusal that the witness's operator should know of.
pub fn serve(
    listener: TcpListener,
    witness: Witness,
    report: impl Fn(&Refusal) + Send + Sync + 'static,
) -> io::Result<()> {
    let routes = Router::new()
        .route("/add-checkpoint", post(add_checkpoint))
        .route("/{origin_hash}/checkpoint", get(last_cosigned))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(Arc::new(Server { witness, report: Box::new(report) }));
    listener.set_nonblocking(true)?;
    tokio::runtime::Runtime::new()?
        .block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })
}

async fn add_checkpoint(State(server): State<Arc<Server>>, body: String) -> Response {
    let now = clock::system();
    answer(server, move |witness| Ok(witness.add_checkpoint(&body, now)?.into_response())).await
}

async fn last_cosigned(State(server): State<Arc<Server>>, Path(hash): Path<String>) -> Response {
    answer(server, move |witness| {
        let found = witness.last_cosigned(&hash)?.map(|checkpoint| checkpoint.to_string());
        Ok(found.ok_or(StatusCode::NOT_FOUND).into_response())
    })
    .await
}

async fn answer(
    server: Arc<Server>,
    work: impl FnOnce(&Witness) -> Result<Response, Refusal> + Send + 'static,
) -> Response {
    let work = move || work(&server.witness).unwrap_or_else(|refusal| server.refuse(&refusal));
    let done = tokio::task::spawn_blocking(work).await;
    done.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

impl Server {
    fn refuse(&self, refusal: &Refusal) -> Response {
        let status = StatusCode::from_u16(refusal.status()).unwrap_or(StatusCode::BAD_REQUEST);
        if matches!(refusal, Refusal::Inconsistent { .. } | Refusal::Failed(_)) {
            (self.report)(refusal);
        }
        match refusal {
            Refusal::OtherSize { size } => {
                (status, [(CONTENT_TYPE, "text/x.tlog.size")], format!("{size}\n")).into_response()
            }
            // Its message names this machine's files.
            Refusal::Failed(_) => status.into_response(),
            _ => (status, format!("{refusal}\n")).into_response(),
        }
    }
}
