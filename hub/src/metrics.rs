use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::http::header;
use axum::response::IntoResponse;
use benchproof_rules::Standing;

use crate::problem::Reply;
use crate::state::{Hub, Shared, locked, now};

#[derive(Default)]
pub(crate) struct Metrics {
    /// How many, and how long they took, by route and status.
    requests: Mutex<BTreeMap<(String, u16), (u64, Duration)>>,
    commits: AtomicU64,
    entries: AtomicU64,
    published: AtomicU64,
}

impl Metrics {
    pub(crate) fn answered(&self, route: &str, status: u16, took: Duration) {
        let mut requests = locked(&self.requests);
        let (count, time) = requests.entry((route.to_owned(), status)).or_default();
        (*count, *time) = (*count + 1, *time + took);
    }

    pub(crate) fn committed(&self, entries: u64) {
        self.commits.fetch_add(u64::from(entries > 0), Relaxed);
        self.entries.fetch_add(entries, Relaxed);
    }

    pub(crate) fn published(&self, log_size: u64) {
        self.published.store(log_size, Relaxed);
    }
}

/// Metrics, in Prometheus's text format
#[utoipa::path(get, path = "/metrics",
    responses((status = 200, content_type = "text/plain", description = "The metrics")))]
pub(crate) async fn metrics(hub: Shared) -> Reply<impl IntoResponse> {
    let text = hub.blocking(|hub| Ok(render(hub))).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], text))
}

fn render(hub: &Hub) -> String {
    let archive = hub.read();
    let (ledger, metrics) = (archive.ledger(), &hub.metrics);
    let (policy, now) = (ledger.policy(), now(ledger));
    let waiting = ledger
        .submitted_runs()
        .filter(|it| matches!(ledger.standing(it, &policy), Standing::Waiting));
    let waiting: Vec<u64> = waiting.map(|run| now - run.submission.time).collect();
    let plain = [
        ("log_entries", "Entries in the log", ledger.size()),
        (
            "published_entries",
            "Entries that every --publish target holds",
            metrics.published.load(Relaxed),
        ),
        ("waiting_submissions", "Submissions that lack a grade", waiting.len() as u64),
        (
            "oldest_waiting_seconds",
            "The longest wait for a grade",
            waiting.first().map_or(0, |it| *it),
        ),
        ("appended_total", "Entries that this process appended", metrics.entries.load(Relaxed)),
        ("commits_total", "Batches that it synced them in", metrics.commits.load(Relaxed)),
    ];
    drop(archive);

    let mut lines = Vec::new();
    for (name, help, value) in plain {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        lines.push(format!("# HELP benchproof_{name} {help}\n# TYPE benchproof_{name} {kind}"));
        lines.push(format!("benchproof_{name} {value}"));
    }
    let name = "benchproof_request_seconds";
    lines.push(format!("# HELP {name} Requests, by route and status\n# TYPE {name} summary"));
    for ((route, status), (count, time)) in &*locked(&metrics.requests) {
        let labels = format!("{{route=\"{route}\",status=\"{status}\"}}");
        lines.push(format!("{name}_count{labels} {count}"));
        lines.push(format!("{name}_sum{labels} {}", time.as_secs_f64()));
    }
    lines.join("\n") + "\n"
}
