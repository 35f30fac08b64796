//! The chain that an object is part of, from the board down to the patch and the image.

use std::fmt;

use benchproof_archive::{Archive, lookup};
use benchproof_formats::count;
use benchproof_objects::{AnyLink, Held, Id, Link, Source, Tree, TreeItem, closure, decode};
use benchproof_rules::records::{Body, Derivation, Image, Leaderboard, Row};
use benchproof_rules::{Ledger, LoggedGrade, SubmittedRun};

use crate::board::Board;
use crate::chain::{chain_of, volunteers_part};
use crate::error::{Error, Result};
use crate::summary::summary;

/// Of one tree, so that a huge artifact does not bury the chain.
const FILES_SHOWN: usize = 8;

#[derive(serde::Serialize)]
pub struct ChainLink {
    pub kind: String,
    pub id: Option<Id>,
    pub says: String,
    /// For a record: its place in the log, and its signer's fingerprint.
    pub index: Option<u64>,
    pub signer: Option<String>,
    pub below: Vec<ChainLink>,
}

/// A board is shown whole. Any other object is shown within each current run that rests on it.
pub fn why(archive: &Archive, id: Id, bytes: &[u8]) -> Result<ChainLink> {
    let entry = lookup::position(archive, id).map(|index| archive.entry(index)).transpose()?;
    let past_board = match entry.as_ref().map(|entry| &entry.record.body) {
        Some(Body::Board(board)) => Some(archive.store().node(board.leaderboard)?),
        _ => decode::<Leaderboard>(bytes).ok(),
    };
    if let Some(board) = past_board {
        let ledger = &archive.ledger_at(board.log_size)?;
        return Chains { archive, ledger }.board(board, ledger.submitted_runs().collect(), true);
    }

    let (ledger, id) = (archive.ledger(), entry.as_ref().map_or(id, |entry| entry.id));
    let (chains, mut runs) = (Chains { archive, ledger }, Vec::new());
    for run in ledger.submitted_runs() {
        if chains.involves(&run, id, entry.is_some())? {
            runs.push(run);
        }
    }
    match (runs.is_empty(), ledger.position(id)) {
        (false, _) => chains.board(archive.leaderboard(&ledger.policy()), runs, false),
        (true, Some(index)) => chains.lone_entry(index),
        (true, None) => Err(Error::Unlinked { id }),
    }
}

impl ChainLink {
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
}

struct Chains<'a> {
    archive: &'a Archive,
    ledger: &'a Ledger,
}

