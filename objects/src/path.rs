//! Names and paths that are checked once, when made, and cannot leave their folder.

use std::borrow::Borrow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 255;
pub(crate) const MAX_DEPTH: usize = 128;

fn fault_in_name(name: &str) -> Option<&'static str> {
    match name {
        "" => Some("it is absolute, or has an empty part"),
        "." | ".." => Some("`.` and `..` could leave the folder"),
        _ if name.contains(['/', '\0']) => Some("a name holds no `/` or NUL"),
        _ if name.len() > MAX_NAME_BYTES => Some("a name has at most 255 bytes"),
        _ => None,
    }
}

/// One entry's name in a folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        match fault_in_name(&name) {
            Some(reason) => Err(Error::BadPath { path: name, reason }),
            None => Ok(Self(name)),
        }
    }
}

/// Names joined by `/`. Paths sort by their bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelativePath(String);

impl RelativePath {
    pub fn new(path: &str) -> Result<Self> {
        Self::try_from(path.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    #[doc(hidden)]
    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    #[doc(hidden)]
    pub fn parent(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(parent, _)| Self(parent.to_owned()))
    }
}

impl TryFrom<String> for RelativePath {
    type Error = Error;

    fn try_from(path: String) -> Result<Self> {
        let too_deep = path.split('/').count() > MAX_DEPTH;
        let fault = too_deep.then_some("it is more than 128 folders deep");
        match fault.or_else(|| path.split('/').find_map(fault_in_name)) {
            Some(reason) => Err(Error::BadPath { path, reason }),
            None => Ok(Self(path)),
        }
    }
}

impl Borrow<str> for RelativePath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelativePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
