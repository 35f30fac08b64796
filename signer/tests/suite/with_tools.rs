//! Published test vectors, and OpenSSH's own reading of our keys.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::*;
use benchproof_archive::write_new_key;
use benchproof_objects::{Id, canonical_json};
use benchproof_signer::merkle::{self, Hash, Tree};
use benchproof_signer::{
    Note, PublicKey, SecretKey, SignedCheckpoint, Tile, pre_authentication_encoding,
    split_entry_bundle,
};
use serde_json::Value;

use crate::{key, told};

fn vectors(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/vectors").join(path)
}

fn text(path: &str) -> String {
    fs::read_to_string(vectors(path)).unwrap()
}

/// Some cases have hashes of other lengths, which our types cannot hold. Hashing those keeps
/// equal ones equal, so the checker still gets to decide.
fn hash(base64: &Value) -> Hash {
    let bytes = BASE64_STANDARD.decode(base64.as_str().unwrap_or_default()).unwrap();
    bytes.as_slice().try_into().unwrap_or(*Id::of(&bytes).as_bytes())
}

fn run_cases(folder: &str, holds: impl Fn(&Value, &[Hash]) -> bool) -> usize {
    let files = walkdir::WalkDir::new(vectors(folder)).into_iter().map(Result::unwrap);
    let files: Vec<_> = files.filter(|entry| entry.file_type().is_file()).collect();
    for file in &files {
        let case: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
        let proof: Vec<_> = case["proof"].as_array().into_iter().flatten().map(hash).collect();
        assert_eq!(holds(&case, &proof), case["wantErr"] == false, "{}", file.path().display());
    }
    files.len()
}

#[test]
#[ignore = "needs ../shared"]
fn rfc6962_proofs() {
    let head =
        |case: &Value, size: &str, root: &str| (case[size].as_u64().unwrap(), hash(&case[root]));
    let inclusions = run_cases("rfc6962/inclusion", |case, proof| {
        let (index, leaf) = head(case, "leafIdx", "leafHash");
        // An empty hash is refused for its length, before there is anything to check.
        case["leafHash"] != ""
            && merkle::verify_inclusion(leaf, index, head(case, "treeSize", "root"), proof).is_ok()
    });
    let consistencies = run_cases("rfc6962/consistency", |case, proof| {
        let (old, new) = (head(case, "size1", "root1"), head(case, "size2", "root2"));
        let holds = merkle::verify_consistency(old, new, proof).is_ok();
        // These vectors refuse any check from the empty tree; tlog-witness demands that it pass.
        let from_empty = old == (0, Tree::default().root()) && new.0 > 0 && proof.is_empty();
        holds != from_empty
    });
    assert_eq!((inclusions, consistencies), (98, 98));
}

#[test]
#[ignore = "needs ../shared"]
fn the_example_of_a_signed_note() {
    let (vkey, note) = (text("signed-note/example.vkey"), text("signed-note/example.note"));
    let key = vkey.trim().parse().unwrap();
    let parsed: Note = note.parse().unwrap();
    parsed.verify(&key).unwrap();
    assert_eq!((key.to_string().as_str(), parsed.to_string()), (vkey.trim(), note.clone()));
    assert!(note.replace("This", "That").parse::<Note>().unwrap().verify(&key).is_err());
}

#[test]
#[ignore = "needs ../shared"]
fn a_log_written_by_tessera() {
    let key = text("tlog-tiles/log.vkey").trim().parse().unwrap();
    let read = |tile: Tile| fs::read(vectors(&format!("tlog-tiles/log/{tile}"))).unwrap();
    for size in 0..=15 {
        let mut tree = Tree::default();
        for bundle in Tile::entry_bundles(size).map(read) {
            split_entry_bundle(&bundle)
                .unwrap()
                .into_iter()
                .for_each(|entry| tree.push(merkle::leaf_hash(entry)));
        }
        let checkpoint: SignedCheckpoint =
            text(&format!("tlog-tiles/log/checkpoint.{size}")).parse().unwrap();
        assert_eq!(checkpoint.verify(&key).unwrap().head(), (size, tree.root()));
        Tile::hash_tiles(size).for_each(|tile| assert_eq!(tile.hashes(&tree).unwrap(), read(tile)));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn what_dsse_signs() {
    let encoded =
        pre_authentication_encoding(&text("dsse/payload-type"), text("dsse/body").as_bytes());
    assert_eq!(encoded, text("dsse/pae").as_bytes());
}

#[test]
#[ignore = "needs ../shared"]
fn ids_and_canonical_json() {
    let blake3: Value = serde_json::from_str(&text("blake3/test_vectors.json")).unwrap();
    let cases = blake3["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 35);
    for case in cases {
        let input: Vec<u8> =
            (0..251).cycle().take(case["input_len"].as_u64().unwrap() as usize).collect();
        assert_eq!(Id::of(&input).to_string(), case["hash"].as_str().unwrap()[..64]);
    }
    for name in ["arrays", "french", "structures", "unicode", "values", "weird"] {
        let value: Value = serde_json::from_str(&text(&format!("jcs/input/{name}.json"))).unwrap();
        assert_eq!(
            canonical_json(&value).unwrap(),
            text(&format!("jcs/output/{name}.json")).as_bytes()
        );
    }
}

#[test]
#[ignore = "needs ssh-keygen"]
fn openssh_and_we_read_each_others_keys() {
    let dir = tempfile::tempdir().unwrap();
    let keygen = |args: &[&str]| {
        let output = Command::new("ssh-keygen").args(args).current_dir(&dir).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    write_new_key(&key(1), dir.path().join("ours")).unwrap();
    assert_eq!(keygen(&["-y", "-f", "ours"]).trim(), key(1).public().to_openssh());
    assert!(keygen(&["-l", "-f", "ours.pub"]).contains(&key(1).public().fingerprint()));

    let generate = |name: &str, algorithm, passphrase| {
        keygen(&["-t", algorithm, "-N", passphrase, "-f", name]);
        SecretKey::read(dir.path().join(name))
    };
    let theirs = generate("theirs", "ed25519", "").unwrap();
    let public = fs::read_to_string(dir.path().join("theirs.pub")).unwrap();
    assert_eq!(theirs.public(), PublicKey::from_openssh(&public).unwrap());
    assert!(told(generate("locked", "ed25519", "a passphrase")).contains("has a passphrase"));
    for algorithm in ["rsa", "ecdsa"] {
        let message = told(generate(algorithm, algorithm, ""));
        assert!(message.contains("ssh-ed25519"), "{message}");
    }
}
