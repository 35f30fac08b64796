//! The tree that `why` prints.

use std::fmt;

use benchproof_analysis as analysis;
use benchproof_archive::Archive;
use benchproof_objects::{Held, Id, Link, Objects, Source, Tree, TreeItem};
use benchproof_rules::records::{Body, Derivation, Image, Leaderboard, Row};
use benchproof_rules::{Ledger, LoggedGrade, SubmittedRun};

use crate::failure::Result;
use crate::table::or_dash;
use crate::ui::count;

/// Of one tree, so that a huge artifact does not bury the chain.
const FILES_SHOWN: usize = 8;

#[derive(serde::Serialize)]
pub(super) struct Step {
    kind: String,
    id: Option<Id>,
    says: String,
    /// For a record: its place in the log, and its signer's fingerprint.
    index: Option<u64>,
    signer: Option<String>,
    below: Vec<Step>,
}

impl Step {
    fn new(kind: impl fmt::Display, id: Option<Id>, says: impl fmt::Display) -> Self {
        Self {
            kind: kind.to_string(),
            id,
            says: says.to_string(),
            index: None,
            signer: None,
            below: Vec::new(),
        }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        let id = self.id.map(|id| format!(" {}", id.short())).unwrap_or_default();
        let signed = self.index.zip(self.signer.as_ref());
        let signed =
            signed.map(|(index, signer)| format!("  [entry {index}, signed by {signer:.15}]"));
        writeln!(f, "{}{id}  {}{}", self.kind, self.says, signed.unwrap_or_default())?;
        for (position, step) in (1..).zip(&self.below) {
            let (branch, stem) = if position == self.below.len() {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            write!(f, "{indent}{branch}")?;
            step.write(f, &format!("{indent}{stem}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, "")
    }
}

pub(super) struct Chains<'a> {
    pub(super) archive: &'a Archive,
    pub(super) ledger: &'a Ledger,
}

impl Chains<'_> {
    /// The records that a trial's standing rests on.
    pub(super) fn records_of(&self, run: &SubmittedRun<'_>) -> Vec<Id> {
        let chain = analysis::chain_of(self.ledger, run).into_iter();
        chain.filter_map(|index| Some(self.ledger.entry(index)?.id)).collect()
    }

    pub(super) fn board(
        &self,
        board: &Leaderboard,
        mut runs: Vec<SubmittedRun<'_>>,
        every_row: bool,
    ) -> Result<Step> {
        let id = Objects::new().put_node(board)?.id();
        let says = format!("policy {}, log size {}", board.policy.name, board.log_size);
        let mut top = Step::new("board", Some(id), says);
        for row in &board.rows {
            let in_row = |run: &mut SubmittedRun<'_>| {
                run.benchmark.name == row.benchmark && run.submission.contestant == row.contestant
            };
            let mut step = Step::new("row", None, describe(row));
            step.below = runs
                .extract_if(.., in_row)
                .map(|run| self.run(&run, board))
                .collect::<Result<_>>()?;
            if every_row || !step.below.is_empty() {
                top.below.push(step);
            }
        }
        for run in runs.iter().filter(|_| !every_row) {
            top.below.push(self.run(run, board)?);
        }
        Ok(top)
    }

    pub(super) fn lone_entry(&self, index: u64) -> Result<Step> {
        let mut step = self.entry(index)?.0;
        step.says += "; no trial on the current board rests on it directly";
        Ok(step)
    }

    fn entry(&self, index: u64) -> Result<(Step, Body)> {
        let entry = self.archive.entry(index)?;
        let body = entry.record.body;
        let step = Step::new(body.kind(), Some(entry.id), analysis::summary(&body));
        Ok((
            Step { index: Some(index), signer: Some(entry.record.signer.fingerprint()), ..step },
            body,
        ))
    }

    fn run(&self, submitted: &SubmittedRun<'_>, board: &Leaderboard) -> Result<Step> {
        let (mut step, body) = self.entry(submitted.submission.index)?;
        step.says += &format!(": {}", self.ledger.standing(submitted, &board.policy).name());
        let mut task = self.entry(submitted.task.index)?.0;
        task.below.push(Step::new(
            "statement",
            Some(submitted.task.task.statement.id()),
            "what the agent faced",
        ));
        step.below.push(task);
        if let Body::Submission(run) = body {
            let version = or_dash(submitted.submission.agent_version.as_ref());
            let agent = format!("{}, version {version}", submitted.submission.contestant.agent);
            step.below.push(Step::new("agent", Some(run.agent.id()), agent));
            step.below.extend(run.image.map(|image| self.image(image)).transpose()?);
            step.below.push(self.tree("artifacts", run.artifacts)?);
            step.below.push(self.tree("evidence", run.evidence)?);
        }
        for (grade, derivation) in
            self.ledger.grades_on(submitted).zip(submitted.derivation().into_iter().cycle())
        {
            step.below.push(self.grade(grade, &derivation, submitted)?);
        }
        for index in analysis::chain_of(self.ledger, submitted) {
            let (other, body) = self.entry(index)?;
            if !matches!(body, Body::Task(_) | Body::Submission(_) | Body::Grade(_)) {
                step.below.push(other);
            }
        }
        Ok(step)
    }

    fn grade(
        &self,
        logged: &LoggedGrade,
        derivation: &Derivation,
        run: &SubmittedRun<'_>,
    ) -> Result<Step> {
        let (mut step, Body::Grade(grade)) = self.entry(logged.index)? else {
            return self.lone_entry(logged.index);
        };
        let says = format!("the artifacts above, scorer version {}", derivation.scorer_version);
        let mut inputs = Step::new("derivation", Some(grade.derivation.id()), says);
        let hidden =
            if self.ledger.is_hidden(run.task.tests_files) { "withheld" } else { "public" };
        inputs.below = vec![
            Step::new("tests", Some(derivation.tests.id()), hidden),
            self.image(derivation.image)?,
        ];
        step.says.extend(grade.sandbox.map(|sandbox| format!(", in {}", sandbox.engine)));
        step.below = vec![inputs, self.tree("output", grade.output)?];
        Ok(step)
    }

    fn image(&self, link: Link<Image>) -> Result<Step> {
        let says = self.archive.store().node(link)?.pinned().map_or_else(
            || "the host's programs, not pinned".to_owned(),
            |image| format!("{} ({}, config {})", image.name, image.platform, image.config),
        );
        Ok(Step::new("image", Some(link.id()), says))
    }

    fn tree(&self, what: &str, held: Held) -> Result<Step> {
        if self.ledger.is_hidden(held) {
            return Ok(Step::new(what, Some(held.id()), "withheld"));
        }
        let mut files = Vec::new();
        self.list(held.tree(self.archive.store())?, "", &mut files, &mut 1000)?;
        let says = if files.len() > FILES_SHOWN {
            "the first files".to_owned()
        } else {
            count(files.len(), "file")
        };
        files.truncate(FILES_SHOWN);
        Ok(Step { below: files, ..Step::new(what, Some(held.id()), says) })
    }

    /// `folders` bounds the walk, since a few nodes can describe a vast tree.
    fn list(
        &self,
        tree: Link<Tree>,
        prefix: &str,
        files: &mut Vec<Step>,
        folders: &mut u32,
    ) -> Result {
        for entry in self.archive.store().node(tree)?.entries() {
            let path = format!("{prefix}{}", entry.name.as_str());
            match entry.item {
                _ if files.len() > FILES_SHOWN || *folders == 0 => break,
                TreeItem::File(blob) | TreeItem::Executable(blob) => {
                    let kind = if path.ends_with(".patch") { "patch" } else { "file" };
                    files.push(Step::new(kind, Some(blob.id()), path));
                }
                TreeItem::Folder(below) => {
                    *folders -= 1;
                    self.list(below, &format!("{path}/"), files, folders)?;
                }
                TreeItem::Symlink(_) => {}
            }
        }
        Ok(())
    }
}

fn describe(row: &Row) -> String {
    let who = &row.contestant;
    let names = [Some(&who.agent), who.model.as_ref(), who.effort.as_ref()];
    let names: Vec<&str> = names.into_iter().flatten().map(|name| &**name).collect();
    let iq = or_dash(row.iq.as_ref().map(|iq| iq.rounded(1)));
    format!("{}: {}: IQ {iq} from {}", row.benchmark, names.join(" "), count(row.samples, "sample"))
}
