//! Values that a cache may hold apart, so that opening a long log reads only what is used of it.
//! An audit has no such cache: there a page is only a shared pointer.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Id;

/// Gives the bytes that hash to a page's name. It must not fail: a cache works them out again.
pub type PageSource = Arc<dyn Fn(Id) -> Vec<u8> + Send + Sync>;

/// Clones share it until one of them changes it. It is written as its name once it has one.
#[derive(Clone)]
pub struct Page<T>(Arc<Content<T>>);

#[derive(Clone)]
struct Content<T> {
    value: OnceLock<T>,
    name: OnceLock<Id>,
    source: OnceLock<PageSource>,
}

#[derive(Serialize, Deserialize)]
enum Written<T> {
    Whole(T),
    Named(Id),
}

/// A page, as a cache sees it.
pub trait AnyPage: Sync {
    /// `None` if it has changed since its bytes were last asked for.
    fn name(&self) -> Option<Id>;
    /// Its name and its bytes.
    fn encode(&self) -> Option<(Id, Vec<u8>)>;
    /// Says where to read it. A page that was decoded from its name needs that before any use.
    fn attach(&self, source: &PageSource);
}

impl<T> Page<T> {
    pub fn new(value: T) -> Self {
        Self::of(value.into(), OnceLock::new())
    }

    fn of(value: OnceLock<T>, name: OnceLock<Id>) -> Self {
        Self(Arc::new(Content { value, name, source: OnceLock::new() }))
    }

    fn stored(&self) -> Option<Vec<u8>> {
        Some(self.0.source.get()?(*self.0.name.get()?))
    }
}

impl<T: Serialize + Send + Sync> AnyPage for Page<T> {
    fn name(&self) -> Option<Id> {
        self.0.name.get().copied()
    }

    fn encode(&self) -> Option<(Id, Vec<u8>)> {
        let bytes = match self.0.value.get() {
            Some(value) => postcard::to_allocvec(value).ok()?,
            None => self.stored()?,
        };
        Some((*self.0.name.get_or_init(|| Id::of(&bytes)), bytes))
    }

    fn attach(&self, source: &PageSource) {
        self.0.source.get_or_init(|| source.clone());
    }
}

impl<T: DeserializeOwned> Deref for Page<T> {
    type Target = T;

    #[expect(clippy::expect_used, reason = "this release wrote the bytes, and their hash held")]
    fn deref(&self) -> &T {
        let read = || postcard::from_bytes(&self.stored()?).ok();
        self.0.value.get_or_init(|| read().expect("a sound page"))
    }
}

impl<T: DeserializeOwned + Clone> DerefMut for Page<T> {
    #[expect(clippy::expect_used, reason = "it has just been read")]
    fn deref_mut(&mut self) -> &mut T {
        let _: &T = self;
        let content = Arc::make_mut(&mut self.0);
        content.name.take();
        content.value.get_mut().expect("a page in memory")
    }
}

impl<T: Default> Default for Page<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: DeserializeOwned + PartialEq> PartialEq for Page<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: std::fmt::Debug> std::fmt::Debug for Page<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.value.fmt(f)
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for Page<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let named = self.0.name.get().copied().map(Written::Named);
        named.unwrap_or_else(|| Written::Whole(&**self)).serialize(to)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Page<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(match Written::deserialize(from)? {
            Written::Whole(value) => Self::new(value),
            Written::Named(name) => Self::of(OnceLock::new(), name.into()),
        })
    }
}
