use benchproof_archive::Archive;
use benchproof_objects::{Id, Objects, Result};
use benchproof_rules::records::{Leaderboard, Policy, Tier};
use benchproof_rules::{Label, Ledger, RowTally, Status, Tally};

/// A board with its id. Deriving one stores nothing.
pub struct Board {
    pub id: Id,
    pub node: Leaderboard,
}

impl Board {
    /// `tally` is of the archive's log, at any size. If a reader has narrowed it, the id is still
    /// that of the whole board.
    pub fn derive(archive: &Archive, tally: &Tally<'_>) -> Result<Self> {
        let board = Self::new(leaderboard(archive, tally))?;
        let whole = tally.selection.as_ref().map(|_| tally.ledger.tally(&tally.policy));
        let whole = whole.map(|whole| Self::derive(archive, &whole)).transpose()?;
        Ok(Self { id: whole.map_or(board.id, |whole| whole.id), ..board })
    }

    pub(crate) fn new(node: Leaderboard) -> Result<Self> {
        Ok(Self { id: Objects::new().put_node(&node)?.id(), node })
    }
}

/// The board's node, without the work of finding its id.
pub fn leaderboard(archive: &Archive, tally: &Tally<'_>) -> Leaderboard {
    tally.leaderboard(&|size| archive.log().root_at(size))
}

/// The policy's window, and how many of a benchmark's reported trials newer ones push out of it.
pub fn outside_window(ledger: &Ledger, benchmark: &Label) -> Option<(u32, usize)> {
    let policy = Policy { tier: Tier::Reported, ..ledger.policy() };
    let tally =
        ledger.tally_of(&policy, ledger.runs(&policy).filter(|it| it.benchmark == benchmark));
    let runs = tally.rows.iter().flat_map(RowTally::runs);
    Some((policy.window?, runs.filter(|run| run.status == Status::Superseded).count()))
}
