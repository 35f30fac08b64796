use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use benchproof_store::{Entry, Files, FilesLimit, Held, RelativePath};

use super::schema::TaskToml;
use super::settings::{Settings, from_root};
use super::statement::{statement, with_lf};
use super::{
    ANSWER_KEY_FILE, CONFIG_FILE, Collect, LISTS_FILE, Phase, Problem, TaskError, digests,
    dockerfile, links, secret_part, variables,
};
use crate::records::{Placement, Rerun, Scorer, Statement, Tests};
use crate::reports::{Edges, TestLists};
use crate::{Label, gate};

const INSTRUCTION_FILE: &str = "instruction.md";
const COLLECT_FILE: &str = "pre_artifacts.sh";
const COLLECT_FILE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A task's files, with its task.toml understood. A copy out of a store lacks tests and solution.
#[derive(Clone, Debug)]
pub struct TaskFolder {
    pub name: Label,
    pub instruction: String,
    /// `pre_artifacts.sh`, then the `[[verifier.collect]]` hooks.
    pub collect: Vec<Collect>,
    metadata: toml::Table,
    pub(super) files: Files,
    tests_files: Files,
    solution_files: Files,
    scorer: Scorer,
    pub(super) settings: Settings,
}

/// The image that a task's tests run in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestsImage {
    SameAsAgent,
    Named(String),
    /// tests/Dockerfile does more than copy files, so it has to be built.
    Built,
}

/// `datacurve/abs-stepped-slices` and `abs-stepped-slices` name one task.
pub fn short_name(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, short)| short)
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
            Self::parse(&name, Files::read_folder(folder, FilesLimit::default())?)
        };
        read().map_err(|problem| TaskError::at(folder, problem))
    }

    /// `folder_name` names the task unless task.toml does.
    pub fn new(folder_name: &str, files: Files) -> Result<Self, TaskError> {
        Self::parse(folder_name, files)
            .map_err(|problem| TaskError::at(folder_name.as_ref(), problem))
    }

    fn parse(folder_name: &str, files: Files) -> Result<Self, Problem> {
        for (path, entry) in files.iter() {
            if let Entry::Symlink { target } = entry
                && links::target_within(path.as_str(), target).is_none()
            {
                return Err(Problem::Escapes { path: path.to_string(), target: target.clone() });
            }
        }
        // Digests read a file once for each symlink to it.
        let limit = FilesLimit::default().bytes;
        if links::followed(&files).map(|(_, bytes)| bytes.len() as u64).sum::<u64>() > limit {
            return Err(Problem::LinksTooLarge { limit });
        }
        let is_rules = |name: &str| matches!(name, ".gitignore" | ".harborignore");
        let rules = files.regular_files().filter(|(path, _)| is_rules(path.file_name()));
        if rules.map(|(_, bytes)| bytes.len()).sum::<usize>() > MAX_TEXT_BYTES {
            let file = "the sum of its .gitignore and .harborignore files";
            return Err(Problem::TooLarge { file, limit: MAX_TEXT_BYTES });
        }
        let toml: TaskToml = toml::from_str(&text(&files, CONFIG_FILE)?).map_err(Box::new)?;
        let settings = Settings::resolve(&toml)?;
        let name = toml.task.as_ref().and_then(|task| task.name.as_deref()).unwrap_or(folder_name);
        let instruction =
            if toml.steps.is_empty() { text(&files, INSTRUCTION_FILE)? } else { String::new() };
        let mut collect = Vec::new();
        if files.get(COLLECT_FILE).is_some() {
            let script = text(&files, COLLECT_FILE)?;
            collect.push(Collect { script, timeout: COLLECT_FILE_TIMEOUT, user: None });
        }
        collect.extend(settings.hooks.iter().cloned());
        let tests_files = secret_files(&files, "tests")?;
        Ok(Self {
            name: short_name(name).parse()?,
            instruction,
            collect,
            metadata: toml.metadata,
            scorer: scorer(&tests_files)?,
            tests_files,
            solution_files: secret_files(&files, "solution")?,
            files,
            settings,
        })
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

    /// All that a run needs. Any other file, such as a README, might give the answer away.
    pub fn agent_files(&self) -> Files {
        self.files.filter(|path, _| {
            let top = path.as_str().split('/').next().unwrap_or_default();
            [CONFIG_FILE, INSTRUCTION_FILE, COLLECT_FILE, "environment", "steps"].contains(&top)
                && secret_part(path.as_str()).is_none()
        })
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
        self.metadata.get(super::EXAMPLE_KEY).and_then(toml::Value::as_bool) == Some(true)
    }

    pub fn scorer(&self) -> Scorer {
        self.scorer
    }

    pub fn statement(&self) -> Statement {
        statement(&self.agent_files(), &self.settings)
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

fn text(files: &Files, file: &'static str) -> Result<String, Problem> {
    let bytes = files.file(file).ok_or(Problem::Missing { file })?;
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(Problem::TooLarge { file, limit: MAX_TEXT_BYTES });
    }
    let text = String::from_utf8(with_lf(bytes).into_owned()).ok().filter(|t| !t.contains('\0'));
    let text = text.ok_or(Problem::NotText { file })?.trim_start_matches('\u{feff}').to_owned();
    if text.trim().is_empty() { Err(Problem::Empty { file }) } else { Ok(text) }
}

/// The content of `tests/` or `solution/`, with those of each step under `steps/`.
fn secret_files(files: &Files, part: &str) -> Result<Files, Problem> {
    let mut secret = files.folder(part);
    let of_steps = files.filter(|path, _| {
        path.as_str().starts_with("steps/") && secret_part(path.as_str()) == Some(part)
    });
    secret.add_folder("", &of_steps)?;
    Ok(secret)
}

fn scorer(tests: &Files) -> Result<Scorer, Problem> {
    if let (Some(key), None) = (tests.file(ANSWER_KEY_FILE), tests.get("test.sh")) {
        Edges::parse(key)?.into_key()?;
        return Ok(Scorer::Edges);
    }
    if let (Some(_), None) = (tests.get(gate::SETTINGS_FILE), tests.get("test.sh")) {
        return Ok(Scorer::Gate);
    }
    // A config.json that names no lists is the tests' own affair, in whatever form.
    let names_lists = |config: &&[u8]| memchr::memmem::find(config, b"2p_node_ids").is_some();
    let config = tests.file(LISTS_FILE).map(|config| &config[..]).filter(names_lists);
    let lists = config.map(TestLists::parse).transpose()?.flatten();
    Ok(if lists.is_some() { Scorer::TestLists } else { Scorer::RewardFile })
}
