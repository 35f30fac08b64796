mod chain;

use benchproof_objects::{AnyLink, Id, Source, closure, decode};
use benchproof_rules::SubmittedRun;
use benchproof_rules::records::{Body, Leaderboard};

use self::chain::{Chains, Step};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::lookup;

/// Show the chain that an object is part of, from the board down to the patch and the image
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A board, submission, grade or task, or anything that one of them links to
    id: String,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let (id, bytes) = lookup::object(&archive, &args.id)?;
    let entry = lookup::position(&archive, id).map(|index| archive.entry(index)).transpose()?;
    let past_board = match entry.as_ref().map(|entry| &entry.record.body) {
        Some(Body::Board(board)) => Some(archive.store().node(board.leaderboard)?),
        _ => decode::<Leaderboard>(&bytes).ok(),
    };

    let step = if let Some(board) = past_board {
        let ledger = archive.ledger_at(board.log_size)?;
        Chains { archive: &archive, ledger: &ledger }.board(
            &board,
            ledger.submitted_runs().collect(),
            true,
        )?
    } else {
        let (ledger, id) = (archive.ledger(), entry.as_ref().map_or(id, |entry| entry.id));
        let chains = Chains { archive: &archive, ledger };
        let mut runs = Vec::new();
        for run in ledger.submitted_runs() {
            if involves(&chains, &run, id, entry.is_some())? {
                runs.push(run);
            }
        }
        match (runs.is_empty(), ledger.position(id)) {
            (false, _) => chains.board(&archive.leaderboard(&ledger.policy()), runs, false)?,
            (true, Some(index)) => chains.lone_entry(index)?,
            (true, None) => return Err(Failure::input(format!("no current trial links to {id}"))),
        }
    };
    context.ui.result::<&Step>(&step, || &step)
}

fn involves(chains: &Chains<'_>, run: &SubmittedRun<'_>, id: Id, is_record: bool) -> Result<bool> {
    let mut records = chains.records_of(run).into_iter();
    if is_record {
        return Ok(records.any(|record| record == id));
    }
    let linked = closure(chains.archive.store(), records.map(AnyLink::Node))?;
    Ok(linked.withheld.contains(&id) || linked.ids().any(|linked| linked == id))
}
