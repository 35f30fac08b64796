//! Checks that a hub and its mirrors still hold what the hub gave receipts for.

use std::path::PathBuf;

use benchproof_objects::Id;
use benchproof_signer::SignedCheckpoint;
use benchproof_verifier::copy::read_checkpoint;

use super::wire::About;
use super::{Client, Outbox, Outgoing, Result, Sent};
use crate::mirror::Location;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum OutboxWarning {
    #[error("the mirror {mirror}")]
    UnusableMirror { mirror: Location, source: Cause },
    #[error("{}: {reason}; push or delete {}", id.short(), bundle.display())]
    Refused { id: Id, reason: String, bundle: PathBuf },
    #[error(
        "the hub's checkpoint lacks {}, for which it gave a receipt; \
         that receipt, beside {}, is the proof",
        id.short(),
        bundle.display()
    )]
    HubLacks { id: Id, bundle: PathBuf },
    #[error("the mirror {mirror} lacks {}", id.short())]
    MirrorLacks { mirror: Location, id: Id },
}

impl Outbox {
    /// Checks each receipt against the hub's newest checkpoint, its mirrors and `mirrors`. A record
    /// that every mirror holds leaves the outbox. A mirror may lag behind for entries that were
    /// logged after the time `overdue`.
    pub fn check_receipts(
        &self,
        hub: &Client,
        about: &About,
        mut mirrors: Vec<Location>,
        overdue: u64,
    ) -> Result<Vec<OutboxWarning>> {
        let kept = self.list()?;
        // A hub may name web addresses, and not this machine's folders or buckets.
        let named = about.mirrors.iter().filter_map(|mirror| mirror.parse().ok());
        mirrors.extend(named.filter(|mirror| matches!(mirror, Location::Http(_))));
        let (mut warnings, mut copies) = (Vec::new(), Vec::new());
        for mirror in mirrors.iter().filter(|_| !kept.is_empty()).cloned() {
            match checkpoint_of(hub, &mirror) {
                Ok(checkpoint) => copies.push((mirror, checkpoint)),
                Err(source) => warnings.push(OutboxWarning::UnusableMirror { mirror, source }),
            }
        }
        for Outgoing { id, bundle, sent } in kept {
            let receipt = match sent {
                Sent::Receipted(receipt) => receipt,
                Sent::NotYet => continue,
                Sent::Refused(reason) => {
                    warnings.push(OutboxWarning::Refused { id, reason, bundle });
                    continue;
                }
            };
            // A receipt from a push in this very moment may be newer than `about`.
            let is_under = |checkpoint: &SignedCheckpoint| hub.is_under(&receipt, checkpoint);
            if !is_under(&about.checkpoint)? && !is_under(&hub.about()?.checkpoint)? {
                warnings.push(OutboxWarning::HubLacks { id, bundle });
                continue;
            }
            let (mut holders, is_overdue) = (0, receipt.leaf.time <= overdue);
            for (mirror, checkpoint) in &copies {
                if is_under(checkpoint)? {
                    holders += 1;
                } else if checkpoint.unverified().size > receipt.index || is_overdue {
                    warnings.push(OutboxWarning::MirrorLacks { mirror: mirror.clone(), id });
                }
            }
            if holders > 0 && holders == mirrors.len() {
                self.forget(id)?;
            }
        }
        Ok(warnings)
    }
}

fn checkpoint_of(hub: &Client, mirror: &Location) -> Result<SignedCheckpoint, Cause> {
    let checkpoint = read_checkpoint(&mirror.open()?)?;
    checkpoint.verify(hub.trust())?;
    Ok(checkpoint)
}
