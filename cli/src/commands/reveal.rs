use std::collections::BTreeSet;

use benchproof_archive::PreparedReveal;
use benchproof_objects::Id;
use benchproof_rules::Label;

use crate::context::Context;
use crate::failure::Result;
use crate::ui::count;

/// Open withheld tests, and the evidence that was withheld with them, for good
///
/// The next `publish` holds them, and `verify --rescore` can then check their rewards. Reference
/// solutions stay withheld.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Tasks, by name or by the id of their record [default: all of --benchmark]
    #[arg(value_name = "TASK", required_unless_present = "benchmark")]
    tasks: Vec<String>,
    /// The benchmark that they are in
    #[arg(long)]
    benchmark: Option<Label>,
    /// Also for the other benchmarks that have the same tests
    #[arg(long)]
    shared: bool,
}

#[derive(serde::Serialize)]
struct Revealed<'a> {
    id: Option<Id>,
    index: Option<u64>,
    tasks: &'a BTreeSet<Label>,
    revealed: usize,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let PreparedReveal { tasks, record, draft, lost } =
        archive.prepare_reveal(args.benchmark.as_ref(), &args.tasks, args.shared)?;
    for id in lost {
        context.ui.warn(format!("the content of commitment {id} is lost, so it stays withheld"));
    }
    let revealed = record.openings.len();
    let logged = (revealed > 0).then(|| context.sign(&mut archive, draft, record)).transpose()?;
    let (id, index) = logged.map(|it| (it.id, it.index)).unzip();
    context.ui.result(&Revealed { id, index, tasks: &tasks, revealed }, || {
        let Some(index) = index else { return "Nothing of that is withheld".to_owned() };
        let (trees, tasks) = (count(revealed, "commitment"), count(tasks.len(), "task"));
        format!("Revealed {trees} of {tasks} (entry {index})")
    })
}
