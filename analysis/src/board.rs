use benchproof_archive::Archive;
use benchproof_objects::{Id, Objects, Result};
use benchproof_rules::Tally;
use benchproof_rules::records::Leaderboard;

/// A board with its id. Deriving one stores nothing.
pub struct Board {
    pub id: Id,
    pub node: Leaderboard,
}

impl Board {
    /// `tally` is of the archive's log, at any size.
    pub fn derive(archive: &Archive, tally: &Tally<'_>) -> Result<Self> {
        Self::new(leaderboard(archive, tally))
    }

    pub(crate) fn new(node: Leaderboard) -> Result<Self> {
        Ok(Self { id: Objects::new().put_node(&node)?.id(), node })
    }
}

/// The board's node, without the work of finding its id.
pub fn leaderboard(archive: &Archive, tally: &Tally<'_>) -> Leaderboard {
    tally.leaderboard(&|size| archive.log().root_at(size))
}
