use benchproof_evidence::records::Body;
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};
use crate::ui::{count, timestamp};

/// List the log's entries, oldest first
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only entries of this kind, such as submission or grade
    #[arg(long)]
    kind: Option<String>,
    /// Only the last N
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let ledger = archive.ledger();
    let kind = args.kind.map(|kind| serde_json::from_value(kind.into())).transpose()?;
    let all = (0..).zip(ledger.entries().iter().zip(archive.log().leaves()));
    let all: Vec<_> =
        all.filter(|(_, (entry, _))| kind.is_none_or(|kind| entry.kind == kind)).collect();
    let shown = &all[all.len().saturating_sub(args.last.unwrap_or(usize::MAX))..];

    let (mut json, mut table) =
        (Vec::new(), Table::new(&[">#", "Time", "Kind", "Id", "Signer", "Says"]));
    for (index, (entry, leaf)) in shown {
        let (time, signer) = (timestamp(entry.time), entry.signer.fingerprint());
        if context.ui.is_json() {
            json.push(json!({
                "index": index, "kind": entry.kind, "id": entry.id, "attestation": leaf.attestation,
                "time": time, "signer": signer, "void": ledger.is_void(*index),
            }));
        } else {
            let void = if ledger.is_void(*index) { " (void)" } else { "" };
            let says = summary(&archive.entry(*index)?.record.body);
            let (kind, signer) = (format!("{}{void}", entry.kind), format!("{signer:.15}"));
            table.row([index.to_string(), time, kind, entry.id.short(), signer, says]);
        }
    }
    context.ui.result(&json, || table)
}

/// What a record says, in a few words.
pub(super) fn summary(body: &Body) -> String {
    match body {
        Body::Charter(charter) => format!("rules version {}", charter.rules),
        Body::Grant(grant) => format!("{} to {}", count(grant.roles.len(), "role"), grant.key),
        Body::Revoke(revoke) => {
            format!("{} from {}", count(revoke.roles.len(), "role"), revoke.key)
        }
        Body::Benchmark(benchmark) => benchmark.name.to_string(),
        Body::Task(task) => format!("{} in {}", task.name, task.benchmark),
        Body::Retire(retire) => format!("{} in {}", retire.name, retire.benchmark),
        Body::Policy(policy) => policy.name.to_string(),
        Body::Prices(prices) => count(prices.models.len(), "model"),
        Body::Import(import) => {
            format!("{} in {}", count(import.trials.len(), "trial"), import.benchmark)
        }
        Body::Submission(run) => {
            format!("{}, model {}, {}", run.task, or_dash(run.model.as_ref()), run.ending)
        }
        Body::Profile(profile) => or_dash(profile.nickname.as_ref()),
        Body::Claim(claim) => {
            let relayed = if claim.relayed_for.is_some() { ", relayed" } else { "" };
            format!("{} for {}{relayed}", claim.task, claim.contestant.agent)
        }
        Body::Start(start) => format!("claim {}", start.claim.short()),
        Body::Release(release) => format!("claim {}", release.claim.short()),
        Body::Grade(grade) => grade.outcome.to_string(),
        Body::Flag(flag) => {
            let codes: Vec<String> = flag.codes.iter().map(ToString::to_string).collect();
            format!("{} on {}", codes.join(", "), flag.submission.short())
        }
        Body::Review(review) => format!("{} {}", review.decision, review.target.short()),
        Body::Reveal(reveal) => count(reveal.openings.len(), "commitment"),
        Body::Remove(remove) => format!("{}: {}", remove.blob.short(), remove.reason),
        Body::Board(board) => board.leaderboard.id().short(),
        _ => String::new(),
    }
}
