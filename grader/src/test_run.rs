//! One run of a task's tests, in a fresh sandbox.

use std::collections::BTreeSet;
use std::time::Duration;

use benchproof_formats::layer::{DIFF_FILE, Layer, Process};
use benchproof_objects::Files;
use benchproof_rules::records::{
    Fault, MAIN_SERVICE, Network, Outcome, Processes, REASON_FILE, REPORTS_FOLDER, SandboxUsed,
    Service, TESTS_LOG_FILE,
};
use benchproof_rules::scorers::{self, Scoring};
use benchproof_runner::{Access, EGRESS_FILE, TestsNetwork, Traffic};
use benchproof_sandbox::{
    self as sandbox, Command, Ending, Group, Kind, Output, Sandbox, Spec, Stack,
};

use crate::Inputs;
use crate::error::{Error, Result};
use crate::flags::Doubts;
use crate::inputs::REPORTS_PATH;
use crate::reports::{self, Kept};
use crate::restore::{self, Restored};

/// Run as a program, as Harbor does, so that its `#!` line counts.
const RUN_TESTS: &str = "chmod +x /tests/test.sh 2>/dev/null; exec /tests/test.sh 2>&1";
const FAILURES_SHOWN: usize = 5;

#[derive(Clone)]
pub struct Replayed {
    pub scoring: Scoring,
    /// `None` if the scorer ran no code.
    pub sandbox: Option<SandboxUsed>,
    /// It ran with root as its image's only user, which may be why it failed.
    pub(crate) lacks_users: bool,
    /// The reports and logs.
    pub(crate) evidence: Files,
    pub(crate) traffic: Traffic,
    pub(crate) restored: Restored,
    /// The calls by which a restarted process touched the tests or their reports.
    pub(crate) touches: BTreeSet<String>,
    /// For every submission of these artifacts.
    pub(crate) doubts: Doubts,
}

impl Replayed {
    pub(crate) fn of(scoring: Scoring) -> Self {
        let (evidence, traffic, restored, touches, doubts) = Default::default();
        Self {
            scoring,
            sandbox: None,
            lacks_users: false,
            evidence,
            traffic,
            restored,
            touches,
            doubts,
        }
    }

    /// What a grade keeps, but for the downloads.
    pub fn output(&self) -> benchproof_objects::Result<Files> {
        let mut output = self.evidence.clone();
        let reason = Some(&self.scoring.reason)
            .filter(|it| !it.is_empty())
            .map(|it| format!("{}\n", it.trim_start()));
        let texts = [
            (REASON_FILE, reason.unwrap_or_default()),
            (DIFF_FILE, self.restored.diff.clone()),
            (EGRESS_FILE, self.traffic.log.clone()),
        ];
        for (name, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            output.add_file(name, text)?;
        }
        Ok(output)
    }

    /// For a failure that may be the sandbox's doing, and must not be held against anyone.
    pub(crate) fn for_want_of_users(&self) -> Option<Error> {
        let why = "its tests fail, and nothing shows that they can pass with one".to_owned();
        (self.lacks_users && !self.passed()).then(|| sandbox::Error::NeedsUsers { why }.into())
    }

    pub fn passed(&self) -> bool {
        self.scoring.outcome.reward().is_some_and(|reward| reward.is_one())
    }
}

/// A line of strace's, which has the path that each descriptor really leads to.
fn touches_the_tests(call: &str) -> bool {
    let marks = [
        "\"/tests/",
        "</tests/",
        "\"/tests\"",
        "</tests>",
        "/logs/verifier",
        "reward.txt",
        "reward.json",
    ];
    marks.iter().any(|mark| call.contains(mark))
}

/// The sandboxes of one run of the tests.
struct Bench<'a> {
    inputs: &'a Inputs<'a>,
    group: Group,
    stack: Option<Stack>,
    network: Option<TestsNetwork>,
    /// The agent's, if the tests look at its container.
    layer: Option<Layer<'a>>,
}

