use benchproof_analysis::{Unreviewed, unreviewed};
use benchproof_archive::{Draft, lookup};
use benchproof_objects::Id;
use benchproof_rules::records::{Decision, Review, ReviewedId};

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};

/// List flagged and late submissions, or decide on a submission or a grade
///
/// `show ID` says what each flag saw.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A submission, a grade or an import [default: list what no review has answered]
    #[arg(requires = "decision")]
    id: Option<String>,
    /// It counts in full, whatever its flags so far
    #[arg(long, group = "decision", requires = "id")]
    restore: bool,
    /// It counts for nothing
    #[arg(long, group = "decision", requires = "id")]
    void: bool,
    /// Void the submission, ban its key, and zero that key's points
    #[arg(long, group = "decision", requires = "id")]
    cheating: bool,
    /// Why. It is published
    #[arg(long, requires = "id")]
    reason: Option<String>,
}

#[derive(serde::Serialize)]
struct Reviewed {
    id: Id,
    index: u64,
    target: Id,
    decision: Decision,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let Some(prefix) = &args.id else { return list(context) };
    let decision = match (args.restore, args.void) {
        (true, _) => Decision::Restore,
        (_, true) => Decision::Void,
        _ => Decision::Cheating,
    };
    let mut archive = context.archive()?;
    let target = lookup::entry(&archive, prefix)?.1.id;
    let mut draft = Draft::default();
    let reason = draft.objects.put_blob(args.reason.unwrap_or_default());
    let review = Review { target: ReviewedId::new(target), decision, reason };
    let logged = context.sign(&mut archive, draft, review)?;
    let json = Reviewed { id: logged.id, index: logged.index, target, decision };
    context.ui.result(&json, || format!("{}: {decision} (entry {})", target.short(), logged.index))
}

fn list(context: &Context) -> Result {
    let archive = context.archive()?;
    let runs = unreviewed(archive.ledger());
    let mut table = Table::new(&["Submission", "Task", "Model", "Standing", "Flags"]);
    for Unreviewed { submission, task, model, standing, flags } in &runs {
        let (id, model) = (submission.short(), or_dash(*model));
        table.row([id, task.to_string(), model, standing.to_string(), flags.join(", ")]);
    }
    context.ui.result(&runs, || {
        if runs.is_empty() { "Nothing waits for review".into() } else { table.to_string() }
    })
}
