//! The bundled benchmarks, built into the binary so that `demo` needs no checkout, and the maker
//! of more adjacency tasks.
//!
//! Internal to benchproof: this API may change in any release.

pub mod puzzles;

use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, include_dir};

/// Each is a folder of tasks.
pub const BENCHMARKS: [&str; 2] = ["programming", "adjacency"];

static FOLDERS: [(&str, Dir<'_>); 3] = [
    ("adjacency", include_dir!("$CARGO_MANIFEST_DIR/adjacency")),
    ("agents", include_dir!("$CARGO_MANIFEST_DIR/agents")),
    ("programming", include_dir!("$CARGO_MANIFEST_DIR/programming")),
];

/// Writes the benchmarks with their files, and the scripted agents in `agents/`, under `root`.
pub fn extract(root: &Path) -> io::Result<()> {
    FOLDERS.iter().try_for_each(|(name, folder)| {
        fs::create_dir_all(root.join(name))?;
        folder.extract(root.join(name))
    })?;
    fs::write(root.join("adjacency.toml"), include_str!("../adjacency.toml"))?;
    fs::write(root.join("programming.toml"), include_str!("../programming.toml"))
}

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// Writes the task `templates/NAME` as the folder `to`, which must be new or empty.
pub fn write_template(name: &str, to: &Path) -> io::Result<()> {
    if to.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(io::ErrorKind::DirectoryNotEmpty.into());
    }
    let mut folders = vec![TEMPLATES.get_dir(name).ok_or(io::ErrorKind::NotFound)?];
    while let Some(folder) = folders.pop() {
        let place = |path: &Path| to.join(path.strip_prefix(name).unwrap_or(path));
        fs::create_dir_all(place(folder.path()))?;
        folder.files().try_for_each(|file| fs::write(place(file.path()), file.contents()))?;
        folders.extend(folder.dirs());
    }
    Ok(())
}
