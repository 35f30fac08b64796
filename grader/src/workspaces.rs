//! The pixel gate on folders, with no store and no grade.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use benchproof_formats::task::TaskFolder;
use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::gate::{Rule, SCRIPT, SETTINGS_FILE, SOURCE, Verdict};
use benchproof_rules::records::Rerun;
use benchproof_rules::task::TaskError;
use benchproof_sandbox::{Kind, MAX_TRACE_BYTES, Root};
use benchproof_store::FilesIo;
use serde::Serialize;

use crate::Sandboxes;
use crate::gate::{Gate, Settings, SettingsError, Size};

type Result<T> = std::result::Result<T, GateError>;

#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("there is no {}", .0.display())]
    NoSettings(PathBuf),
    #[error("{}", path.display())]
    BadSettings { path: PathBuf, source: SettingsError },
    #[error("{}: its size is {own}, not {asked}", path.display())]
    OtherSize { path: PathBuf, own: Size, asked: Size },
    #[error("{}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{}: it is past the limit of {MAX_TRACE_BYTES} bytes", .0.display())]
    TraceTooLong(PathBuf),
    #[error("this sandbox needs --image or --task")]
    NoImage,
    #[error("{}", workspace.display())]
    Rerun { workspace: PathBuf, source: benchproof_sandbox::Error },
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Files(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
}

/// How to gate. It needs a size or a task.
pub struct GateOptions {
    /// The size that the picture must have, with the default rules.
    pub size: Option<Size>,
    /// The folder of the task whose rules, image and limits apply.
    pub task: Option<PathBuf>,
    pub image: Option<String>,
    /// strace's output for the agent's whole run.
    pub trace: Option<PathBuf>,
    pub timeout: Option<Duration>,
}

#[derive(Serialize)]
pub struct Report {
    pub workspace: String,
    pub pass: bool,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Report {
    /// How the rerun's picture compares with the submitted one, if there was a rerun.
    pub fn rerun_result(&self) -> Option<&str> {
        self.verdict.checks.get("regen")?.get("result")?.as_str()
    }
}

#[derive(Serialize)]
pub struct Summary<'a> {
    pub pass: bool,
    pub passed: usize,
    pub total: usize,
    /// How many workspaces broke each rule.
    pub by_rule: BTreeMap<String, usize>,
    pub workspaces: &'a [Report],
}

impl<'a> Summary<'a> {
    pub fn of(workspaces: &'a [Report]) -> Self {
        let mut by_rule = BTreeMap::new();
        for report in workspaces {
            let broken: BTreeSet<Rule> =
                report.verdict.violations.iter().map(|it| it.rule).collect();
            broken.iter().for_each(|rule| *by_rule.entry(rule.to_string()).or_default() += 1);
        }
        let (passed, total) = (workspaces.iter().filter(|it| it.pass).count(), workspaces.len());
        Self { pass: passed == total, passed, total, by_rule, workspaces }
    }
}

impl GateOptions {
    /// `judged` is given each report as it is made, with what `run.sh` printed.
    pub fn judge_all(
        &self,
        workspaces: &[PathBuf],
        sandboxes: &dyn Sandboxes,
        mut judged: impl FnMut(&Report, &[u8]),
    ) -> Result<Vec<Report>> {
        let task = self.task.as_deref().map(TaskFolder::read).transpose()?;
        let settings = self.settings(task.as_ref())?;
        let trace = self.trace.as_deref().map(read_trace).transpose()?;

        let has_image = self.image.is_some() || task.as_ref().is_some_and(|it| !it.runs_on_host());
        let sandbox = sandboxes.open(if has_image { Kind::Docker } else { Kind::Builtin })?;
        let root = match (&self.image, &task) {
            (Some(name), _) => Root::Image(sandbox.pin(name)?),
            (None, Some(task)) => Root::of_task(sandbox, task)?,
            (None, None) if sandbox.files() != benchproof_sandbox::FileSource::Image => {
                Root::Host(Files::new())
            }
            (None, None) => return Err(GateError::NoImage),
        };
        let mut rerun = task.as_ref().map_or_else(Rerun::default, TaskFolder::rerun);
        let timeout_ms = self.timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
        rerun.limits.timeout_ms = timeout_ms.or(rerun.limits.timeout_ms);
        let gate = Gate::new(&settings, sandbox, root, &rerun);

        let judge = |folder: &PathBuf| {
            let files = Files::read_folder(folder, FilesLimit::default())?;
            let judgement = (gate.judge(&files, trace.as_deref()))
                .map_err(|source| GateError::Rerun { workspace: folder.clone(), source })?;
            let (workspace, verdict) = (folder.display().to_string(), judgement.verdict);
            let report = Report { workspace, pass: verdict.passes(), verdict };
            judged(&report, &judgement.log);
            Ok(report)
        };
        workspaces.iter().map(judge).collect()
    }

    fn settings(&self, task: Option<&TaskFolder>) -> Result<Settings> {
        let path = self.task.clone().unwrap_or_default().join("tests").join(SETTINGS_FILE);
        let of_task = task.map_or(Ok(None), |task| Settings::of_tests(task.tests_files()));
        match (of_task, self.size) {
            (Err(source), _) => Err(GateError::BadSettings { path, source }),
            (Ok(Some(settings)), Some(asked)) if asked != settings.size => {
                Err(GateError::OtherSize { path, own: settings.size, asked })
            }
            (Ok(Some(settings)), _) => Ok(settings),
            (Ok(None), Some(size)) => Ok(Settings::new(size)),
            (Ok(None), None) => Err(GateError::NoSettings(path)),
        }
    }
}

fn read_trace(path: &Path) -> Result<Vec<u8>> {
    // The runner's own traces end with a line that says that they were cut.
    let (limit, mut trace) = (MAX_TRACE_BYTES + 1024, Vec::new());
    let read = File::open(path).and_then(|file| file.take(limit as u64).read_to_end(&mut trace));
    read.map_err(|source| GateError::Read { path: path.to_owned(), source })?;
    if trace.len() < limit { Ok(trace) } else { Err(GateError::TraceTooLong(path.to_owned())) }
}

/// A folder that holds workspaces, and is none itself, stands for them.
pub fn workspaces_in(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_workspace =
        |folder: &Path| [SCRIPT, SOURCE, "out"].iter().any(|it| folder.join(it).exists());
    let mut found = Vec::new();
    for folder in given {
        let listing =
            folder.read_dir().and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
        let mut inside: Vec<PathBuf> =
            listing.map_err(|source| GateError::Read { path: folder.clone(), source })?;
        inside.retain(|path| {
            path.is_dir()
                && !path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
        });
        inside.sort();
        let holds_many = !is_workspace(folder) && inside.iter().any(|path| is_workspace(path));
        found.extend(if holds_many { inside } else { vec![folder.clone()] });
    }
    Ok(found)
}
