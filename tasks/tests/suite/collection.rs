use std::fs;
use std::path::Path;

use benchproof_tasks::puzzles::read_collection;
use image::RgbaImage;

const EDGES: &str = r#"{"edges": [{"a": "red", "b": "green"}]}"#;

/// A square on a transparent ground.
fn save_fragment(path: &Path, colour: [u8; 4]) {
    let inside = |at: u32| (10..70).contains(&at);
    let pixel = |x, y| if inside(x) && inside(y) { colour.into() } else { [0; 4].into() };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    RgbaImage::from_fn(80, 80, pixel).save(path).unwrap();
}

#[test]
fn fragments_get_letters_and_the_key_follows_them() {
    let top = tempfile::tempdir().unwrap();
    let colours = [("red", [255, 0, 0]), ("green", [0, 255, 0]), ("blue", [0, 0, 255])];
    for (name, [red, green, blue]) in colours {
        save_fragment(&top.path().join(format!("wall/{name}.PNG")), [red, green, blue, 255]);
    }
    fs::write(top.path().join("wall.json"), EDGES).unwrap();
    let mut keys = Vec::new();
    for seed in ["1", "2", "3", "4", "5", "6", "7", "8"] {
        let puzzle = read_collection(top.path(), seed).unwrap().remove("wall").unwrap();
        let sheet = image::load_from_memory(&puzzle.question).unwrap().into_rgb8();
        let label = |colour: [u8; 3]| {
            let (x, y, _) = sheet.enumerate_pixels().find(|(.., it)| it.0 == colour).unwrap();
            char::from(b'A' + (y * 2 / sheet.height() * 2 + x * 2 / sheet.width()) as u8)
                .to_string()
        };
        assert_eq!(puzzle.key, [(label(colours[0].1), label(colours[1].1))].into_iter().collect());
        keys.push(puzzle.key);
    }
    assert!(keys.iter().any(|key| *key != keys[0]), "the seed shuffles");
}

#[test]
fn a_labelled_picture_keeps_its_labels() {
    let top = tempfile::tempdir().unwrap();
    save_fragment(&top.path().join("wall.png"), [9; 4]);
    fs::write(top.path().join("wall.json"), format!("\u{feff}{EDGES}\r\n")).unwrap();
    let puzzle = &read_collection(top.path(), "").unwrap()["wall"];
    assert_eq!(puzzle.key, [("green".into(), "red".into())].into_iter().collect());
    assert!(!puzzle.synthetic);
}

#[test]
fn a_faulty_collection_names_the_file() {
    for (pictures, (file, content), expected) in [
        (&["a.png"][..], ("notes.txt", ""), "a.png is refused: no edge list a.json"),
        (&[], ("a.json", EDGES), "a.json is refused: no picture or folder"),
        (&["a.png"], ("a.json", r#"{"edges": []}"#), "a.json is refused: it has no edges"),
        (&["a.png"], ("a.json", r#"{"edges": [{"a": 1, "b": 1}]}"#), "a.json is not an edge list"),
        (&["a/red.png"], ("a.json", EDGES), r#"no picture is named "green""#),
        (&["a/red.png", "a.png"], ("a.json", EDGES), "has the same name"),
        (&[], ("notes.txt", ""), "holds no picture"),
    ] {
        let top = tempfile::tempdir().unwrap();
        pictures.iter().for_each(|picture| save_fragment(&top.path().join(picture), [200; 4]));
        fs::write(top.path().join(file), content).unwrap();
        let error = read_collection(top.path(), "").unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
