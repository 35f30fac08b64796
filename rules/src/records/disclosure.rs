//! Changes to what a public copy holds.

use benchproof_objects::{Id, Link, Opening};
use serde::{Deserialize, Serialize};

use crate::Label;

/// Opens commitments. The links are plain, so their content joins the log's closure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reveal {
    pub openings: Vec<Link<Opening>>,
}

/// Drops one blob, such as a leaked secret, from every copy. The board does not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Remove {
    pub blob: Id,
    pub reason: Label,
}
