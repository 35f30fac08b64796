//! Runs one grading, and the reference solution if an error must be blamed on someone.

use benchproof_archive::Grading;
use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Files, Source};
use benchproof_rules::records::{Fault, Task};
use benchproof_runner::{Agent, Expected, Job};
use benchproof_sandbox::{Cancel, Kind, Sandbox};
use benchproof_store::Store;

use super::error::{GradingError, Result};
use crate::test_run::fault;
use crate::{Inputs, Replayed, Sandboxes, judge, reference};

pub(super) fn run(
    grading: &Grading,
    store: &Store,
    sandboxes: &dyn Sandboxes,
    cancel: &Cancel,
) -> Result<Replayed> {
    let Grading { task, derivation, allow_host_image, .. } = grading;
    let inputs = match Inputs::load(task, derivation, store, store.withheld()) {
        Err(crate::Error::Store(benchproof_objects::Error::Missing { id })) => {
            let scoring =
                fault(Fault::MissingInput, format!("object {id} has been removed or lost"));
            return Ok(Replayed { scoring, sandbox: None, evidence: Files::new() });
        }
        inputs => Inputs { cancel: cancel.clone(), ..inputs? },
    };
    let usual = inputs.usual_sandbox();
    if sandboxes.kind(usual) == Kind::Builtin && !allow_host_image && inputs.tests.runs_code() {
        return Err(GradingError::HostImage(task.benchmark.clone()));
    }
    let (sandbox, mut failed) = (sandboxes.open(usual)?, None);
    let reference = || {
        reference_artifacts(task, store, sandbox, cancel).unwrap_or_else(|error| {
            failed = Some(GradingError::Reference(error.into()));
            None
        })
    };
    let replayed = judge(sandbox, &inputs, reference)?;
    failed.map_or(Ok(replayed), Err)
}

/// What the `oracle` agent submits, if this store has the task's solution.
fn reference_artifacts(
    task: &Task,
    store: &Store,
    sandbox: &dyn Sandbox,
    cancel: &Cancel,
) -> Result<Option<Files>> {
    let solution = match task.solution.map(|held| held.files(store, store.withheld())) {
        None | Some(Err(benchproof_objects::Error::Missing { .. })) => return Ok(None),
        Some(solution) => reference::as_given(&solution?),
    };
    if solution.get("solve.sh").is_none() {
        return Ok(None);
    }
    let mut files = store.files(task.files)?;
    files.add_folder("solution", &solution)?;
    let (folder, oracle) = (TaskFolder::new(&task.name, files)?, Agent::oracle()?);
    let image = task.image.map(|image| store.node(image)).transpose()?;
    let expected = Some(Expected { statement: folder.statement(), image });
    let job = Job { expected, cancel: cancel.clone(), ..Job::new(&folder, &oracle) };
    Ok(Some(benchproof_runner::run(sandbox, &job)?.artifacts))
}
