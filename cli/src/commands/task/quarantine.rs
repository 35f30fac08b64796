use benchproof_archive::Draft;
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::Quarantine;
use benchproof_rules::task::short_name;

use crate::context::Context;
use crate::failure::Result;

/// Keep a task off the board, and out of the cells, until its tests are replaced
///
/// Its submissions stay. Once `task add` brings other tests, `grade` regrades them.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The task, by name
    task: String,
    /// The benchmark that it is in
    #[arg(long, value_name = "NAME")]
    benchmark: Label,
    /// Why, in one short line for the log
    #[arg(long)]
    reason: Option<Label>,
    /// End the quarantine, with the tests as they are
    #[arg(long)]
    lift: bool,
}

#[derive(serde::Serialize)]
struct Entry {
    id: Id,
    index: u64,
}

pub(super) fn run(context: &Context, Args { task, benchmark, reason, lift }: Args) -> Result {
    let name: Label = short_name(task.trim_end_matches('/')).parse()?;
    let did = if lift { "Lifted the quarantine of" } else { "Quarantined" };
    let text = format!("{did} {name} in {benchmark}");
    let record = Quarantine { benchmark, name, lifted: lift, reason };
    let logged = context.sign(&mut context.archive()?, Draft::default(), record)?;
    context.ui.result(&Entry { id: logged.id, index: logged.index }, || text)
}
