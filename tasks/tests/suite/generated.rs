use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use benchproof_objects::{Files, FilesLimit};
use benchproof_rules::reports::Edges;
use benchproof_store::FilesIo;
use benchproof_tasks::puzzles::Puzzle;
use image::RgbaImage;

#[test]
fn the_bundled_example_follows_from_its_seed() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("adjacency/synthetic-example-1");
    let bundled = Files::read_folder(&folder, FilesLimit::default()).unwrap();
    let puzzle = Puzzle::generate("synthetic-example-1/bundled", 4, None).unwrap();
    let made = puzzle.task("benchproof-base:bookworm", true).unwrap();

    // Another version of the encoder may pack the same pixels differently.
    let question = "environment/question.png";
    let pixels = |files: &Files| image::load_from_memory(files.file(question).unwrap()).unwrap();
    assert!(pixels(&made) == pixels(&bundled));
    let text = |files: &Files| files.filter(|path, _| path.as_str() != question);
    assert_eq!(text(&made), text(&bundled));
}

/// Each pixel's colour spells its place, so the question alone shows what touched what.
#[test]
fn the_key_is_true_of_the_question() {
    let (width, height) = (600, 450);
    let picture =
        RgbaImage::from_fn(width, height, |x, y| [(x / 3) as u8, (y / 3) as u8, 200, 255].into());
    let puzzle = Puzzle::generate("any", 6, Some(&picture)).unwrap();
    let sheet = image::load_from_memory(&puzzle.question).unwrap().into_rgb8();

    let mut labels_at: BTreeMap<[u8; 2], BTreeSet<char>> = BTreeMap::new();
    for (x, y, pixel) in sheet.enumerate_pixels().filter(|(_, _, pixel)| pixel[2] == 200) {
        let place = y * 2 / sheet.height() * 3 + x * 3 / sheet.width();
        labels_at.entry([pixel[0], pixel[1]]).or_default().insert(char::from(b'A' + place as u8));
    }
    assert_eq!(labels_at.len(), 200 * 150, "no part of the picture is lost");
    let shared = labels_at.values().filter(|labels| labels.len() == 2);
    let touching: Edges = shared
        .map(|labels| (labels.first().unwrap().to_string(), labels.last().unwrap().to_string()))
        .collect();
    assert_eq!(touching, puzzle.key);
}
