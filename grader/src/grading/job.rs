//! Runs one grading, and the reference solution if an error must be blamed on someone.

use std::cell::Cell;

use benchproof_archive::Grading;
use benchproof_formats::Contents;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Error as StoreError, Source};
use benchproof_rules::records::{Fault, FlagCode, Task};
use benchproof_runner::{Agent, Expected, Job, Machine};
use benchproof_sandbox::{Cancel, Sandbox};
use benchproof_store::Store;

use super::error::{GradingError, Result};
use crate::test_run::fault;
use crate::{Error, Inputs, Replayed, Sandboxes, judge, reference, replay, shadows};

pub(super) fn run(
    grading: &Grading,
    store: &Store,
    sandboxes: &dyn Sandboxes,
    cancel: &Cancel,
) -> Result<Replayed> {
    match grade(grading, store, sandboxes, cancel) {
        Err(GradingError::Replay(Error::Store(StoreError::Missing { id }))) => {
            let reason = format!("object {id} has been removed or lost");
            Ok(Replayed::of(fault(Fault::MissingInput, reason)))
        }
        graded => graded,
    }
}

fn grade(
    grading: &Grading,
    store: &Store,
    sandboxes: &dyn Sandboxes,
    cancel: &Cancel,
) -> Result<Replayed> {
    let Grading { task, derivation, allow_host_image, tests_are_hidden, .. } = grading;
    let inputs = Inputs {
        // A request could carry hidden tests away.
        machine: (!tests_are_hidden).then(|| sandboxes.machine()),
        cancel: cancel.clone(),
        ..Inputs::load(task, derivation, store, store.withheld())?
    };
    let (sandbox, failed) = (sandboxes.open(inputs.usual_sandbox())?, Cell::new(None));
    if !allow_host_image && inputs.tests.runs_code() && inputs.root_in(sandbox)?.image().is_none() {
        return Err(GradingError::HostImage(task.benchmark.clone()));
    }
    let reference = || {
        handed_in_by_oracle(task, store, sandbox, sandboxes.machine(), cancel).unwrap_or_else(
            |error| {
                failed.set(Some(GradingError::Reference(error.into())));
                None
            },
        )
    };
    let mut replayed = judge(sandbox, &inputs, reference)?;
    failed.take().map_or(Ok(()), Err)?;
    if let Some(error) = replayed.for_want_of_users() {
        let of_reference = |Contents { files, bulk }| {
            replay(sandbox, &Inputs { artifacts: files, layers: bulk, ..inputs.clone() })
        };
        reference().map(of_reference).transpose()?.filter(Replayed::passed).ok_or(error)?;
    }
    if !replayed.restored.suspects.is_empty() {
        let solution = solution_of(task, store)?.unwrap_or_default().files;
        let excused = reference::tools_in(&solution).unwrap_or_default();
        let seen = shadows::doubt(sandbox, &inputs, &replayed, &excused)?;
        replayed.doubts.extend(seen.map(|seen| (FlagCode::ShadowsTools, seen)));
    }
    if !replayed.touches.is_empty() {
        let calls: String = replayed.touches.iter().map(|call| format!("\n{call}")).collect();
        replayed.doubts.insert(
            FlagCode::TouchesTests,
            format!("a process that the agent left running made these calls:{calls}"),
        );
    }
    Ok(replayed)
}

/// `None` unless this store has it.
fn solution_of<'a>(task: &Task, store: &'a Store) -> Result<Option<Contents<'a>>> {
    match task.solution.map(|held| Contents::read(held, store, store.withheld())) {
        None | Some(Err(StoreError::Missing { .. })) => Ok(None),
        Some(solution) => Ok(Some(solution?)),
    }
}

/// The layers that were kept with the solution, or else what the `oracle` agent submits now.
fn handed_in_by_oracle<'a>(
    task: &Task,
    store: &'a Store,
    sandbox: &dyn Sandbox,
    machine: Machine,
    cancel: &Cancel,
) -> Result<Option<Contents<'a>>> {
    let solution = solution_of(task, store)?.filter(|it| it.files.get("solve.sh").is_some());
    let Some(Contents { files: solution, bulk }) = solution else { return Ok(None) };
    if !bulk.is_empty() {
        return Ok(Some(Contents { bulk, ..Contents::default() }));
    }
    let mut files = store.files(task.files)?;
    files.add_folder("solution", &reference::as_given(&solution))?;
    let (folder, oracle) = (TaskFolder::new(&task.name, files)?, Agent::oracle()?.on(machine));
    let expected = Some(Expected::of(task, store)?);
    let job = Job { expected, cancel: cancel.clone(), ..Job::new(&folder, &oracle) };
    let evidence = benchproof_runner::run(sandbox, &job)?;
    Ok(Some(Contents { files: evidence.artifacts, bulk: evidence.bulk }))
}
