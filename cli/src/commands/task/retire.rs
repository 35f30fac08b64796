use std::collections::BTreeSet;

use benchproof_archive::Draft;
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::Retire;
use benchproof_rules::task::short_name;

use crate::context::{Context, now};
use crate::failure::Result;

/// Take tasks, and their samples, off the board
///
/// The log keeps them. Adding a task again brings back the samples of the same statement.
#[derive(clap::Args)]
pub(super) struct Args {
    /// Tasks, by name
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// The benchmark that they are in
    #[arg(long, value_name = "NAME")]
    benchmark: Label,
}

#[derive(serde::Serialize)]
struct Retired<'a> {
    name: &'a Label,
    id: Id,
    index: u64,
}

pub(super) fn run(context: &Context, Args { tasks, benchmark }: Args) -> Result {
    let (mut archive, key) = (context.archive()?, context.key()?);
    let names = tasks.iter().map(|name| Ok(short_name(name.trim_end_matches('/')).parse()?));
    let names: BTreeSet<Label> = names.collect::<Result<_>>()?;
    let mut uploads = Vec::new();
    for name in &names {
        let retire = Retire { benchmark: benchmark.clone(), name: name.clone() };
        uploads.push(Draft::default().sign(&key, archive.log().origin(), retire)?);
    }
    let logged = archive.append_all(uploads, now())?;
    let entries = names.iter().zip(logged);
    let json: Vec<_> =
        entries.map(|(name, at)| Retired { name, id: at.id, index: at.index }).collect();
    let line = |name| format!("Retired {name} from {benchmark}\n");
    context.ui.result(&json, || names.iter().map(line).collect::<String>())
}
