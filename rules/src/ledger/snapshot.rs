//! The ledger as bytes, so that the next command or audit replays only the newest entries.

use std::sync::OnceLock;

use benchproof_objects::Id;
use benchproof_signer::Leaves;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::Ledger;

/// Raise the number with any change to the ledger's fields: the encoding does not describe itself,
/// so an older snapshot could be misread.
const HEADER: &[u8] =
    concat!("ledger 7 of benchproof ", env!("CARGO_PKG_VERSION"), "\n").as_bytes();

impl Ledger {
    /// `None` unless it is sound, and of a log that `leaves` begin with.
    pub fn from_snapshot(bytes: &[u8], leaves: &Leaves) -> Option<Self> {
        let (content, checksum) = bytes.split_last_chunk()?;
        if Id::of(content).as_bytes() != checksum {
            return None;
        }
        let content = content.strip_prefix(HEADER)?;
        // The grades stand apart, so that two cores share the work.
        let ((root, grades), rest): (([u8; 32], &[u8]), _) =
            postcard::take_from_bytes(content).ok()?;
        let (ledger, grades) =
            rayon::join(|| postcard::from_bytes(rest), || postcard::from_bytes(grades));
        let mut ledger = Ledger { grades: grades.ok()?, ..ledger.ok()? };
        if leaves.tree().root_at(ledger.size()).ok()? != root {
            return None;
        }
        let Ledger { entries, positions, submissions, .. } = &mut ledger;
        let index = || *positions = entries.iter().map(|entry| entry.id).zip(0..).collect();
        rayon::join(index, || submissions.restore());
        Some(ledger)
    }

    /// Only the same release can read it back.
    pub fn to_snapshot(&self, leaves: &Leaves) -> Option<Vec<u8>> {
        let root = leaves.tree().root_at(self.size()).ok()?;
        let grades = postcard::to_allocvec(&self.grades).ok()?;
        let mut bytes = postcard::to_extend(&(root, grades.len()), HEADER.to_vec()).ok()?;
        bytes.extend(grades);
        bytes = postcard::to_extend(self, bytes).ok()?;
        bytes.extend(Id::of(&bytes).as_bytes());
        Some(bytes)
    }
}

/// A long list that stays as a snapshot's bytes until a command reads it.
#[derive(Clone, Debug)]
pub(crate) struct Lazy<T>(Option<Vec<u8>>, OnceLock<Vec<T>>);

impl<T: DeserializeOwned> Lazy<T> {
    pub(crate) fn new(items: Vec<T>) -> Self {
        Self(None, items.into())
    }

    #[expect(clippy::expect_used, reason = "this release wrote the bytes, and their checksum held")]
    pub(crate) fn get(&self) -> &[T] {
        let bytes = self.0.as_deref().unwrap_or_default();
        self.1.get_or_init(|| postcard::from_bytes(bytes).expect("a sound snapshot"))
    }
}

impl<'de, T> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self(Some(<&[u8]>::deserialize(from)?.to_vec()), OnceLock::new()))
    }
}

impl<T: DeserializeOwned + PartialEq> PartialEq for Lazy<T> {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl<T: DeserializeOwned + Serialize> Serialize for Lazy<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let bytes = self.0.clone().map_or_else(|| postcard::to_allocvec(self.get()), Ok);
        to.serialize_bytes(&bytes.map_err(ser::Error::custom)?)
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
