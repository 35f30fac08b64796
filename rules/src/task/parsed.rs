use std::time::Duration;

use benchproof_objects::{Entry, Files, FilesLimit};

use super::schema::TaskToml;
use super::settings::Settings;
use super::statement::{statement, with_lf};
use super::{
    ANSWER_KEY_FILE, CONFIG_FILE, Collect, LISTS_FILE, Problem, TaskError, links, secret_part,
};
use crate::records::{Scorer, Statement};
use crate::reports::{Edges, TestLists};
use crate::{Label, gate};

pub const INSTRUCTION_FILE: &str = "instruction.md";
const COLLECT_FILE: &str = "pre_artifacts.sh";
const COLLECT_FILE_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_TEXT_BYTES: usize = 1 << 20;

/// A task's files, with its task.toml understood. A copy out of a store lacks tests and solution.
#[derive(Clone, Debug)]
pub struct ParsedTask {
    pub name: Label,
    pub instruction: String,
    /// `pre_artifacts.sh`, then the `[[verifier.collect]]` hooks.
    pub collect: Vec<Collect>,
    pub metadata: toml::Table,
    pub files: Files,
    pub tests_files: Files,
    pub solution_files: Files,
    pub scorer: Scorer,
    pub settings: Settings,
}

/// `datacurve/abs-stepped-slices` and `abs-stepped-slices` name one task.
pub fn short_name(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, short)| short)
}

impl ParsedTask {
    /// `folder_name` names the task unless task.toml does.
    pub fn new(folder_name: &str, files: Files) -> Result<Self, TaskError> {
        Self::parse(folder_name, files)
            .map_err(|problem| TaskError::at(folder_name.as_ref(), problem))
    }

    /// Like [`Self::new`], for a caller that names the folder in its errors.
    pub fn parse(folder_name: &str, files: Files) -> Result<Self, Problem> {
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
            collect.push(Collect {
                service: None,
                script,
                timeout: COLLECT_FILE_TIMEOUT,
                user: None,
            });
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

    /// All that a run needs. Any other file, such as a README, might give the answer away.
    pub fn agent_files(&self) -> Files {
        self.files.filter(|path, _| {
            let top = path.as_str().split('/').next().unwrap_or_default();
            [CONFIG_FILE, INSTRUCTION_FILE, COLLECT_FILE, "environment", "steps"].contains(&top)
                && secret_part(path.as_str()).is_none()
        })
    }

    pub fn statement(&self) -> Statement {
        statement(&self.agent_files(), &self.settings)
    }
}

fn text(files: &Files, file: &'static str) -> Result<String, Problem> {
    let bytes = files.file(file).ok_or(Problem::Missing { file })?;
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(Problem::TooLarge { file, limit: MAX_TEXT_BYTES });
    }
    // An instruction may quote a NUL. UTF-16 has one in about every second byte.
    let most_nuls = if file == INSTRUCTION_FILE { bytes.len() / 3 } else { 0 };
    let is_text = |_: &String| memchr::memchr_iter(0, bytes).count() <= most_nuls;
    let text = String::from_utf8(with_lf(bytes).into_owned()).ok().filter(is_text);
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
