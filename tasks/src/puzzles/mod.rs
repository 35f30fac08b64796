//! Makes fragment adjacency tasks, from a seed or from an operator's own pictures.

mod collection;
mod dice;
mod folders;
mod fresco;
mod letters;
mod picture;
mod shatter;
mod sheet;
mod task;

use std::path::{Path, PathBuf};

use benchproof_rules::reports::{Edges, EdgesError};
pub use collection::read_collection;
use dice::Dice;
pub use dice::random_seed;
pub use folders::{Puzzles, WriteError, Written, write_tasks};
use image::RgbaImage;
pub use picture::read_picture;

/// The most fragments that one sheet holds: each is labelled with a letter.
pub const MAX_FRAGMENTS: u8 = 26;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Puzzle {
    /// A PNG of the labelled fragments.
    pub question: Vec<u8>,
    pub key: Edges,
    pub synthetic: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("{} is not a PNG or JPEG within the limits", path.display())]
    Picture { path: PathBuf, source: image::ImageError },
    #[error("{} is not an edge list", path.display())]
    Edges { path: PathBuf, source: EdgesError },
    #[error("{} is refused: {reason}", path.display())]
    Refused { path: PathBuf, reason: String },
    #[error("a picture of this shape does not break cleanly into {fragments} fragments")]
    NoCleanBreak { fragments: u8 },
    #[error("{name:?} is not the name of an image")]
    BadBase { name: String },
    #[error("cannot encode the question")]
    Encode(#[source] image::ImageError),
    #[error(transparent)]
    Files(#[from] benchproof_objects::Error),
}

impl Error {
    fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }

    fn refused(path: &Path, reason: impl Into<String>) -> Self {
        Self::Refused { path: path.to_owned(), reason: reason.into() }
    }
}

impl Puzzle {
    /// Breaks `picture`, or a painted one, into fragments. Equal arguments give an equal puzzle on
    /// any machine, so whoever knows the seed knows the answer.
    pub fn generate(seed: &str, fragments: u8, picture: Option<&RgbaImage>) -> Result<Self, Error> {
        let mut dice = Dice::new(seed.as_bytes());
        // More fragments get a larger picture, so each is as easy to see.
        let area = 45_000.0 * f64::from(fragments);
        let picture = match picture {
            Some(picture) => picture::with_area(picture, area),
            None => fresco::paint(area, &mut dice),
        };
        let broken = shatter::shatter(&picture, fragments, &mut dice);
        let (pieces, touching) = broken.ok_or(Error::NoCleanBreak { fragments })?;
        Ok(Self { synthetic: true, ..sheet::lay_out(&pieces, &touching, &mut dice)? })
    }
}
