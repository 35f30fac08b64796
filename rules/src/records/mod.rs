//! Every node that the log holds: the signed records, and the nodes that they link to.
//!
//! Equal content has one id. So every field of version 1 is always written, with `null` for what
//! is unknown. A field that version 2 adds is written only where it differs from its default, and
//! a node has version 2 only if it says what version 1 cannot.
//!
//! The ledger's snapshot holds most of these types in a binary format, which rules out serde's
//! `flatten`, `untagged` and `skip_serializing_if`. It holds those that need them as JSON.

mod authority;
mod benchmark;
mod board;
mod claim;
mod disclosure;
mod grade;
mod image;
mod import;
mod incentives;
mod limits;
mod policy;
mod prices;
mod record;
mod review;
mod services;
mod submission;
mod task;
mod usage;
mod version_2;

pub use authority::*;
pub use benchmark::*;
pub use board::*;
pub use claim::*;
pub use disclosure::*;
pub use grade::*;
pub use image::*;
pub use import::*;
pub use incentives::*;
pub use limits::*;
pub use policy::*;
pub use prices::*;
pub use record::*;
pub use review::*;
pub use services::*;
pub use submission::*;
pub use task::*;
pub use usage::*;
pub use version_2::Versioned;

/// Makes a type an unsigned node of the given kind.
macro_rules! node {
    ($type:ty, $kind:literal) => {
        impl benchproof_objects::Node for $type {
            const KIND: &'static str = $kind;
        }
    };
}
use node;

/// Displays a fieldless enum as nodes spell it.
macro_rules! display_as_stored {
    ($($type:ty),+) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}
use display_as_stored;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
