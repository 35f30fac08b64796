//! A content-addressed store of blobs, nodes and trees. It knows nothing of benchmarks.
//!
//! An object's [`Id`] is the BLAKE3 of its bytes. A blob is opaque. A [`Node`] is canonical JSON
//! whose links are typed, so the [`closure`] of any object is found without knowing its kind.
//!
//! ```
//! use benchproof_store::{Files, Objects, Source};
//!
//! let mut files = Files::new();
//! files.add_file("src/main.py", "print(1)\n")?;
//! let mut objects = Objects::new();
//! let tree = objects.put_files(&files)?;
//! assert_eq!(objects.files(tree)?, files);
//! # Ok::<(), benchproof_store::Error>(())
//! ```

mod bundle;
mod canonical;
mod closure;
mod diff;
mod disk;
pub mod durable;
mod error;
mod files;
mod folder;
mod id;
mod link;
mod node;
mod objects;
pub mod pack;
mod path;
mod similar;
mod source;
mod tarball;
mod tree;
mod withheld;

pub use bundle::Bundle;
pub use canonical::{MAX_NODE_BYTES, NodeError, Outline, canonical_json, outline};
pub use closure::{Closure, closure};
pub use diff::{Change, Side, diff};
pub use disk::{Area, Check, Collected, Damage, Hold, Repair, Size, Stats, Store};
pub use error::{Error, Result};
pub use files::{Entry, Files, FilesLimit};
pub use id::Id;
pub use link::{AnyLink, BlobLink, Link};
pub use node::{Node, decode, encode};
pub use objects::Objects;
pub use path::{Name, RelativePath};
pub use source::{Layered, Source};
pub use tree::{Tree, TreeEntry, TreeItem};
pub use withheld::{Held, Opening};
