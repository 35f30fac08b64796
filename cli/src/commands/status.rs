use std::time::Duration;

use benchproof_analysis::{Explanation, failing};
use benchproof_archive::hub::Client;
use benchproof_archive::hub::wire::Submitted;
use benchproof_archive::mirror::Location;
use benchproof_rules::records::Body;
use benchproof_runner::volunteer::{Probation, Status};

use crate::context::Context;
use crate::failure::Result;
use crate::running::duration;
use crate::table::{Table, or_dash};
use crate::ui::{count, timestamp};

/// How many of the latest failures are explained, and with how many tests each.
const EXPLAINED: usize = 5;
const TESTS_SHOWN: usize = 5;

/// Show your grades, flags and points, and check the hub against your receipts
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
    let (session, key) = (context.start_session()?, context.key()?.public());
    let mut status = session.status(key, args.mirrors, args.patience)?;
    status.submissions.truncate(args.limit);

    let failed = status.submissions.iter_mut().filter(|it| it.row.reward.as_deref() != Some("1"));
    let explained = failed.filter_map(|it| Some((explain(&session.hub, &it.row)?, it)));
    let mut why = String::new();
    for (explanation, it) in explained.take(EXPLAINED) {
        let (id, outcome) = (it.row.id.short(), or_dash(it.row.outcome.as_ref()));
        why += &format!("\n{id}: {outcome}\n{}", failing::text(&explanation, TESTS_SHOWN, 1));
        it.failing = Some(explanation.failing);
    }
    context.ui.result(&status, || text(&status) + &why)?;
    status.warnings.iter().for_each(|warning| context.ui.warn(warning));
    if status.probation {
        context.ui.warn(Probation(key));
    }
    Ok(())
}

fn text(status: &Status) -> String {
    let Status { hub, points, month, month_points, month_rank, submissions, .. } = status;
    let rank = month_rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
    let mut text = format!(
        "{} at {hub}: {points} points ({month_points} in {month}{rank}); up to {} at once\n",
        status.nickname.as_deref().unwrap_or("You"),
        count(status.runs_at_once, "run"),
    );
    if !status.claims.is_empty() {
        text += &format!("\n{}\n", super::leases::table(&status.claims));
    }
    let headings = ["Submission", "Logged", "Cell", "Standing", ">Reward", ">Points", "Flags"];
    let mut table = Table::new(&headings);
    for it in submissions.iter().map(|it| &it.row) {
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
