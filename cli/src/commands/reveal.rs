use std::collections::BTreeSet;

use benchproof_archive::{Archive, Draft};
use benchproof_objects::{AnyLink, Held, Link, Source, closure};
use benchproof_rules::records::{Body, Kind, Reveal, SubmissionId, TaskId};
use benchproof_rules::{Label, TaskVersion};
use serde_json::json;

use crate::context::Context;
use crate::failure::{About, Failure, Result};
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
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    let tasks = chosen(&archive, &args)?;
    let hidden = hidden_trees(&archive, &tasks)?;
    let names: BTreeSet<Label> = tasks.iter().map(|version| version.task.name.clone()).collect();
    if hidden.is_empty() {
        let json = json!({"id": null, "index": null, "tasks": names, "revealed": 0});
        return context.ui.result(&json, || "Nothing of that is withheld");
    }

    archive.fetch(&Vec::from_iter(hidden.iter().copied()))?;
    let private = archive.store().withheld();
    let mut draft = Draft::default();
    let content = closure(private, hidden.iter().map(|tree| AnyLink::Node(tree.id())));
    let content = content.about("the store's withheld content is not whole")?;
    let removed = archive.ledger().removed();
    draft.objects.copy(private, content.ids().filter(|id| !removed.contains(id)))?;
    let openings = hidden.iter().map(|tree| Link::new(tree.id())).collect();
    let logged = context.sign(&mut archive, draft, Reveal { openings })?;
    let json =
        json!({"id": logged.id, "index": logged.index, "tasks": names, "revealed": hidden.len()});
    context.ui.result(&json, || {
        let (trees, tasks) = (count(hidden.len(), "commitment"), count(names.len(), "task"));
        format!("Revealed {trees} of {tasks} (entry {})", logged.index)
    })
}

/// Every version of the tasks that were named, retired ones too.
fn chosen<'a>(archive: &'a Archive, args: &Args) -> Result<Vec<&'a TaskVersion>> {
    let in_benchmark = |version: &&TaskVersion| {
        args.benchmark.as_ref().is_none_or(|benchmark| version.task.benchmark == *benchmark)
    };
    let all: Vec<_> = archive.ledger().task_versions().filter(in_benchmark).collect();
    if args.tasks.is_empty() && !all.is_empty() {
        return Ok(all);
    }
    let mut slots = BTreeSet::new();
    for name in &args.tasks {
        let id = archive.store().resolve(name).ok().map(TaskId::new);
        let named =
            all.iter().filter(|version| *version.task.name == **name || Some(version.id) == id);
        let found: BTreeSet<_> = named.map(|version| version.slot).collect();
        match found.len() {
            0 => return Err(Failure::input(format!("there is no task {name}"))),
            1 => slots.extend(found),
            _ => {
                return Err(Failure::input(format!("several benchmarks have a task {name}"))
                    .hint("pass --benchmark"));
            }
        }
    }
    if slots.is_empty() {
        return Err(Failure::input("that benchmark has no tasks"));
    }
    Ok(all.into_iter().filter(|version| slots.contains(&version.slot)).collect())
}

fn hidden_trees(archive: &Archive, tasks: &[&TaskVersion]) -> Result<BTreeSet<Held>> {
    let ledger = archive.ledger();
    let slots: BTreeSet<_> = tasks.iter().map(|version| version.slot).collect();
    let tests: BTreeSet<_> = tasks.iter().map(|version| version.task.tests).collect();
    // Evidence that also serves a task that stays hidden must stay hidden too.
    let opens = |id| {
        ledger
            .submission(id)
            .is_some_and(|submission| submission.slots().all(|slot| slots.contains(&slot)))
    };
    let mut trees: BTreeSet<Held> = tasks.iter().map(|version| version.tests_files).collect();
    for (index, entry) in (0..).zip(ledger.entries()) {
        if !matches!(entry.kind, Kind::Submission | Kind::Grade | Kind::Flag) {
            continue;
        }
        match archive.entry(index)?.record.body {
            Body::Submission(run) if opens(SubmissionId::new(entry.id)) => {
                trees.extend([run.artifacts, run.evidence])
            }
            Body::Flag(flag) if opens(flag.submission) => trees.extend([flag.details]),
            Body::Grade(grade)
                if tests.contains(&archive.store().node(grade.derivation)?.tests) =>
            {
                trees.extend([grade.output]);
            }
            _ => {}
        }
    }
    trees.retain(|tree| ledger.is_hidden(*tree));
    Ok(trees)
}