impl Chains<'_> {
    fn involves(&self, run: &SubmittedRun<'_>, id: Id, is_record: bool) -> Result<bool> {
        let chain = chain_of(self.ledger, run).into_iter();
        let mut records = chain.filter_map(|index| Some(self.ledger.entry(index)?.id));
        if is_record {
            return Ok(records.any(|record| record == id));
        }
        let linked = closure(self.archive.store(), records.map(AnyLink::Node))?;
        Ok(linked.withheld.contains(&id) || linked.ids().any(|linked| linked == id))
    }

    fn board(
        &self,
        board: Leaderboard,
        mut runs: Vec<SubmittedRun<'_>>,
        every_row: bool,
    ) -> Result<ChainLink> {
        let Board { id, node: board } = &Board::new(board)?;
        let says = format!("policy {}, log size {}", board.policy.name, board.log_size);
        let mut top = ChainLink::new("board", Some(*id), says);
        for row in &board.rows {
            let in_row = |run: &mut SubmittedRun<'_>| {
                run.benchmark.name == row.benchmark && run.submission.contestant == row.contestant
            };
            let mut step = ChainLink::new("row", None, describe(row));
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

    fn lone_entry(&self, index: u64) -> Result<ChainLink> {
        let mut step = self.entry(index)?.0;
        step.says += "; no run on the current board rests on it directly";
        Ok(step)
    }

    fn entry(&self, index: u64) -> Result<(ChainLink, Body)> {
        let entry = self.archive.entry(index)?;
        let body = entry.record.body;
        let step = ChainLink::new(body.kind(), Some(entry.id), summary(&body));
        Ok((
            ChainLink {
                index: Some(index),
                signer: Some(entry.record.signer.fingerprint()),
                ..step
            },
            body,
        ))
    }

    fn run(&self, submitted: &SubmittedRun<'_>, board: &Leaderboard) -> Result<ChainLink> {
        let (mut step, body) = self.entry(submitted.submission.index)?;
        let standing = self.ledger.standing(submitted, &board.policy);
        step.says += &format!(": {}", standing.name());
        let cause = volunteers_part(self.ledger, submitted.submission, &standing);
        step.says.extend(cause.map(|cause| format!(", since {cause}")));
        let mut task = self.entry(submitted.task.index)?.0;
        task.below.push(ChainLink::new(
            "statement",
            Some(submitted.task.task.statement.id()),
            "what the agent faced",
        ));
        step.below.push(task);
        if let Body::Submission(run) = body {
            let version = submitted.submission.agent_version.as_deref().unwrap_or("-");
            let agent = format!("{}, version {version}", submitted.submission.contestant.agent);
            step.below.push(ChainLink::new("agent", Some(run.agent.id()), agent));
            step.below.extend(run.image.map(|image| self.image(image)).transpose()?);
            step.below.push(self.tree("artifacts", run.artifacts)?);
            step.below.push(self.tree("evidence", run.evidence)?);
        }
        for (grade, derivation) in
            self.ledger.grades_on(submitted).zip(submitted.derivation().into_iter().cycle())
        {
            step.below.push(self.grade(grade, &derivation, submitted)?);
        }
        for index in chain_of(self.ledger, submitted) {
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
    ) -> Result<ChainLink> {
        let (mut step, Body::Grade(grade)) = self.entry(logged.index)? else {
            return self.lone_entry(logged.index);
        };
        let says = format!("the artifacts above, scorer version {}", derivation.scorer_version);
        let mut inputs = ChainLink::new("derivation", Some(grade.derivation.id()), says);
        let hidden =
            if self.ledger.is_hidden(run.task.tests_files) { "withheld" } else { "public" };
        inputs.below = vec![
            ChainLink::new("tests", Some(derivation.tests.id()), hidden),
            self.image(derivation.image)?,
        ];
        step.says.extend(grade.sandbox.map(|sandbox| format!(", in {}", sandbox.engine)));
        step.below = vec![inputs, self.tree("output", grade.output)?];
        Ok(step)
    }

    fn image(&self, link: Link<Image>) -> Result<ChainLink> {
        let says = self.archive.store().node(link)?.pinned().map_or_else(
            || "the host's programs, not pinned".to_owned(),
            |image| format!("{} ({}, config {})", image.name, image.platform, image.config),
        );
        Ok(ChainLink::new("image", Some(link.id()), says))
    }

    fn tree(&self, what: &str, held: Held) -> Result<ChainLink> {
        if self.ledger.is_hidden(held) {
            return Ok(ChainLink::new(what, Some(held.id()), "withheld"));
        }
        let mut files = Vec::new();
        self.list(held.tree(self.archive.store())?, "", &mut files, &mut 1000)?;
        let says = if files.len() > FILES_SHOWN {
            "the first files".to_owned()
        } else {
            count(files.len(), "file")
        };
        files.truncate(FILES_SHOWN);
        Ok(ChainLink { below: files, ..ChainLink::new(what, Some(held.id()), says) })
    }

    /// `folders` bounds the walk, since a few nodes can describe a vast tree.
    fn list(
        &self,
        tree: Link<Tree>,
        prefix: &str,
        files: &mut Vec<ChainLink>,
        folders: &mut u32,
    ) -> Result<()> {
        for entry in self.archive.store().node(tree)?.entries() {
            let path = format!("{prefix}{}", entry.name.as_str());
            match entry.item {
                _ if files.len() > FILES_SHOWN || *folders == 0 => break,
                TreeItem::File(blob) | TreeItem::Executable(blob) => {
                    let kind = if benchproof_formats::is_patch(&path) { "patch" } else { "file" };
                    files.push(ChainLink::new(kind, Some(blob.id()), path));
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
    let names: Vec<&str> = row.contestant.names().collect();
    let iq = row.iq.as_ref().map_or_else(|| "-".to_owned(), |iq| iq.rounded(1));
    format!("{}: {}: IQ {iq} from {}", row.benchmark, names.join(" "), count(row.samples, "sample"))
}
