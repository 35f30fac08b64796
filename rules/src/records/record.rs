use benchproof_objects::{Node, NodeError, Outline};
use benchproof_signer::PublicKey;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::*;

/// A node that someone signs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record<B> {
    pub signer: PublicKey,
    /// Random, so that saying the same thing twice makes two records.
    #[serde(with = "hex")]
    pub nonce: [u8; 16],
    /// The log that it is meant for. Only a submission with no claim may leave it open.
    pub origin: Option<String>,
    pub body: B,
}

/// What one kind of record says.
pub trait RecordBody: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

impl<B: RecordBody> Node for Record<B> {
    const KIND: &'static str = B::KIND;
}

macro_rules! record_kinds {
    ($($body:ident = $kind:literal,)+) => {
        /// The body of a record of any kind.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Body {
            $($body(Box<$body>),)+
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Kind {
            $(#[serde(rename = $kind)] $body,)+
        }

        $(impl RecordBody for $body {
            const KIND: &'static str = $kind;
        })+

        impl Body {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$body(_) => Kind::$body,)+
                }
            }
        }

        impl Record<Body> {
            /// An unknown kind or version is an error that asks for an upgrade.
            pub fn decode(node: &Outline<'_>) -> Result<Self, NodeError> {
                match node.kind {
                    $($kind => {
                        let Record { signer, nonce, origin, body } = node.decode()?;
                        Ok(Self { signer, nonce, origin, body: Body::$body(Box::new(body)) })
                    })+
                    _ => Err(node.unknown()),
                }
            }
        }
    };
}

record_kinds! {
    Charter = "charter",
    Grant = "grant",
    Revoke = "revoke",
    Rules = "rules",
    Benchmark = "benchmark",
    Task = "task",
    Retire = "retire",
    Quarantine = "quarantine",
    Policy = "policy",
    Prices = "prices",
    Import = "import",
    Incentives = "incentives",
    Profile = "profile",
    Claim = "claim",
    Start = "start",
    Release = "release",
    Submission = "submission",
    Grade = "grade",
    Flag = "flag",
    Review = "review",
    Reveal = "reveal",
    Remove = "remove",
    Board = "board",
}

display_as_stored!(Kind);
