use benchproof_rules::records::{Image, Replay};
use benchproof_rules::{Label, Ledger, Refusal, TaskVersion};
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::table::{Table, or_dash};

/// List the tasks in play
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this benchmark's
    #[arg(long, value_name = "NAME")]
    benchmark: Option<Label>,
}

/// The current tasks of one benchmark, or of all.
pub(super) fn in_play<'a>(
    ledger: &'a Ledger,
    benchmark: Option<&Label>,
) -> Result<Vec<&'a TaskVersion>> {
    if let Some(unknown) = benchmark.filter(|name| ledger.benchmark(name).is_none()) {
        return Err(Refusal::UnknownBenchmark(unknown.clone()).into());
    }
    let wanted = |version: &&TaskVersion| benchmark.is_none_or(|it| *it == version.task.benchmark);
    Ok(ledger.tasks().filter(wanted).collect())
}

pub(super) fn run(context: &Context, args: &Args) -> Result {
    let archive = context.archive()?;
    let mut json = Vec::new();
    let mut table = Table::new(&["Benchmark", "Task", "Id", "Image", "Self-check", "Notes"]);
    for version in in_play(archive.ledger(), args.benchmark.as_ref())? {
        let task = &version.task;
        let name_of = |image: &Image| image.pinned().map_or("host".into(), |it| it.name.clone());
        let image = version.image.as_ref().map(name_of);
        let withheld = archive.ledger().is_hidden(version.tests_files);
        let quarantined = archive.ledger().is_quarantined(version);
        let refusal = match &task.replay {
            Replay::Possible { .. } => None,
            Replay::Refused { reason } => Some(reason),
        };
        json.push(json!({
            "benchmark": task.benchmark, "name": task.name, "id": version.id,
            "statement": task.statement.id(), "tests": task.tests.id(), "image": image,
            "self_check": task.self_check, "withheld": withheld, "scored": task.scored,
            "quarantined": quarantined, "refusal": refusal,
        }));
        let notes = [
            withheld.then_some("tests withheld"),
            (!task.scored).then_some("public example"),
            quarantined.then_some("quarantined"),
            refusal.map(|_| "cannot be replayed"),
        ];
        table.row([
            task.benchmark.to_string(),
            task.name.to_string(),
            version.id.short(),
            or_dash(image),
            task.self_check.to_string(),
            notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]);
    }
    context.ui.result(&json, || table)
}
