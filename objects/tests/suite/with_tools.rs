//! Published test vectors.

use std::fs;
use std::path::{Path, PathBuf};

use benchproof_objects::{Id, canonical_json};
use serde_json::Value;

fn vectors() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/vectors")
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
#[ignore = "needs ../shared"]
fn ids_match_the_blake3_vectors() {
    let vectors = read_json(&vectors().join("blake3/test_vectors.json"));
    let cases = vectors["cases"].as_array().unwrap();
    assert!(cases.len() > 30);
    for case in cases {
        let input: Vec<u8> =
            (0..251).cycle().take(case["input_len"].as_u64().unwrap() as usize).collect();
        assert_eq!(Id::of(&input).to_string(), case["hash"].as_str().unwrap()[..64]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn canonical_json_matches_the_rfc_8785_vectors() {
    let inputs: Vec<_> = fs::read_dir(vectors().join("jcs/input")).unwrap().flatten().collect();
    assert!(inputs.len() > 5);
    for input in inputs {
        let expected = fs::read(vectors().join("jcs/output").join(input.file_name())).unwrap();
        assert_eq!(canonical_json(&read_json(&input.path())).unwrap(), expected, "{input:?}");
    }
}
