//! Ids, nodes, trees and closures, and the packs and bundles that carry them. It knows nothing of
//! benchmarks, and touches no file, clock or network.
//!
//! Internal to benchproof, but for the items that `benchproof-store` exports again.

#![forbid(clippy::disallowed_methods, clippy::disallowed_types)]

mod bundle;
mod canonical;
mod closure;
mod error;
mod files;
mod id;
mod link;
mod node;
mod objects;
pub mod pack;
mod page;
mod paged;
mod path;
mod source;
pub mod store_layout;
mod tarball;
mod tree;
mod withheld;

pub use bundle::Bundle;
pub use bytes::Bytes;
pub use canonical::{MAX_NODE_BYTES, NodeError, Outline, canonical_json, outline};
pub use closure::{Closure, closure};
pub use error::{Error, Result};
pub use files::{Budget, Entry, Files, FilesLimit};
pub use id::Id;
pub use link::{AnyLink, BlobLink, Link};
pub use node::{Node, decode, encode};
pub use objects::Objects;
pub use page::{AnyPage, Page, PageSource};
pub use paged::{Item, Lookup, Paged};
pub use path::{Name, RelativePath};
pub use source::{Layered, Source};
pub use tree::{Tree, TreeEntry, TreeItem, flatten};
pub use withheld::{BULK_FOLDER, Held, Opening, is_bulk};
