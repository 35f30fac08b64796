use std::fmt;

use benchproof_objects::{Id, Link, NodeError, Outline};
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
pub trait RecordBody: Versioned + Serialize + DeserializeOwned {
    const KIND: &'static str;
}

/// An id type of its own, so that a claim's id cannot be passed as a submission's. It is stored
/// as a plain id, not a link, so a record's closure does not hold the records that it names.
macro_rules! record_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(Id);

        impl $name {
            /// Whether the record is of this kind is checked where it is looked up.
            pub const fn new(id: Id) -> Self {
                Self(id)
            }

            pub const fn id(self) -> Id {
                self.0
            }

            /// The first twelve digits, for people to read.
            pub fn short(self) -> String {
                self.0.short()
            }
        }

        impl From<$name> for Id {
            fn from(record: $name) -> Self {
                record.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

record_id! {
    /// The id of what a review is about: a submission, a grade or an import.
    ReviewedId
}

macro_rules! record_kinds {
    ($($body:ident($id:ident) = $kind:literal,)+) => {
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

        $(record_id! {
            #[doc = concat!("The id of a record of the kind `", $kind, "`.")]
            $id
        }

        impl $id {
            /// For reading the record, which checks its kind.
            pub const fn link(self) -> Link<Record<$body>> {
                Link::new(self.0)
            }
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
    Charter(CharterId) = "charter",
    Grant(GrantId) = "grant",
    Revoke(RevokeId) = "revoke",
    Rules(RulesId) = "rules",
    Enrolment(EnrolmentId) = "enrolment",
    Benchmark(BenchmarkId) = "benchmark",
    Task(TaskId) = "task",
    Retire(RetireId) = "retire",
    Quarantine(QuarantineId) = "quarantine",
    Policy(PolicyId) = "policy",
    Prices(PricesId) = "prices",
    Import(ImportId) = "import",
    Incentives(IncentivesId) = "incentives",
    Profile(ProfileId) = "profile",
    Claim(ClaimId) = "claim",
    Start(StartId) = "start",
    Release(ReleaseId) = "release",
    Submission(SubmissionId) = "submission",
    Grade(GradeId) = "grade",
    Flag(FlagId) = "flag",
    Review(ReviewId) = "review",
    Reveal(RevealId) = "reveal",
    Remove(RemoveId) = "remove",
    Board(BoardId) = "board",
}

display_as_stored!(Kind);
