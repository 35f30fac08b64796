//! The whole of publishing: signing the board, asking the witnesses, and writing the copy.

use benchproof_objects::{Id, Objects};
use benchproof_rules::records::Role;
use benchproof_signer::{SecretKey, Trust};

use super::publication::{Publication, check_extends};
use super::{PublishError, Published, WriteFiles};
use crate::witness::{self, NotCosigned};
use crate::{Archive, ArchiveError, Log};

#[derive(Debug, thiserror::Error)]
pub enum PublisherError {
    #[error("there is no key to sign the board with")]
    NoKey,
    /// `conflict` says that some witness has seen a checkpoint which this log does not extend.
    #[error("the checkpoint is not published")]
    NoQuorum { conflict: bool, source: benchproof_signer::Error },
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Write(#[from] PublishError),
}

pub enum PublishEvent<'a> {
    /// This log, whose key is here, is about to be shown to others.
    Signed(&'a Log),
    NotCosigned(&'a NotCosigned),
}

pub struct Publisher<'a> {
    pub target: &'a dyn WriteFiles,
    /// Signs the board. A clone needs none.
    pub key: Option<&'a SecretKey>,
    /// Nothing is written until a quorum of these has cosigned.
    pub witnesses: &'a Trust,
    /// Writes every file again, which mends a damaged copy.
    pub rewrite: bool,
}

impl Publisher<'_> {
    /// Returns the board's id, and what changed at the target.
    pub fn run(
        &self,
        archive: &mut Archive,
        now: u64,
        tell: impl Fn(PublishEvent<'_>),
    ) -> Result<(Id, Published), PublisherError> {
        // Before signing: a store that was restored from a backup would otherwise fork its log.
        archive.refresh()?;
        check_extends(archive.log(), self.target)?;
        let board = self.board(archive, now)?;
        if archive.log().has_key() {
            tell(PublishEvent::Signed(archive.log()));
        }

        let mut log = archive.log().clone();
        let refusals = witness::collect(&mut log, self.witnesses);
        refusals.iter().map(PublishEvent::NotCosigned).for_each(tell);
        let conflict = refusals.iter().any(NotCosigned::is_conflict);
        let quorum = self.witnesses.check_quorum(log.checkpoint());
        quorum.map_err(|source| PublisherError::NoQuorum { conflict, source })?;

        let mut publication = Publication::new(&log, archive.store(), archive.ledger().removed());
        publication.rewrite = self.rewrite;
        let done = publication.write_to(self.target)?;
        Ok((board, done.with_images(archive.store(), self.target, self.rewrite)?))
    }

    /// The board is signed where the log's key is, or through a hub by one of its operators.
    fn board(&self, archive: &mut Archive, now: u64) -> Result<Id, PublisherError> {
        let operates = |key: &SecretKey| archive.ledger().holds(key.public(), Role::Operator);
        if archive.log().has_key() || (archive.is_replica() && self.key.is_some_and(operates)) {
            return Ok(archive.sign_board(self.key.ok_or(PublisherError::NoKey)?, now)?.id());
        }
        let board = archive.leaderboard(&archive.ledger().policy());
        Ok(Objects::new().put_node(&board).map_err(ArchiveError::Store)?.id())
    }
}
