//! Opens withheld tests, and the evidence that was withheld with them.

use std::collections::BTreeSet;

use benchproof_objects::{AnyLink, Held, Id, Link, Objects, Source, closure};
use benchproof_rules::records::{Body, Kind, Reveal, SubmissionId, TaskId};
use benchproof_rules::{Label, TaskVersion};
use benchproof_store::Spool;

use crate::{Archive, ArchiveError, Draft};

#[derive(Debug, thiserror::Error)]
pub enum RevealError {
    #[error("there is no task {0}")]
    UnknownTask(String),
    #[error("several benchmarks have a task {0}")]
    AmbiguousTask(String),
    #[error("that benchmark has no tasks")]
    NoTasks,
    #[error("the same tests are hidden for {task} in {benchmark}, and would be open there too")]
    Shared { benchmark: Label, task: Label },
    #[error("the store's withheld content is not whole")]
    NotWhole(#[source] benchproof_objects::Error),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
}

/// A reveal that is ready to sign.
pub struct PreparedReveal {
    pub tasks: BTreeSet<Label>,
    /// It has no openings if nothing of those tasks is withheld.
    pub record: Reveal,
    pub draft: Draft,
    /// The commitments whose content is lost. They stay closed.
    pub lost: Vec<Id>,
}

impl Archive {
    /// `tasks` are names or ids. If there are none, it is for all of the benchmark's. Other
    /// tasks that have the same hidden tests are revealed `with_shared`, and else stop it.
    pub fn prepare_reveal(
        &self,
        benchmark: Option<&Label>,
        tasks: &[String],
        with_shared: bool,
    ) -> Result<PreparedReveal, RevealError> {
        let mut versions = versions_named(self, benchmark, tasks)?;
        let slots = BTreeSet::from_iter(versions.iter().map(|it| it.slot));
        let tests = BTreeSet::from_iter(versions.iter().map(|it| it.tests_files));
        for other in self.ledger.tasks().filter(|it| !slots.contains(&it.slot)) {
            if tests.contains(&other.tests_files) && self.ledger.is_hidden(other.tests_files) {
                let (benchmark, task) = (other.task.benchmark.clone(), other.task.name.clone());
                versions.push(
                    with_shared.then_some(other).ok_or(RevealError::Shared { benchmark, task })?,
                );
            }
        }
        let hidden = Vec::from_iter(hidden_trees(self, &versions)?);
        self.fetch_unless_lost(&hidden)?;
        let (mut draft, mut openings, mut lost) = (Draft::default(), Vec::new(), Vec::new());
        let mut spool = Spool::default();
        for tree in hidden {
            match self.content_to_reveal(tree, &mut spool) {
                Ok(content) => {
                    draft.objects.merge(content);
                    openings.push(Link::new(tree.id()));
                }
                Err(benchproof_objects::Error::Missing { .. }) => lost.push(tree.id()),
                Err(error) => return Err(RevealError::NotWhole(error)),
            }
        }
        Ok(PreparedReveal {
            tasks: versions.iter().map(|version| version.task.name.clone()).collect(),
            record: Reveal { openings: openings.into_iter().collect() },
            draft,
            lost,
        })
    }

    fn content_to_reveal(
        &self,
        tree: Held,
        spool: &mut Spool,
    ) -> benchproof_objects::Result<Objects> {
        let (private, mut content) = (self.store.withheld(), Objects::new());
        let linked = closure(private, [AnyLink::Node(tree.id())])?;
        let kept = linked.ids().filter(|id| !self.ledger.removed().contains(id));
        spool.copy(&mut content, private, kept)?;
        Ok(content)
    }
}

/// Every version of the tasks that were named, retired ones too.
fn versions_named<'a>(
    archive: &'a Archive,
    benchmark: Option<&Label>,
    names: &[String],
) -> Result<Vec<&'a TaskVersion>, RevealError> {
    let in_benchmark =
        |version: &&TaskVersion| benchmark.is_none_or(|name| version.task.benchmark == *name);
    let all: Vec<_> = archive.ledger.task_versions().filter(in_benchmark).collect();
    if names.is_empty() {
        return if all.is_empty() { Err(RevealError::NoTasks) } else { Ok(all) };
    }
    let mut slots = BTreeSet::new();
    for name in names {
        let id = archive.store.resolve(name).ok().map(TaskId::new);
        let named =
            all.iter().filter(|version| *version.task.name == **name || Some(version.id) == id);
        let found: BTreeSet<_> = named.map(|version| version.slot).collect();
        match found.len() {
            0 => return Err(RevealError::UnknownTask(name.clone())),
            1 => slots.extend(found),
            _ => return Err(RevealError::AmbiguousTask(name.clone())),
        }
    }
    Ok(all.into_iter().filter(|version| slots.contains(&version.slot)).collect())
}

fn hidden_trees(archive: &Archive, tasks: &[&TaskVersion]) -> crate::Result<BTreeSet<Held>> {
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
    for (index, entry) in (0..).zip(ledger.entries().iter()) {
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
