use benchproof_formats::task::nar_digest;
use benchproof_objects::{Id, Objects};
use benchproof_rules::Label;

use super::Folders;
use crate::context::Context;
use crate::failure::Result;

/// Print the digests of task folders
///
/// It needs no store. `statement` and `tests` are benchproof's own ids; `nar`, `harbor` and
/// `dradar` are what Nix, Harbor and dradar compute.
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    folders: Folders,
}

#[derive(serde::Serialize)]
struct Digests {
    name: Label,
    statement: Id,
    tests: Id,
    nar: String,
    harbor: String,
    dradar: String,
    /// Why it can be neither run nor graded, if so.
    refusal: Option<String>,
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let (tasks, ending) = args.folders.each(context, |folder, task| {
        let mut objects = Objects::new();
        let tests = task.tests(objects.put_files(task.tests_files())?.into());
        Ok(Digests {
            statement: objects.put_node(&task.statement())?.id(),
            tests: objects.put_node(&tests)?.id(),
            nar: nar_digest(folder)?,
            harbor: task.harbor_digest(),
            dradar: task.dradar_digest(),
            refusal: task.check_replayable().err().map(|refusal| refusal.reason),
            name: task.name.clone(),
        })
    })?;
    let text = |Digests { name, statement, tests, nar, harbor, dradar, refusal }: &Digests| {
        let refusal = refusal.iter().map(|reason| format!("  It cannot be replayed: {reason}\n"));
        format!(
            "{name}\n  statement  {statement}\n  tests      {tests}\n  nar        {nar}\n  \
             harbor     {harbor}\n  dradar     {dradar}\n{}",
            refusal.collect::<String>()
        )
    };
    context.ui.result(&tasks, || tasks.iter().map(text).collect::<String>())?;
    ending
}
