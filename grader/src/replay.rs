//! One replay: the pixel gate if the task has one, then its tests.

use std::sync::atomic::Ordering;

use benchproof_objects::Files;
use benchproof_rules::gate::{
    RERUN_LOG_FILE, SETTINGS_FILE, TRACE_ARTIFACT, VERDICT_FILE, WORKSPACE,
};
use benchproof_rules::records::{Fault, REPORTS_FOLDER, Rerun};
use benchproof_sandbox::Sandbox;

use crate::Inputs;
use crate::error::{Error, Result};
use crate::gate::{Gate, Settings};
use crate::test_run::{Replayed, fault, run_tests, score};

/// Runs the tests once, and scores what they leave.
pub fn replay(sandbox: &dyn Sandbox, inputs: &Inputs<'_>) -> Result<Replayed> {
    match &inputs.tests.gate {
        Some(rerun) => gate_then_test(sandbox, inputs, rerun),
        None => run_tests(sandbox, inputs, &Files::new()),
    }
}

/// Judges the drawing, and runs the task's tests only if it passes.
fn gate_then_test(sandbox: &dyn Sandbox, inputs: &Inputs<'_>, rerun: &Rerun) -> Result<Replayed> {
    let settings = match Settings::of_tests(&inputs.tests_files) {
        Ok(Some(settings)) => settings,
        unusable => {
            let why = unusable.map_or_else(|error| error.to_string(), |_| "it is missing".into());
            let scoring = fault(Fault::BadConfig, format!("tests/{SETTINGS_FILE}: {why}"));
            return Ok(Replayed::of(scoring));
        }
    };
    let gate =
        Gate::new(&settings, sandbox, inputs.root_in(sandbox)?, rerun).cancel(&inputs.cancel);
    let trace = inputs.artifacts.file(TRACE_ARTIFACT).map(|trace| &trace[..]);
    let judgement = gate.judge(&inputs.artifacts.folder(WORKSPACE), trace)?;
    if inputs.cancel.load(Ordering::Relaxed) {
        return Err(Error::Cancelled);
    }

    let mut reports = Files::new();
    let verdict = serde_json::to_vec_pretty(&judgement.verdict).map_err(Error::Verdict)?;
    reports.add_file(VERDICT_FILE, verdict)?;
    let mut replayed = if judgement.verdict.passes() && inputs.tests.scorer.runs_tests() {
        run_tests(sandbox, inputs, &reports)?
    } else {
        let mut evidence = Files::new();
        evidence.add_folder(REPORTS_FOLDER, &reports)?;
        Replayed { sandbox: judgement.used, evidence, ..Replayed::of(score(inputs, &reports)) }
    };
    replayed.evidence.add_file(RERUN_LOG_FILE, judgement.log)?;
    Ok(replayed)
}
