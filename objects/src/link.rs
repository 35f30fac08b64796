use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Id;

/// A link as the store sees it, with no knowledge of kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum AnyLink {
    #[serde(rename = "$blob")]
    Blob(Id),
    #[serde(rename = "$node")]
    Node(Id),
    /// A salted commitment to a tree that lives apart. Closures never follow it.
    #[serde(rename = "$withheld")]
    Withheld(Id),
}

impl AnyLink {
    pub fn id(self) -> Id {
        let (Self::Blob(id) | Self::Node(id) | Self::Withheld(id)) = self;
        id
    }
}

/// A link to opaque bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "AnyLink", try_from = "AnyLink")]
pub struct BlobLink(Id);

impl BlobLink {
    pub const fn new(id: Id) -> Self {
        Self(id)
    }

    pub const fn id(self) -> Id {
        self.0
    }
}

impl From<BlobLink> for AnyLink {
    fn from(link: BlobLink) -> Self {
        Self::Blob(link.0)
    }
}

impl TryFrom<AnyLink> for BlobLink {
    type Error = &'static str;

    fn try_from(link: AnyLink) -> Result<Self, Self::Error> {
        match link {
            AnyLink::Blob(id) => Ok(Self(id)),
            _ => Err("expected a $blob link"),
        }
    }
}

/// A link to a node of type `T`, so that one kind's id cannot be passed as another's.
pub struct Link<T>(Id, PhantomData<fn() -> T>);

impl<T> Link<T> {
    /// The kind is checked when the link is read.
    pub const fn new(id: Id) -> Self {
        Self(id, PhantomData)
    }

    pub const fn id(self) -> Id {
        self.0
    }
}

impl<T> From<Link<T>> for AnyLink {
    fn from(link: Link<T>) -> Self {
        Self::Node(link.0)
    }
}

impl<T> Serialize for Link<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        AnyLink::Node(self.0).serialize(serializer)
    }
}

impl<'de, T> Deserialize<'de> for Link<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match AnyLink::deserialize(deserializer)? {
            AnyLink::Node(id) => Ok(Self::new(id)),
            _ => Err(de::Error::custom("expected a $node link")),
        }
    }
}

// Deriving these would demand them of `T` too.
impl<T> Clone for Link<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Link<T> {}

impl<T> PartialEq for Link<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Link<T> {}

impl<T> PartialOrd for Link<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Link<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Hash for Link<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Display for Link<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl<T> fmt::Debug for Link<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}
