//! The ledger as bytes, so that the next command or audit replays only the newest entries.

use benchproof_objects::AnyPage;

use crate::Ledger;

impl Ledger {
    /// Raise the number with any change to the ledger's fields: the encoding does not describe
    /// itself, so an older snapshot could be misread.
    pub const SNAPSHOT_FORMAT: &str = concat!("ledger 9 of benchproof ", env!("CARGO_PKG_VERSION"));

    /// All that grows with the log.
    pub fn pages(&self) -> impl Iterator<Item = &dyn AnyPage> {
        (self.entries.pages().chain(self.positions.pages()))
            .chain(self.submissions.pages())
            .chain(self.grades.pages())
            .chain(self.claims.pages())
            .chain(self.disclosure.pages())
            .chain(self.cells.pages())
            .chain([self.reviews.page()])
            .chain(self.imports.iter().map(|import| &import.trials as _))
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
