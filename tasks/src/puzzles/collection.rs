//! Puzzles from an operator's own pictures and edge lists.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use benchproof_rules::reports::Edges;
use image::RgbaImage;

use super::picture::{png, scaled, trimmed};
use super::{Dice, Error, MAX_FRAGMENTS, Puzzle, read_picture, sheet};

/// The longest side of the largest fragment on a sheet.
const MAX_FRAGMENT_SIDE: f64 = 500.0;

/// A puzzle for each `NAME.json` in the folder, by name. Beside it is a picture that is labelled
/// already, or a folder with a picture of each fragment, which `seed` shuffles and turns.
pub fn read_collection(folder: &Path, seed: &str) -> Result<BTreeMap<String, Puzzle>, Error> {
    let mut lists = by_stem(folder, |path| has_ending(path, &["json"]))?;
    let mut puzzles = BTreeMap::new();
    for (name, source) in by_stem(folder, |path| path.is_dir() || is_picture(path))? {
        let no_list = || Error::refused(&source, format!("no edge list {name}.json is beside it"));
        let list = lists.remove(&name).ok_or_else(no_list)?;
        let key = read_key(&list)?;
        let puzzle = if source.is_dir() {
            let mut dice = Dice::new(format!("{name}/{seed}").as_bytes());
            from_fragments(&source, &list, &key, &mut dice)?
        } else {
            Puzzle { question: png(read_picture(&source)?)?, key, synthetic: false }
        };
        puzzles.insert(name, puzzle);
    }
    match lists.values().next() {
        Some(list) => Err(Error::refused(list, "no picture or folder of its name is beside it")),
        None if puzzles.is_empty() => Err(Error::refused(folder, "it holds no picture")),
        None => Ok(puzzles),
    }
}

fn read_key(list: &Path) -> Result<Edges, Error> {
    let mut bytes = Vec::new();
    let read = fs::File::open(list)
        .and_then(|file| file.take(Edges::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(Error::io(list))?;
    let key = Edges::parse(&bytes).and_then(Edges::into_key);
    let key = key.map_err(|source| Error::Edges { path: list.to_owned(), source })?;
    if key.pairs().is_empty() {
        return Err(Error::refused(list, "it has no edges, so there is nothing to find"));
    }
    Ok(key)
}

fn from_fragments(
    folder: &Path,
    list: &Path,
    key: &Edges,
    dice: &mut Dice,
) -> Result<Puzzle, Error> {
    let files = by_stem(folder, is_picture)?;
    if files.len() > MAX_FRAGMENTS.into() {
        return Err(Error::refused(folder, format!("it has more than {MAX_FRAGMENTS} fragments")));
    }
    let place = |name: &String| {
        let unknown = || Error::refused(list, format!("no picture is named {name:?}"));
        files.keys().position(|known| known == name).ok_or_else(unknown)
    };
    let touching = key.pairs().iter().map(|(a, b)| Ok((place(a)?, place(b)?)));
    let touching = touching.collect::<Result<Vec<_>, Error>>()?;
    let read = |path: &PathBuf| {
        trimmed(&read_picture(path)?).ok_or_else(|| Error::refused(path, "it is all transparent"))
    };
    let mut pieces: Vec<RgbaImage> = files.values().map(read).collect::<Result<_, _>>()?;
    let longest = pieces.iter().map(|piece| piece.width().max(piece.height())).max();
    let factor = MAX_FRAGMENT_SIDE / f64::from(longest.unwrap_or_default());
    if factor < 1.0 {
        pieces = pieces.iter().map(|piece| scaled(piece, factor)).collect();
    }
    sheet::lay_out(&pieces, &touching, dice)
}

/// The entries that `wanted` accepts, less hidden ones, by their names without an ending.
fn by_stem(folder: &Path, wanted: fn(&Path) -> bool) -> Result<BTreeMap<String, PathBuf>, Error> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
        let path = entry.map_err(Error::io(folder))?.path();
        let stem = if path.is_dir() { path.file_name() } else { path.file_stem() };
        let stem = stem.unwrap_or_default().to_string_lossy().into_owned();
        if !stem.starts_with('.')
            && wanted(&path)
            && let Some(other) = found.insert(stem, path.clone())
        {
            return Err(Error::refused(&path, format!("{} has the same name", other.display())));
        }
    }
    Ok(found)
}

fn is_picture(path: &Path) -> bool {
    has_ending(path, &["png", "jpg", "jpeg"])
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending)))
}
