//! One run of a task's tests, in a fresh sandbox.

use std::time::Duration;

use benchproof_objects::{Entry, Files};
use benchproof_rules::records::{
    Fault, Outcome, REASON_FILE, REPORTS_FOLDER, SandboxUsed, TESTS_LOG_FILE,
};
use benchproof_rules::scorers::{self, Scoring};
use benchproof_sandbox::{Command, Ending, Kind, Sandbox, Spec};

use crate::Inputs;
use crate::error::{Error, Result};
use crate::inputs::REPORTS_PATH;
use crate::reports::{self, Kept};

/// Run as a program, as Harbor does, so that its `#!` line counts.
const RUN_TESTS: &str = "chmod +x /tests/test.sh 2>/dev/null; exec /tests/test.sh 2>&1";

#[derive(Clone, Debug)]
pub struct Replayed {
    pub scoring: Scoring,
    /// `None` if the scorer ran no code.
    pub sandbox: Option<SandboxUsed>,
    /// The reports and logs.
    pub(crate) evidence: Files,
}

impl Replayed {
    /// What a grade keeps.
    pub fn output(&self) -> benchproof_objects::Result<Files> {
        let mut output = self.evidence.clone();
        if !self.scoring.reason.is_empty() {
            output.add_file(REASON_FILE, format!("{}\n", self.scoring.reason))?;
        }
        Ok(output)
    }

    pub fn passed(&self) -> bool {
        self.scoring.outcome.reward().is_some_and(|reward| reward.is_one())
    }
}

/// `ours` joins the reports, in place of anything that the tests leave under the same names.
pub(crate) fn run_tests(sandbox: &dyn Sandbox, inputs: &Inputs, ours: &Files) -> Result<Replayed> {
    let tests = &inputs.tests;
    let score = |reports: &Files| {
        scorers::score(inputs.scorer, tests, &inputs.tests_files, &inputs.artifacts, reports)
    };
    let mut evidence = Files::new();
    if !tests.scorer.runs_tests() {
        return Ok(Replayed { scoring: score(&Files::new()), sandbox: None, evidence });
    }

    let timeout = tests.limits.timeout_ms.map(Duration::from_millis);
    let mut spec = Spec::new(inputs.root_in(sandbox.kind())?);
    spec.limits = tests.limits.into();
    spec.env =
        tests.env.iter().map(|variable| (variable.name.clone(), variable.value.clone())).collect();
    spec.user.clone_from(&tests.user);
    spec.workdir.clone_from(&tests.workdir);
    spec.lifetime = timeout.map_or(spec.lifetime, |limit| limit.saturating_add(spec.start_timeout));
    let session = sandbox.start(&spec)?;
    let layout = inputs.layout()?;
    for path in tests.artifacts.iter().filter(|_| inputs.scorer.replaces_folders()) {
        // As in Harbor, what was not handed in stays as the image has it.
        if let Some(entry) = inputs.artifacts.get(path.as_str())
            && inputs.is_declared(path, entry)
        {
            session.make_way(&format!("/{path}"), *entry == Entry::Folder)?;
        }
    }
    session.copy_in("/", &layout)?;
    let command = Command::bash(RUN_TESTS).cancel(&inputs.cancel);
    let ran = session.exec(&timeout.into_iter().fold(command, Command::timeout))?;
    if ran.ending == Ending::Cancelled {
        return Err(Error::Cancelled);
    }
    evidence.add_file(TESTS_LOG_FILE, [ran.stdout, ran.stderr].concat())?;

    let scoring = match reports::take(&session, inputs) {
        Ok(Kept { files, too_much, is_enough }) => {
            let is_ours =
                |path: &str| path.split('/').next().and_then(|top| ours.get(top)).is_some();
            if let Some(files) = files {
                let mut reports = files.filter(|path, _| !is_ours(path.as_str()));
                reports.add_folder("", ours)?;
                evidence.add_folder(REPORTS_FOLDER, &reports)?;
            }
            match too_much.map(|why| format!("cannot keep /{REPORTS_PATH}: {why}")) {
                Some(why) if !is_enough => fault(Fault::TooMuchOutput, why),
                why => {
                    let mut scoring = score(&evidence.folder(REPORTS_FOLDER));
                    scoring.reason.extend(why.map(|why| format!("\n{why}")));
                    scoring
                }
            }
        }
        // A cluster may end the whole container at its memory limit.
        Err(_) if ran.out_of_memory => fault(Fault::OutOfMemory, String::new()),
        // No engine stands between, so it is the tests that broke what our commands need.
        Err(error)
            if sandbox.kind() == Kind::Builtin && inputs.scorer.scores_a_wrecked_sandbox() =>
        {
            fault(Fault::NoReward, format!("the tests left the sandbox unusable: {error}"))
        }
        Err(error) => return Err(error.into()),
    };
    let sandbox = Some(session.used(timeout));
    let mut replayed = Replayed { scoring, sandbox, evidence };
    if ran.ending == Ending::TimedOut {
        let limit = timeout.unwrap_or_default();
        replayed.scoring =
            fault(Fault::Timeout, format!("the tests ran past their limit of {limit:?}"));
    } else if ran.out_of_memory && !replayed.passed() {
        let reason = "a process was killed at the memory limit".to_owned();
        replayed.scoring = fault(Fault::OutOfMemory, reason);
    } else if ran.out_of_storage && !replayed.passed() {
        let reason = "the tests were killed at the storage limit".to_owned();
        replayed.scoring = fault(Fault::TooMuchOutput, reason);
    }
    Ok(replayed)
}

pub(crate) fn fault(fault: Fault, reason: String) -> Scoring {
    Scoring { outcome: Outcome::Error(fault), reason, failing: Vec::new() }
}
