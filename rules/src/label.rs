use std::borrow::Borrow;
use std::cell::RefCell;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};

const MAX_BYTES: usize = 200;
const RECENT_LABELS: usize = 4096;

thread_local! {
    /// A log repeats a few names millions of times, and each is kept once.
    static RECENT: RefCell<Vec<Option<Label>>> = RefCell::new(vec![None; RECENT_LABELS]);
}

/// The name of a benchmark, task, agent, model or the like: one short line, safe to print.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Label(Arc<String>);

#[derive(Debug, thiserror::Error)]
#[error("the name {text:?} is refused: {reason}")]
pub struct BadLabel {
    text: String,
    reason: &'static str,
}

impl FromStr for Label {
    type Err = BadLabel;

    fn from_str(text: &str) -> Result<Self, BadLabel> {
        let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let reason = if text.is_empty() {
            "it is empty"
        } else if text.len() > MAX_BYTES {
            "it is longer than 200 bytes"
        } else if text.starts_with(' ') || text.ends_with(' ') {
            "it starts or ends with a space"
        } else if text.chars().any(|c| c.is_control() || reorders(c)) {
            "it holds a control character"
        } else {
            return Ok(Self(text.to_owned().into()));
        };
        Err(BadLabel { text: text.chars().take(60).collect(), reason })
    }
}

impl TryFrom<String> for Label {
    type Error = BadLabel;

    fn try_from(text: String) -> Result<Self, BadLabel> {
        text.parse()
    }
}

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(LabelVisitor)
    }
}

struct LabelVisitor;

impl de::Visitor<'_> for LabelVisitor {
    type Value = Label;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Label, E> {
        let slot = text.bytes().fold(0, |slot, byte| (slot * 31 + byte as usize) % RECENT_LABELS);
        RECENT.with_borrow_mut(|recent| match &mut recent[slot] {
            Some(known) if **known == *text => Ok(known.clone()),
            other => Ok(other.insert(text.parse().map_err(E::custom)?).clone()),
        })
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Label {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}