impl Bench<'_> {
    fn processes(&self) -> Processes {
        self.inputs.tests.container.map_or(Processes::Dropped, |it| it.processes)
    }

    /// Whether anything was running in the agent's own container.
    fn has_processes(&self) -> bool {
        self.layer.as_ref().is_some_and(|it| !it.running.processes.is_empty())
            || self.stack.as_ref().is_some_and(Stack::starts_in_main)
    }

    /// Also says what did not come up again, if anything.
    fn restore_and_test(&self, restored: &mut Restored) -> Result<(Output, Option<String>)> {
        let (Self { inputs, group, .. }, session) = (self, self.group.main());
        match &self.layer {
            Some(layer) => restore::containers(group, inputs, layer, restored)?,
            None => restore::artifacts(session, inputs)?,
        }
        let names = self.stack.as_ref().map(Stack::host_names).unwrap_or_default();
        let access =
            self.network.as_ref().map(|it| it.open(group, &names)).transpose()?.unwrap_or_default();
        let unready = self.start_services(&access)?;
        session.copy_in("/", &inputs.layout()?)?;
        let own = inputs.tests.env.iter().map(|it| (&it.name, &it.value));
        let command = Command::bash(RUN_TESTS)
            .cancel(&inputs.cancel)
            .envs(access.env(MAIN_SERVICE))
            .envs(own);
        Ok((
            session.exec(&time_limit(inputs).into_iter().fold(command, Command::timeout))?,
            unready,
        ))
    }

    fn start_services(&self, access: &Access) -> Result<Option<String>> {
        let (session, restarts) = (self.group.main(), self.processes() != Processes::Dropped);
        let running = self.layer.as_ref().map(|it| &it.running).filter(|_| restarts);
        // What a job did is in the layers.
        let is_wanted = |it: &Service| !it.is_job && (restarts || it.name != MAIN_SERVICE);
        let mut unready = match self.group.start(is_wanted, |name| access.env(name)) {
            Err(error @ sandbox::Error::Service { .. }) => Some(error.to_string()),
            started => started.map(|()| None)?,
        };
        let Some(running) = running.filter(|_| self.has_processes()) else { return Ok(unready) };
        let network =
            access.env(MAIN_SERVICE).into_iter().map(|(name, value)| format!("{name}={value}"));
        let network = Vec::from_iter(network);
        let with_network =
            |it: &Process| Process { env: [&network[..], &it.env].concat(), ..it.clone() };
        session.start_processes(&Vec::from_iter(running.processes.iter().map(with_network)))?;
        if let Some(port) = session.await_ports(&running.ports)?.first() {
            unready =
                Some(format!("nothing listens on port {port} again\n{}", session.started_log()));
        }
        self.group.settle();
        Ok(unready)
    }
}

fn time_limit(inputs: &Inputs<'_>) -> Option<Duration> {
    inputs.tests.limits.timeout_ms.map(Duration::from_millis)
}

fn spec(sandbox: &dyn Sandbox, inputs: &Inputs<'_>) -> Result<Spec> {
    let (tests, usual) = (&inputs.tests, Spec::new(inputs.root_in(sandbox)?));
    let lifetime =
        time_limit(inputs).map_or(usual.lifetime, |it| it.saturating_add(usual.start_timeout));
    let (user, workdir) = (tests.user.clone(), tests.workdir.clone());
    Ok(Spec { limits: tests.limits.into(), user, workdir, lifetime, ..usual })
}

