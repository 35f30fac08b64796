//! What a site shows that is not in the log. A written site keeps it, for the next writing.

use benchproof_archive::Log;
use benchproof_signer::SignedCheckpoint;
use benchproof_verifier::ReadFiles;
use benchproof_verifier::copy::read_checkpoint;
use serde::{Deserialize, Serialize};

pub(crate) const SETTINGS: &str = ".benchproof-site.json";
const MOST_BYTES: u64 = 1 << 20;

/// What the pages' commands name. Where one is not known, they have a placeholder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Addresses {
    /// Where the log's public copy can be read. A hub is one too.
    pub copy: Option<String>,
    pub hub: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub(crate) addresses: Addresses,
    /// The latest checkpoint that a witness is known to have cosigned.
    cosigned: Option<String>,
    #[serde(skip)]
    pub(crate) lies_at: LiesAt,
}

/// What else is at the pages' own address, which only the browser knows for sure.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub(crate) enum LiesAt {
    #[default]
    Unknown,
    Copy,
    Hub,
}

impl Settings {
    /// `None` unless it is of this log's history.
    pub(crate) fn cosigned(&self, log: &Log) -> Option<SignedCheckpoint> {
        SignedCheckpoint::parse(self.cosigned.as_ref()?.as_bytes()).ok().filter(|it| is_of(log, it))
    }

    /// Keeps the checkpoint if a witness has cosigned it, and no later one is known.
    pub(crate) fn offer(&mut self, log: &Log, checkpoint: &SignedCheckpoint) {
        let is_cosigned = checkpoint.note().signers().any(|name| name != log.origin());
        let size = checkpoint.unverified().size;
        let is_latest = || self.cosigned(log).is_none_or(|it| it.unverified().size <= size);
        if is_cosigned && is_of(log, checkpoint) && is_latest() {
            self.cosigned = Some(checkpoint.to_string());
        }
    }

    /// Fills in what an earlier site in that place knew, and what a public copy there has.
    pub(crate) fn completed_from(&self, log: &Log, place: &impl ReadFiles) -> Self {
        let bytes = place.read(SETTINGS, MOST_BYTES).ok().flatten().unwrap_or_default();
        let earlier: Self = serde_json::from_slice(&bytes).unwrap_or_default();
        let published = read_checkpoint(place).ok().filter(|it| is_of(log, it));
        let mut settings = self.clone();
        for checkpoint in earlier.cosigned(log).iter().chain(&published) {
            settings.offer(log, checkpoint);
        }
        let Addresses { copy, hub } = settings.addresses;
        let (copy, hub) = (copy.or(earlier.addresses.copy), hub.or(earlier.addresses.hub));
        let lies_at = if published.is_some() { LiesAt::Copy } else { LiesAt::Unknown };
        Self { addresses: Addresses { copy, hub }, lies_at, ..settings }
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }
}

fn is_of(log: &Log, checkpoint: &SignedCheckpoint) -> bool {
    checkpoint.verify(log.verifier_key()).is_ok_and(|it| log.history().check(it).is_ok())
}
