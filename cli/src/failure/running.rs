//! Errors from running agents, and from the volunteer's services.

use benchproof_archive::hub::wire::Code;
use benchproof_rules::records::Ending;
use benchproof_runner::volunteer::Error;
use benchproof_runner::{Error as RunError, Fault};
use benchproof_sandbox::Error as SandboxError;

use super::{Exit, Failure, Known, known_errors};

pub(super) const DISCLOSE: &str = "`benchproof push --disclose`, with the key that signed it, publishes its artifacts and evidence";

known_errors! { RunError, SandboxError, benchproof_images::Error; }

impl Known for benchproof_images::Error {
    fn exit(&self) -> Option<Exit> {
        matches!(self, Self::Io { .. } | Self::Missing(_)).then_some(Exit::Environment)
    }
}

impl Known for RunError {
    fn exit(&self) -> Option<Exit> {
        Some(match self.fault() {
            Fault::Check => Exit::CheckFailed,
            Fault::Input => Exit::BadInput,
            Fault::Environment => Exit::Environment,
        })
    }

    fn hint(&self) -> Option<&str> {
        self.advice()
    }
}

impl Known for SandboxError {
    fn exit(&self) -> Option<Exit> {
        Some(match self {
            Self::MovedImage { .. } => Exit::CheckFailed,
            _ if self.is_environment() => Exit::Environment,
            _ => Exit::BadInput,
        })
    }
}

/// Not [`Known`], as some of its hints name a run or an agent.
impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use Error::*;
        let (input, check) = (Self::input(&error), Self::check(&error));
        match error {
            NotLoggedIn | EvaluationInUse | OtherScript { .. } => input,
            OtherLogKey { .. } => {
                check.hint("if its operator has announced that key elsewhere, pass it with --trust")
            }
            GithubNotLinked(error) => Self::from(error).hint(
                "add what `benchproof key show` prints to that account's SSH keys, as a signing key",
            ),
            Unsent(it) => {
                Self::from(it).hint("it is in your outbox, and `status` or `go` sends it")
            }
            NotHeld { .. } => input.hint("`benchproof leases` lists what you hold"),
            NoCellMatches => input.hint("`benchproof cells` lists its agents, models and efforts"),
            NoSuchCell { .. } => input.hint("`benchproof cells` lists them"),
            AmbiguousCell { .. } => input.hint("pass --benchmark"),
            AgentMisnamed { asked, .. } => {
                input.hint(format!("the hub would refuse its runs; set `name = \"{asked}\"` in it"))
            }
            NoPrice { .. } => input.hint("pass --prices FILE, or use --max-tokens"),
            NotOneResumable { .. } => input.hint("`benchproof checkpoints` lists them; name one"),
            AgentIsFile { .. } | NamedTwice { .. } | IsFolder { .. } | NoCheckpoint { .. } => input,
            WrongTask | NotStarted { .. } => check,
            Interrupted { run, source } => match Self::from(source) {
                it @ Self { exit: Exit::Environment, hint: None, .. } => {
                    it.hint(format!("the work is kept: `benchproof resume {run}` goes on with it"))
                }
                failure => failure,
            },
            CutShort { ending, is_held } => {
                let is_chosen = matches!(ending, Ending::BudgetSpent | Ending::Cancelled);
                let failure = if is_chosen { check } else { Self::environment(error) };
                let hint = "the cell is still yours: `benchproof go` resumes the run";
                if is_held { failure.hint(hint) } else { failure }
            }
            InCell { cell, source } => Self::from(*source).about(cell),
            InFile { path, source } => Self::from(*source).about(path.display()),
            Run(error) => error.into(),
            Hub(error) => match error.code() {
                Some(Code::MustPublish) => Self::from(error).hint(DISCLOSE),
                Some(Code::MustWithhold) => {
                    Self::from(error).hint("push it with the key that signed it")
                }
                _ => error.into(),
            },
            Archive(error) => error.into(),
            Bundle(error) => error.into(),
            Sign(error) => error.into(),
            Log(error) => error.into(),
            Store(error) => error.into(),
            Sandbox(error) => error.into(),
            Task(error) => error.into(),
            NotReplayable(error) => error.into(),
            Settings(error) => error.into(),
            Json(error) => error.into(),
            Io(error) => error.into(),
        }
    }
}
