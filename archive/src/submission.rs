//! Building a submission, for the runner and for a gateway that relays another tool's run.

use benchproof_formats::RunFiles;
use benchproof_objects::{Link, Result};
use benchproof_rules::Label;
use benchproof_rules::records::{
    Agent, Ending, Observed, Request, Requests, Statement, Submission, Tokens, Usage,
};

use crate::upload::Draft;

/// What is known of every run, whoever ran it.
pub struct FinishedRun<'a> {
    pub task: Label,
    pub statement: Link<Statement>,
    pub agent: Agent,
    pub ending: Ending,
    pub files: &'a RunFiles,
    /// The task's tests are hidden, so the files are only committed to in public.
    pub withhold: bool,
    pub tokens: Option<TokensUsed>,
}

pub struct TokensUsed {
    pub total: Tokens,
    pub complete: bool,
    /// Empty if they are not known.
    pub requests: Vec<Request>,
}

impl Draft {
    /// Stores the run's files and nodes. The record's other fields say that nothing was observed,
    /// so the caller fills in those that it knows.
    pub fn submission(&mut self, run: FinishedRun<'_>) -> Result<Submission> {
        Ok(Submission {
            task: run.task,
            statement: run.statement,
            claim: None,
            image: None,
            agent: self.objects.put_node(&run.agent)?,
            model: None,
            effort: None,
            observed: Observed::default(),
            limits: None,
            sandbox: None,
            drifted: false,
            redteam: false,
            ending: run.ending,
            artifacts: self.hold(&run.files.artifacts, run.withhold)?,
            evidence: self.hold(&run.files.evidence, run.withhold)?,
            redactions: run.files.redactions.clone(),
            usage: run.tokens.map(|tokens| self.usage(tokens)).transpose()?,
            started_at: None,
            duration_ms: None,
            steps: None,
        })
    }

    fn usage(&mut self, TokensUsed { total, complete, requests }: TokensUsed) -> Result<Usage> {
        let requests = (!requests.is_empty()).then_some(Requests { requests });
        let requests = requests.map(|node| self.objects.put_node(&node)).transpose()?;
        Ok(Usage { total, complete, requests })
    }
}
