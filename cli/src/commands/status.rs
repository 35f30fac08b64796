use std::time::Duration;

use benchproof_analysis::{Explanation, failing};
use benchproof_archive::hub::wire::{About, Results, Submitted, Volunteer};
use benchproof_archive::hub::{Client, Letter, Sent};
use benchproof_archive::mirror::Location;
use benchproof_rules::records::Body;
use benchproof_signer::SignedCheckpoint;
use benchproof_verifier::copy::read_checkpoint;
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::running::duration;
use crate::session::Session;
use crate::table::{Table, or_dash};
use crate::ui::{count, timestamp};

/// The most that a hub lists.
const ALL: u32 = 1000;
/// How many of the latest failures are explained, and with how many tests each.
const EXPLAINED: usize = 5;
const TESTS_SHOWN: usize = 5;

/// Show your grades, flags and points, and check that the hub still has what it gave receipts for
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many submissions to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Also look for your receipts in this public copy
    #[arg(long = "mirror", value_name = "TARGET")]
    mirrors: Vec<Location>,
    /// Warn of a wait this long, for a grade or for a mirror
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "6h")]
    patience: Duration,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (session, key) = (Session::start(context)?, context.key()?.public());
    let (hub, about) = (&session.hub, session.hub.about()?);
    let (volunteer, mut results) = (hub.volunteer(key)?, hub.results(key, ALL)?);
    let overdue = about.time.saturating_sub(args.patience.as_secs());

    let mut warnings = check_outbox(&session, &about, args.mirrors, overdue)?;
    let waiting = results.submissions.iter().filter(|it| it.standing == "waiting");
    warnings.extend(waiting.filter(|it| it.time <= overdue).map(|it| {
        format!("{} has waited for its grade since {}", it.id.short(), timestamp(it.time))
    }));
    warnings.extend(volunteer.banned.then(|| "this key is banned".to_owned()));
    results.submissions.truncate(args.limit);

    let (mut rows, mut why, mut left) = (Vec::new(), String::new(), EXPLAINED);
    for submitted in &results.submissions {
        let mut row = serde_json::to_value(submitted)?;
        if left > 0
            && submitted.reward.as_deref() != Some("1")
            && let Some(explanation) = explain(hub, submitted)
        {
            let (id, outcome) = (submitted.id.short(), or_dash(submitted.outcome.as_ref()));
            why += &format!("\n{id}: {outcome}\n{}", failing::text(&explanation, TESTS_SHOWN, 1));
            (row["failing"], left) = (json!(explanation.failing), left - 1);
        }
        rows.push(row);
    }
    let letters = session.outbox.letters()?;
    let unsent = letters.iter().filter(|letter| matches!(letter.sent, Sent::NotYet)).count();
    let json = json!({
        "hub": hub.url(), "nickname": volunteer.nickname, "github": volunteer.github,
        "points": results.points, "month": results.month, "month_points": results.month_points,
        "month_rank": results.month_rank, "runs_at_once": volunteer.runs_at_once,
        "leases": volunteer.leases, "submissions": rows, "unsent": unsent, "kept": letters.len(),
        "warnings": warnings,
    });
    context.ui.result(&json, || text(hub, &volunteer, &results) + &why)?;
    warnings.iter().for_each(|warning| context.ui.warn(warning));
    Ok(())
}

fn text(hub: &Client, volunteer: &Volunteer, results: &Results) -> String {
    let Results { points, month, month_points, month_rank, submissions } = results;
    let rank = month_rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
    let mut text = format!(
        "{} at {}: {points} points ({month_points} in {month}{rank}); up to {} at once\n",
        volunteer.nickname.as_deref().unwrap_or("You"),
        hub.url(),
        count(volunteer.runs_at_once, "run"),
    );
    if !volunteer.leases.is_empty() {
        text += &format!("\n{}\n", super::leases::table(&volunteer.leases));
    }
    let headings = ["Submission", "Logged", "Cell", "Standing", ">Reward", ">Points", "Flags"];
    let mut table = Table::new(&headings);
    for it in submissions {
        let flags = it.flags.iter().map(ToString::to_string);
        let flags: Vec<_> = flags.chain(it.late.then(|| "late".to_owned())).collect();
        let about = if it.estimated { "~" } else { "" };
        table.row([
            it.id.short(),
            timestamp(it.time),
            it.cell.to_string(),
            it.standing.clone(),
            or_dash(it.reward.as_ref()),
            or_dash(it.points.as_ref().map(|points| format!("{about}{points}"))),
            flags.join(", "),
        ]);
    }
    if submissions.is_empty() { text } else { format!("{text}\n{table}\n") }
}

/// From the grade's own reports. `None` while they are withheld.
fn explain(hub: &Client, submitted: &Submitted) -> Option<Explanation> {
    let (entry, nodes) = hub.record(submitted.grade?).ok()?;
    let Body::Grade(grade) = &entry.record.body else { return None };
    Explanation::read(&nodes, |tree| hub.tree(tree, &nodes), grade).ok()
}

/// Holds each receipt to the newest checkpoint and to the mirrors, and lets go of those that every
/// mirror has. Returns the warnings.
fn check_outbox(
    session: &Session,
    about: &About,
    mut mirrors: Vec<Location>,
    overdue: u64,
) -> Result<Vec<String>> {
    let letters = session.outbox.letters()?;
    // A hub may name web addresses, and not this machine's folders or buckets.
    let named = about.mirrors.iter().filter_map(|mirror| mirror.parse().ok());
    mirrors.extend(named.filter(|mirror| matches!(mirror, Location::Http(_))));
    let (mut warnings, mut copies) = (Vec::new(), Vec::new());
    for mirror in mirrors.iter().filter(|_| !letters.is_empty()) {
        match checkpoint_of(&session.hub, mirror) {
            Ok(checkpoint) => copies.push((mirror, checkpoint)),
            Err(failure) => warnings.push(failure.about(format!("the mirror {mirror}")).message),
        }
    }
    for Letter { id, bundle, sent } in letters {
        let (short, kept) = (id.short(), bundle.display());
        let receipt = match sent {
            Sent::Receipted(receipt) => receipt,
            Sent::NotYet => continue,
            Sent::Refused(reason) => {
                warnings.push(format!("{short}: {reason}; push or delete {kept}"));
                continue;
            }
        };
        // A receipt from a push in this very moment may be newer than `about`.
        let is_under = |checkpoint: &SignedCheckpoint| session.hub.is_under(&receipt, checkpoint);
        if !is_under(&about.checkpoint)? && !is_under(&session.hub.about()?.checkpoint)? {
            warnings.push(format!(
                "the hub's checkpoint lacks {short}, for which it gave a receipt; \
                 that receipt, beside {kept}, is the proof"
            ));
            continue;
        }
        let mut holders = 0;
        for (mirror, checkpoint) in &copies {
            if is_under(checkpoint)? {
                holders += 1;
            } else if checkpoint.unverified().size > receipt.index || receipt.leaf.time <= overdue {
                warnings.push(format!("the mirror {mirror} lacks {short}"));
            }
        }
        if holders > 0 && holders == mirrors.len() {
            session.outbox.forget(id)?;
        }
    }
    Ok(warnings)
}

fn checkpoint_of(hub: &Client, mirror: &Location) -> Result<SignedCheckpoint> {
    let checkpoint = read_checkpoint(&mirror.open()?)?;
    checkpoint.verify(hub.trust())?;
    Ok(checkpoint)
}