/// `ours` joins the reports, in place of anything that the tests leave under the same names.
pub(crate) fn run_tests(
    sandbox: &dyn Sandbox,
    inputs: &Inputs<'_>,
    ours: &Files,
) -> Result<Replayed> {
    let tests = &inputs.tests;
    if !tests.scorer.runs_tests() {
        return Ok(Replayed::of(score(inputs, &Files::new())));
    }
    let layer = Layer::read(&inputs.layers, MAIN_SERVICE)?;
    if layer.is_some() != tests.container.is_some() && inputs.scorer.replaces_folders() {
        let reason =
            "the run handed in a layer where the tests take artifacts, or the other way round";
        return Ok(Replayed::of(fault(Fault::MissingInput, reason.to_owned())));
    }
    let spec = spec(sandbox, inputs)?;
    let stack = inputs.stack_in(sandbox, &spec.root)?;
    let network = (tests.network != Network::Closed).then(|| {
        TestsNetwork::new(tests.network.clone(), inputs.recorded.clone(), inputs.machine.as_ref())
    });
    let mut group = Group::create(sandbox, &spec, stack.as_ref(), &inputs.environment())?;
    group.connect()?;
    let layer = layer.filter(|_| tests.container.is_some());
    let bench = Bench { inputs, group, stack, network: network.transpose()?, layer };

    let (session, mut restored) = (bench.group.main(), Restored::default());
    let (ran, touches) = match bench.has_processes() && bench.processes() == Processes::Watched {
        true => {
            session.tracing_starts(touches_the_tests, || bench.restore_and_test(&mut restored))?
        }
        false => (bench.restore_and_test(&mut restored), BTreeSet::new()),
    };
    let may_wreck = !restored.suspects.is_empty();
    let mut replayed =
        match ran {
            Ok((ran, _)) if ran.ending == Ending::Cancelled => return Err(Error::Cancelled),
            Ok((ran, unready)) => {
                let is_own_doing = sandbox.kind() == Kind::Builtin || may_wreck;
                with_unready(scored(session, inputs, ours, ran, is_own_doing)?, unready)
            }
            Err(Error::Sandbox(error @ sandbox::Error::Refused { .. })) => wrecked(&error),
            Err(
                Error::Sandbox(error) | Error::Network(benchproof_runner::Error::Sandbox(error)),
            ) if may_wreck => wrecked(&error),
            Err(error) => return Err(error),
        };
    (replayed.sandbox, replayed.restored, replayed.touches) =
        (Some(session.used(time_limit(inputs))), restored, touches);
    replayed.lacks_users = session.lacks_users();
    replayed.traffic = bench.network.map(TestsNetwork::close).unwrap_or_default();
    if !replayed.passed() {
        let failed = replayed.traffic.failed.iter().take(FAILURES_SHOWN);
        replayed
            .scoring
            .reason
            .extend(failed.map(|request| format!("\nthis request failed: {request}")));
    }
    Ok(replayed)
}

fn wrecked(error: &sandbox::Error) -> Replayed {
    Replayed::of(fault(Fault::NoReward, format!("the layer leaves the sandbox unusable: {error}")))
}

/// A 0 with a service down may be this machine's doing, so it is judged as a timeout is.
fn with_unready(mut replayed: Replayed, unready: Option<String>) -> Replayed {
    match unready {
        Some(why) if replayed.scoring.outcome.reward().is_some_and(|it| it.is_zero()) => {
            replayed.scoring = fault(Fault::Timeout, why);
        }
        Some(why) if !replayed.passed() => replayed.scoring.reason += &format!("\n{why}"),
        _ => {}
    }
    replayed
}

pub(crate) fn score(inputs: &Inputs<'_>, reports: &Files) -> Scoring {
    scorers::score(inputs.scorer, &inputs.tests, &inputs.tests_files, &inputs.artifacts, reports)
}

/// With `is_own_doing`, it is the task's code that keeps our commands from running, and no engine.
fn scored(
    session: &sandbox::Session,
    inputs: &Inputs<'_>,
    ours: &Files,
    ran: Output,
    is_own_doing: bool,
) -> Result<Replayed> {
    let mut evidence = Files::new();
    evidence.add_file(TESTS_LOG_FILE, [ran.stdout, ran.stderr].concat())?;
    let scoring = match reports::take(session, inputs) {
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
                    let mut scoring = score(inputs, &evidence.folder(REPORTS_FOLDER));
                    scoring.reason.extend(why.map(|why| format!("\n{why}")));
                    scoring
                }
            }
        }
        // A cluster may end the whole container at its memory limit.
        Err(_) if ran.out_of_memory => fault(Fault::OutOfMemory, String::new()),
        Err(error) if is_own_doing && inputs.scorer.scores_a_wrecked_sandbox() => {
            fault(Fault::NoReward, format!("the tests left the sandbox unusable: {error}"))
        }
        Err(error) => return Err(error.into()),
    };
    let mut replayed = Replayed { evidence, ..Replayed::of(scoring) };
    if ran.ending == Ending::TimedOut {
        let limit = time_limit(inputs).unwrap_or_default();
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
