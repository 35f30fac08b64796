use benchproof_objects::{Held, Id, Link, RelativePath, Tree};
use serde::{Deserialize, Serialize};

use super::{Image, Limits, Network, Processes, Services, display_as_stored, is_default, node};
use crate::Label;

/// One version of a task. A later record with the same benchmark and name replaces it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub benchmark: Label,
    pub name: Label,
    /// What a run needs of the task's folder, byte for byte: never `tests/` or `solution/`.
    pub files: Link<Tree>,
    pub statement: Link<Statement>,
    pub tests: Link<Tests>,
    /// The content of `solution/`. Always withheld.
    pub solution: Option<Held>,
    /// Where the agent runs. Only a task that cannot be replayed may lack it.
    pub image: Option<Link<Image>>,
    pub replay: Replay,
    pub self_check: SelfCheck,
    /// False for a public example: it is graded, but stays off the board.
    pub scored: bool,
    /// The agent's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: Network,
    #[serde(default, skip_serializing_if = "is_default")]
    pub services: Option<Link<Services>>,
}

/// Whether a submission can be graded from its artifacts alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Replay {
    /// The tests run in this image, which is most often the agent's.
    Possible {
        image: Link<Image>,
    },
    Refused {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SelfCheck {
    /// The reference solution scored 1, and an empty answer less.
    Passed,
    Skipped,
}

/// Takes a task and its samples off the board, until it is added again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retire {
    pub benchmark: Label,
    pub name: Label,
}

/// Keeps a task off the board and out of the cells, while its tests and their image stay as
/// they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quarantine {
    pub benchmark: Label,
    pub name: Label,
    /// It ends a quarantine instead.
    pub lifted: bool,
    pub reason: Option<Label>,
}

/// What decides whether two runs faced the same task. It holds digests, not links, so a bundle
/// can carry it without the task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Statement {
    /// Sorted by path.
    pub files: Vec<FileDigest>,
    pub limits: Limits,
    /// The other settings of task.toml that affect the agent, sorted by name.
    pub settings: Vec<Variable>,
}

node!(Statement, "statement");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileDigest {
    pub path: RelativePath,
    /// BLAKE3 of the content, with CRLF read as LF unless it holds a NUL; or of a symlink's target.
    pub digest: Id,
    pub symlink: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

/// A task's tests, with every setting that can change their result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tests {
    /// The content of `tests/`, with what the tests downloaded in the self-check.
    pub files: Held,
    pub scorer: Scorer,
    /// Where those files go in the sandbox, in order.
    pub placements: Vec<Placement>,
    /// The only files or folders that pass from the agent to the tests, from the sandbox's root.
    pub artifacts: Vec<RelativePath>,
    pub limits: Limits,
    pub env: Vec<Variable>,
    pub user: Option<String>,
    pub workdir: Option<String>,
    /// Set if the pixel gate comes before the tests. Its rules are in `files`.
    pub gate: Option<Rerun>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub network: Network,
    /// Set if the tests look at the agent's own container, and not at `artifacts`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container: Option<Container>,
}

/// How the agent's container is made again from its layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    pub processes: Processes,
    pub services: Option<Link<Services>>,
}

impl Tests {
    /// Whether a grading needs a sandbox.
    pub fn runs_code(&self) -> bool {
        self.scorer.runs_tests() || self.gate.is_some()
    }
}

/// The agent's own settings, under which the gate draws its picture again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rerun {
    pub limits: Limits,
    pub env: Vec<Variable>,
    pub user: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placement {
    /// A file or folder within `tests/`; `None` is all of it.
    pub from: Option<RelativePath>,
    /// Its whole new path, from the sandbox's root.
    pub to: RelativePath,
    /// Whether the files are made executable, whatever their own mode.
    pub executable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scorer {
    /// The fail-to-pass and pass-to-pass lists of `config.json`, over the raw reports.
    TestLists,
    /// The reward that the tests wrote.
    RewardFile,
    /// F1 of the edges in the patch against `answer_key.json`.
    Edges,
    /// The pixel gate alone: 1 if it passes.
    Gate,
}

impl Scorer {
    /// Whether `/tests/test.sh` must run first.
    pub fn runs_tests(self) -> bool {
        matches!(self, Self::TestLists | Self::RewardFile)
    }
}

display_as_stored!(SelfCheck, Scorer);
