//! What the user says of an import.

use benchproof_rules::Label;
use benchproof_rules::records::Contestant;

use super::columns::Mapping;
use super::{label, letters};

/// The agent of a trial that names none.
pub const NO_AGENT: &str = "unknown";

#[derive(Clone, Debug)]
pub struct Options {
    pub benchmark: Label,
    /// These three fill in what a source leaves out.
    pub agent: Option<Label>,
    pub model: Option<Label>,
    pub effort: Option<Label>,
    pub columns: Vec<Mapping>,
    /// Without them, a trajectory stands in for the agent's other logs, which mostly repeat it.
    pub agent_logs: bool,
    /// No trial's files are kept, as they could give its tests away.
    pub withhold: bool,
}

impl Options {
    pub fn new(benchmark: &Label) -> Self {
        let (benchmark, columns) = (benchmark.clone(), Vec::new());
        let (agent, model, effort) = Default::default();
        Self { benchmark, agent, model, effort, columns, agent_logs: true, withhold: false }
    }

    /// Whether the benchmark's name is that of one of a source's boards.
    pub(super) fn picks(&self, board: &str) -> bool {
        letters(board) == letters(&self.benchmark)
    }

    /// From the agent, model and effort that a source gives.
    pub(super) fn contestant(&self, names: [Option<&str>; 3]) -> Result<Contestant, String> {
        let [agent, model, effort] = names.map(|name| name.map(label).transpose());
        self.filled(agent?, model?, effort?)
    }

    pub(super) fn filled(
        &self,
        agent: Option<Label>,
        model: Option<Label>,
        effort: Option<Label>,
    ) -> Result<Contestant, String> {
        let agent = agent.or_else(|| self.agent.clone()).or_else(|| NO_AGENT.parse().ok());
        Ok(Contestant {
            agent: agent.ok_or("it has no agent")?,
            model: model.or_else(|| self.model.clone()),
            effort: effort.or_else(|| self.effort.clone()),
        })
    }
}
