//! How an audit reads a store or a public copy. Paths are relative, with `/` between their parts.

use std::io;

use benchproof_objects::pack::Pack;

/// Files that can be read whole, such as a public copy's on a web server.
pub trait ReadFiles: Sync {
    /// The file, or `None` if it is not there. Reading may stop once it is past `limit` bytes.
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>>;
}

/// What is audited. Nothing that it returns is trusted.
pub trait Target: ReadFiles {
    /// The names in a folder, in any order. A folder that is not there has none.
    fn names_in(&self, folder: &str) -> io::Result<Vec<String>>;

    /// A file's size in bytes, or `None` if it is not there.
    fn size_of(&self, path: &str) -> io::Result<Option<u64>>;

    /// Reads the table of a pack of `size` bytes. Its frames are read when they are needed.
    fn open_pack(&self, path: &str, size: u64) -> benchproof_objects::Result<Pack>;
}
