use std::collections::BTreeSet;

use serde_json::value::RawValue;

use super::json::{field, list, object};

/// Undirected edges between labels. Each has its lesser label first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Edges(BTreeSet<(String, String)>);

#[derive(Debug, thiserror::Error)]
pub enum EdgesError {
    #[error("it is past the limit of {} bytes", Edges::MAX_BYTES)]
    TooLarge,
    #[error("it is not UTF-8: {0}")]
    NotText(std::str::Utf8Error),
    #[error("it is not a JSON object: {0}")]
    Json(serde_json::Error),
    #[error("it has no list at `edges`")]
    NoEdges,
    #[error(r#"edge {number} is not of the form {{"a": "A", "b": "B"}}"#)]
    BadEdge { number: usize },
    #[error("it joins {label:?} to itself")]
    Loop { label: String },
}

impl Edges {
    pub const MAX_BYTES: usize = 4 << 20;

    /// Reads `{"edges": [{"a": "A", "b": "C"}]}`. Other fields play no part.
    pub fn parse(bytes: &[u8]) -> Result<Self, EdgesError> {
        if bytes.len() > Self::MAX_BYTES {
            return Err(EdgesError::TooLarge);
        }
        let json = std::str::from_utf8(bytes).map_err(EdgesError::NotText)?;
        let document = object(json.trim_start_matches('\u{feff}')).map_err(EdgesError::Json)?;
        let edges = document.get("edges").and_then(|edges| list(edges));
        let numbered = edges.ok_or(EdgesError::NoEdges)?.into_iter().zip(1..);
        numbered.map(|(edge, number)| ends(edge).ok_or(EdgesError::BadEdge { number })).collect()
    }

    /// An answer may join a label to itself, and is marked down for it. A key may not.
    pub fn into_key(self) -> Result<Self, EdgesError> {
        match self.0.iter().find(|(a, b)| a == b) {
            Some((label, _)) => Err(EdgesError::Loop { label: label.clone() }),
            None => Ok(self),
        }
    }

    pub fn pairs(&self) -> &BTreeSet<(String, String)> {
        &self.0
    }

    pub fn to_json(&self) -> String {
        let edges: Vec<_> =
            self.0.iter().map(|(a, b)| serde_json::json!({"a": a, "b": b})).collect();
        format!("{}\n", serde_json::json!({"edges": edges}))
    }
}

impl FromIterator<(String, String)> for Edges {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(a, b)| if a <= b { (a, b) } else { (b, a) }).collect())
    }
}

fn ends(edge: &RawValue) -> Option<(String, String)> {
    let edge = object(edge.get()).ok()?;
    let end = |key| Some(field(&edge, key)).filter(|label| !label.is_empty());
    end("a").zip(end("b"))
}
