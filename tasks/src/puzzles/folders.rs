//! Writes puzzles out as task folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use benchproof_objects::{Files, Name};
use benchproof_rules::{BadLabel, Label};
use benchproof_store::FilesIo;
use image::RgbaImage;
use serde::Serialize;

use super::{Error, Puzzle};

/// By name.
pub type Puzzles = BTreeMap<String, Puzzle>;

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("{}: it exists already", .0.display())]
    Exists(PathBuf),
    #[error(transparent)]
    Name(#[from] BadLabel),
    #[error(transparent)]
    Puzzle(#[from] Error),
    #[error(transparent)]
    Files(#[from] benchproof_objects::Error),
}

#[derive(Serialize)]
pub struct Written {
    pub name: String,
    pub folder: String,
    pub edges: usize,
}

impl Puzzle {
    /// Generates `NAME-1`, `NAME-2` and so on, each from a seed of its own.
    pub fn series(
        name: &str,
        count: u32,
        seed: &str,
        fragments: u8,
        picture: Option<&RgbaImage>,
    ) -> Result<Puzzles, Error> {
        let puzzle = |number| {
            let name = format!("{name}-{number}");
            let seed = format!("{name}/{seed}");
            Ok((name, Self::generate(&seed, fragments, picture)?))
        };
        (1..=count).map(puzzle).collect()
    }
}

/// Writes nothing unless every task can be made, and no folder is in the way.
pub fn write_tasks(
    puzzles: Puzzles,
    output: &Path,
    base_image: &str,
    is_example: bool,
) -> Result<Vec<Written>, WriteError> {
    let (mut files, mut written) = (Files::new(), Vec::new());
    for (name, puzzle) in puzzles {
        let folder = output.join(Name::try_from(name.clone())?.as_str());
        if folder.exists() {
            return Err(WriteError::Exists(folder));
        }
        files.add_folder(&name.parse::<Label>()?, &puzzle.task(base_image, is_example)?)?;
        let (folder, edges) = (folder.display().to_string(), puzzle.key.pairs().len());
        written.push(Written { name, folder, edges });
    }
    files.write_folder(output)?;
    Ok(written)
}
