//! Counters and gauges, in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use benchproof_rules::Standing;

use super::probation::Probation;
use crate::state::{SharedArchive, locked, now};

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

    pub(crate) fn render(&self, archive: &SharedArchive, probation: &Probation) -> String {
        let ledger = &archive.ledger();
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
                self.published.load(Relaxed),
            ),
            ("waiting_submissions", "Submissions that lack a grade", waiting.len() as u64),
            (
                "oldest_waiting_seconds",
                "The longest wait for a grade",
                waiting.first().map_or(0, |it| *it),
            ),
            (
                "probation_bytes",
                "What volunteers on probation have logged",
                probation.logged_bytes(archive),
            ),
            ("appended_total", "Entries that this process appended", self.entries.load(Relaxed)),
            ("commits_total", "Batches that it synced them in", self.commits.load(Relaxed)),
        ];

        let mut lines = Vec::new();
        for (name, help, value) in plain {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            lines.push(format!("# HELP benchproof_{name} {help}\n# TYPE benchproof_{name} {kind}"));
            lines.push(format!("benchproof_{name} {value}"));
        }
        let name = "benchproof_request_seconds";
        lines.push(format!("# HELP {name} Requests, by route and status\n# TYPE {name} summary"));
        for ((route, status), (count, time)) in &*locked(&self.requests) {
            let labels = format!("{{route=\"{route}\",status=\"{status}\"}}");
            lines.push(format!("{name}_count{labels} {count}"));
            lines.push(format!("{name}_sum{labels} {}", time.as_secs_f64()));
        }
        lines.join("\n") + "\n"
    }
}
