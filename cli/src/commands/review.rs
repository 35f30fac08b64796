use benchproof_archive::Draft;
use benchproof_rules::records::{Decision, Review, ReviewedId};
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::lookup;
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
    let logged = context.sign(
        &mut archive,
        draft,
        Review { target: ReviewedId::new(target), decision, reason },
    )?;
    let json =
        json!({"id": logged.id, "index": logged.index, "target": target, "decision": decision});
    context.ui.result(&json, || format!("{}: {decision} (entry {})", target.short(), logged.index))
}

fn list(context: &Context) -> Result {
    let archive = context.archive()?;
    let (ledger, policy) = (archive.ledger(), archive.ledger().policy());
    let (mut json, mut table) =
        (Vec::new(), Table::new(&["Submission", "Task", "Model", "Standing", "Flags"]));
    for run in ledger.submitted_runs().filter(|run| !ledger.is_void(run.submission.index)) {
        let late = ledger.is_unexcused(run.submission).then(|| "late".to_owned());
        let flags = ledger.open_flags(run.submission).map(|code| code.to_string());
        let flags: Vec<String> = flags.chain(late).collect();
        let standing = ledger.standing(&run, &policy).name();
        if !flags.is_empty() {
            let (id, task, model) =
                (run.submission.id, &run.task.task.name, &run.submission.contestant.model);
            json.push(
                json!({"submission": id, "task": task, "standing": standing, "flags": flags}),
            );
            table.row([
                id.short(),
                task.to_string(),
                or_dash(model.as_ref()),
                standing.into(),
                flags.join(", "),
            ]);
        }
    }
    context.ui.result(&json, || {
        if json.is_empty() { "Nothing waits for review".into() } else { table.to_string() }
    })
}
