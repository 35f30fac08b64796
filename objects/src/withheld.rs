//! Commitments to trees that are kept out of public copies.

use serde::{Deserialize, Serialize};

use crate::source::files_where;
use crate::{Error, Files, Id, Link, Node, Objects, Result, Source, Tree};

/// At the top of a held tree: layers and recorded downloads, which may not fit in memory.
pub const BULK_FOLDER: &str = ".bulk";

pub fn is_bulk(path: &str) -> bool {
    path.split('/').next() == Some(BULK_FOLDER)
}

/// What a withheld link commits to. Its id is the commitment, and the salt keeps a guess at the
/// content from being confirmed. Linking to it plainly reveals the content.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Opening {
    /// 32 random bytes, spelled like an id.
    pub salt: Id,
    pub content: Link<Tree>,
}

impl Node for Opening {
    const KIND: &'static str = "opening";
}

/// A tree that is public, or only committed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Held {
    #[serde(rename = "$node")]
    Public(Id),
    #[serde(rename = "$withheld")]
    Withheld(Id),
}

impl Held {
    /// Puts `files` and a freshly salted opening into `private`.
    pub fn withhold(files: &Files, private: &mut Objects) -> Result<Self> {
        Self::withhold_tree(private.put_files(files)?, private)
    }

    #[doc(hidden)]
    pub fn withhold_tree(content: Link<Tree>, private: &mut Objects) -> Result<Self> {
        let mut salt = [0; 32];
        getrandom::fill(&mut salt).map_err(Error::Random)?;
        let opening = Opening { salt: Id::from_bytes(salt), content };
        Ok(Self::Withheld(private.put_node(&opening)?.id()))
    }

    pub fn id(self) -> Id {
        let (Self::Public(id) | Self::Withheld(id)) = self;
        id
    }

    pub fn is_withheld(self) -> bool {
        matches!(self, Self::Withheld(_))
    }

    /// The tree itself. `source` must hold the opening if it is withheld.
    pub fn tree(self, source: &impl Source) -> Result<Link<Tree>> {
        match self {
            Self::Public(id) => Ok(Link::new(id)),
            Self::Withheld(id) => Ok(source.node(Link::<Opening>::new(id))?.content),
        }
    }

    /// A public link never resolves in `private`: anyone could name a guessed id in one, and
    /// have hidden tests handed to their own code. A revealed tree is found in `public`.
    #[doc(hidden)]
    pub fn source<'a>(
        self,
        public: &'a dyn Source,
        private: &'a dyn Source,
    ) -> Result<&'a dyn Source> {
        Ok(if self.is_withheld() && private.contains(self.id())? { private } else { public })
    }

    /// Its files, but for the folder `.bulk`. Only a withheld link resolves in `private`.
    pub fn files(self, public: &impl Source, private: &impl Source) -> Result<Files> {
        let source = self.source(public, private)?;
        files_where(&source, self.tree(&source)?, |path| !is_bulk(path))
    }
}

impl From<Link<Tree>> for Held {
    fn from(tree: Link<Tree>) -> Self {
        Self::Public(tree.id())
    }
}
