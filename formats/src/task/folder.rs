use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use benchproof_objects::{Files, FilesLimit, Held, RelativePath};
use benchproof_rules::gate;
use benchproof_rules::records::{Placement, Rerun, Scorer, Tests};
use benchproof_rules::task::{
    CONFIG_FILE, EXAMPLE_KEY, INSTRUCTION_FILE, ParsedTask, Phase, Problem, TaskError, from_root,
    variables,
};
use benchproof_store::FilesIo;

use super::{digests, dockerfile};

/// A task, with all that it takes to add, run and grade it.
#[derive(Clone, Debug)]
pub struct TaskFolder(ParsedTask);

impl Deref for TaskFolder {
    type Target = ParsedTask;

    fn deref(&self) -> &ParsedTask {
        &self.0
    }
}

/// The image that a task's tests run in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestsImage {
    SameAsAgent,
    Named(String),
    /// tests/Dockerfile does more than copy files, so it has to be built.
    Built,
}

/// The task at `path`; or, for a dataset, the tasks directly in it or in its `tasks/`.
pub fn find_tasks(path: &Path) -> Result<Vec<PathBuf>, TaskError> {
    let is_task = |folder: &Path| {
        [CONFIG_FILE, INSTRUCTION_FILE].iter().any(|file| folder.join(file).exists())
    };
    if is_task(path) {
        return Ok(vec![path.to_owned()]);
    }
    for dataset in [path.to_owned(), path.join("tasks")] {
        if dataset != path && !dataset.is_dir() {
            break;
        }
        let listing = fs::read_dir(&dataset)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut folders: Vec<PathBuf> =
            listing.map_err(|error| TaskError::at(path, Problem::Listing(error)))?;
        folders.retain(|folder| is_task(folder));
        folders.sort();
        if !folders.is_empty() {
            return Ok(folders);
        }
    }
    Err(TaskError::at(path, Problem::NoTasks))
}

impl TaskFolder {
    pub fn read(folder: &Path) -> Result<Self, TaskError> {
        let read = || {
            let whole = folder.canonicalize().map_err(Problem::Listing)?;
            // Fail before a wrong folder, such as a home, is read into memory.
            if !whole.join(CONFIG_FILE).exists() {
                return Err(Problem::Missing { file: CONFIG_FILE });
            }
            let name = whole.file_name().unwrap_or_default().to_string_lossy();
            ParsedTask::parse(&name, Files::read_folder(folder, FilesLimit::default())?)
        };
        read().map(Self).map_err(|problem| TaskError::at(folder, problem))
    }

    /// `folder_name` names the task unless task.toml does.
    pub fn new(folder_name: &str, files: Files) -> Result<Self, TaskError> {
        ParsedTask::new(folder_name, files).map(Self)
    }

    pub fn agent(&self) -> &Phase {
        &self.settings.agent
    }

    /// The only files or folders that pass from the agent to the tests, from the sandbox's root.
    pub fn artifacts(&self) -> Vec<RelativePath> {
        self.settings.artifacts.keys().cloned().collect()
    }

    /// Where task.toml tells Harbor to keep an artifact, within a trial's `artifacts/`.
    pub fn trial_destination(&self, artifact: &RelativePath) -> Option<&str> {
        self.settings.artifacts.get(artifact)?.as_deref()
    }

    pub fn environment(&self) -> Files {
        self.files.folder("environment")
    }

    pub fn has_setup_script(&self) -> bool {
        self.files.get("environment/setup.sh").is_some()
    }

    /// Whether it names no image, and needs none built.
    pub fn runs_on_host(&self) -> bool {
        self.agent().image.is_none()
            && self.tests_image() != TestsImage::Built
            && (self.has_setup_script() || self.files.get("environment/Dockerfile").is_none())
    }

    pub fn tests_files(&self) -> &Files {
        &self.tests_files
    }

    /// It goes to /solution, where `solve.sh` runs with [`Self::solution_env`].
    pub fn solution_files(&self) -> &Files {
        &self.solution_files
    }

    pub fn solution_env(&self) -> &BTreeMap<String, String> {
        &self.settings.solution_env
    }

    pub fn is_public_example(&self) -> bool {
        self.metadata.get(EXAMPLE_KEY).and_then(toml::Value::as_bool) == Some(true)
    }

    pub fn scorer(&self) -> Scorer {
        self.scorer
    }

    /// The node for these tests, once [`Self::tests_files`] are stored as `files`.
    pub fn tests(&self, files: Held) -> Tests {
        let phase = &self.settings.tests;
        Tests {
            files,
            scorer: self.scorer,
            placements: self.tests_layout().1,
            artifacts: self.artifacts(),
            limits: phase.limits,
            env: variables(&phase.env),
            user: phase.user.clone(),
            workdir: phase.workdir.clone(),
            gate: self.is_gated().then(|| self.rerun()),
        }
    }

    pub(super) fn is_gated(&self) -> bool {
        self.tests_files.get(gate::SETTINGS_FILE).is_some()
    }

    pub fn rerun(&self) -> Rerun {
        let Phase { limits, env, user, .. } = self.agent();
        Rerun { limits: *limits, env: variables(env), user: user.clone() }
    }

    pub fn tests_image(&self) -> TestsImage {
        self.tests_layout().0
    }

    fn tests_layout(&self) -> (TestsImage, Vec<Placement>) {
        let named = |name: String| match self.agent().image.as_ref() == Some(&name) {
            true => TestsImage::SameAsAgent,
            false => TestsImage::Named(name),
        };
        let whole = from_root("/tests").map(|to| Placement { from: None, to, executable: false });
        let whole = Vec::from_iter(whole);
        if let Some(name) = &self.settings.tests.image {
            return (named(name.clone()), whole);
        }
        match dockerfile::copies_only(&self.tests_files) {
            Some((name, placements)) => (named(name), placements),
            None if self.tests_files.get("Dockerfile").is_some() => (TestsImage::Built, Vec::new()),
            None => (TestsImage::SameAsAgent, whole),
        }
    }

    /// The digest that Harbor's dataset.toml holds for this task.
    pub fn harbor_digest(&self) -> String {
        digests::harbor(&self.files)
    }

    /// dradar's `task_content_hash`.
    pub fn dradar_digest(&self) -> String {
        digests::dradar(&self.files)
    }
}
