//! The ledger as bytes, so that the next command or audit replays only the newest entries.

use benchproof_objects::Id;
use benchproof_signer::Leaves;

use crate::Ledger;

/// Raise the number with any change to the ledger's fields: the encoding does not describe itself,
/// so an older snapshot could be misread.
const HEADER: &[u8] =
    concat!("ledger 4 of benchproof ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

impl Ledger {
    /// `None` unless it is sound, and of a log that `leaves` begin with.
    pub fn from_snapshot(bytes: &[u8], leaves: &Leaves) -> Option<Self> {
        let (content, checksum) = bytes.split_last_chunk()?;
        if Id::of(content).as_bytes() != checksum {
            return None;
        }
        let content = content.strip_prefix(HEADER)?;
        let (root, mut ledger): ([u8; 32], Ledger) = postcard::from_bytes(content).ok()?;
        if leaves.tree().root_at(ledger.size()).ok()? != root {
            return None;
        }
        ledger.positions = ledger.entries.iter().map(|entry| entry.id).zip(0..).collect();
        ledger.submissions.restore();
        Some(ledger)
    }

    /// Only the same release can read it back.
    pub fn to_snapshot(&self, leaves: &Leaves) -> Option<Vec<u8>> {
        let root = leaves.tree().root_at(self.size()).ok()?;
        let mut bytes = postcard::to_extend(&(root, self), HEADER.to_vec()).ok()?;
        bytes.extend(Id::of(&bytes).as_bytes());
        Some(bytes)
    }
}

/// For a field whose type leaves out defaults, which the binary format cannot read back.
pub(crate) mod as_json {
    use serde::de::{DeserializeOwned, Error as _};
    use serde::ser::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(
        value: &impl Serialize,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(value).map_err(S::Error::custom)?)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(
        from: D,
    ) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}
