//! A content-addressed store of blobs, nodes and trees. It knows nothing of benchmarks.
//!
//! An object's [`Id`] is the BLAKE3 of its bytes. A blob is opaque. A [`Node`] is canonical JSON
//! whose links are typed, so the [`closure`] of any object is found without knowing its kind.
//!
//! ```
//! use benchproof_store::{AnyLink, Link, Source, Store};
//!
//! # let scratch = tempfile::tempdir()?;
//! # let (results, root) = (scratch.path().join("results"), scratch.path().join("store"));
//! # std::fs::create_dir(&results)?;
//! std::fs::write(results.join("reward.txt"), "1")?;
//! let store = Store::create(root)?;
//! let AnyLink::Node(tree) = store.add_path(&results)? else { unreachable!("a folder is a tree") };
//!
//! let files = store.files(Link::new(tree))?;
//! assert_eq!(files.file("reward.txt"), Some(&"1".into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What these pages show follows semantic versioning. Items marked `#[doc(hidden)]` are for
//! benchproof's own crates, and may change in any release. They include packing, collecting and
//! repairing, which need the log's roots: use the `benchproof store` commands for those.

mod diff;
mod disk;
#[doc(hidden)]
pub mod durable;
mod folder;
#[doc(hidden)]
pub mod pack;
mod spool;
mod tarball;

#[doc(inline)]
pub use benchproof_objects::{
    AnyLink, BlobLink, Closure, Entry, Error, Files, Id, Link, Name, Node, NodeError, Objects,
    RelativePath, Result, Source, Tree, TreeEntry, TreeItem, closure,
};
pub use bytes::Bytes;
pub use disk::Store;

#[doc(hidden)]
pub use self::{
    diff::{Change, Side, diff},
    disk::{Area, Check, Collected, Damage, Hold, Repair, Size, Stats},
    folder::FilesIo,
    spool::{Spool, read_bundle, write_bundle},
};
