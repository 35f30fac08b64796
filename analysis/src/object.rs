//! One object, with what the log says about it.

use benchproof_archive::Archive;
use benchproof_objects::{Id, outline};
use benchproof_rules::records::{Body, FlagCode, Outcome, SubmissionId};
use benchproof_signer::PublicKey;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::explain::{Explanation, explain, flags_on};
use crate::layers::{ShownLayer, layers_of};
use crate::words::timestamp;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Object<'a> {
    Blob(Blob<'a>),
    Node(Box<Node>),
}

#[derive(Serialize)]
#[serde(tag = "kind", rename = "blob")]
pub struct Blob<'a> {
    id: Id,
    pub size: usize,
    /// `None` unless it is UTF-8.
    pub text: Option<&'a str>,
}

/// It is written as its own fields, with the rest laid over them.
pub struct Node {
    pub id: Id,
    pub kind: String,
    pub fields: Map<String, Value>,
    pub entry: Option<Place>,
    /// For a logged grade. The explanation fails if its reports are withheld, or not here.
    pub grade: Option<(Outcome, benchproof_objects::Result<Explanation>)>,
    /// For a logged submission.
    pub flags: Option<Vec<SeenFlag>>,
    /// Empty if it has none, or they are not here.
    pub layers: Vec<ShownLayer>,
}

/// A record's place in the log.
#[derive(Serialize)]
pub struct Place {
    pub index: u64,
    pub time: String,
    pub void: bool,
    #[serde(skip)]
    pub signer: PublicKey,
}

#[derive(Serialize)]
pub struct SeenFlag {
    pub code: FlagCode,
    pub seen: String,
}

impl<'a> Object<'a> {
    pub fn describe(archive: &Archive, id: Id, bytes: &'a [u8]) -> Result<Self> {
        let Ok(kind) = outline(bytes).map(|node| node.kind.to_string()) else {
            let text = str::from_utf8(bytes).ok();
            return Ok(Self::Blob(Blob { id, size: bytes.len(), text }));
        };
        let fields =
            serde_json::from_slice(bytes).map_err(|source| Error::NotAnObject { id, source })?;
        let mut node =
            Node { id, kind, fields, entry: None, grade: None, flags: None, layers: Vec::new() };
        let ledger = archive.ledger();
        if let Some(index) = ledger.position(id)
            && let Some(entry) = ledger.entry(index)
        {
            let (time, void) = (timestamp(entry.time), ledger.is_void(index));
            node.entry = Some(Place { index, time, void, signer: entry.signer });
            match archive.entry(index)?.record.body {
                Body::Grade(grade) => {
                    let explanation = explain(archive, &grade);
                    node.grade = Some((grade.outcome, explanation));
                }
                Body::Submission(_) => {
                    let flags = flags_on(archive, SubmissionId::new(id), |_| true)?.into_iter();
                    let seen = flags.map(|(code, seen)| SeenFlag {
                        code,
                        seen: seen.unwrap_or_else(|| "(withheld)".to_owned()),
                    });
                    node.flags = Some(seen.collect());
                    let layers =
                        ledger.submission_at(index).and_then(|it| layers_of(archive, it).ok());
                    node.layers = layers.unwrap_or_default();
                }
                _ => {}
            }
        }
        Ok(Self::Node(node.into()))
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Overlaid<'a> {
            #[serde(flatten)]
            fields: &'a Map<String, Value>,
            id: Id,
            #[serde(flatten)]
            entry: &'a Option<Place>,
            #[serde(flatten)]
            explanation: Option<&'a Explanation>,
            #[serde(skip_serializing_if = "Option::is_none")]
            flags: &'a Option<Vec<SeenFlag>>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            layers: &'a [ShownLayer],
        }
        let Self { id, fields, entry, grade, flags, layers, .. } = self;
        let explanation = grade.as_ref().and_then(|(_, explanation)| explanation.as_ref().ok());
        // A `Value` keeps only the last of two fields with one name.
        let merged =
            serde_json::to_value(Overlaid { fields, id: *id, entry, explanation, flags, layers });
        merged.map_err(S::Error::custom)?.serialize(serializer)
    }
}
