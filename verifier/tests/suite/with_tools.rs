//! Checkers that know nothing of benchproof, on what `export proof` writes. All run offline.

use std::fs;
use std::process::Command;

use benchproof_archive::{Log, export};
use benchproof_signer::{KeyUse, SecretKey, VerifierKey};

use crate::records::grader;
use crate::world::World;

/// securesystemslib finds a key by the envelope's `keyid`, so it is given ours.
const SECURESYSTEMSLIB: &str = r#"
import hashlib, json, sys
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey

key = SSlibKey.from_crypto(load_pem_public_key(open("key.pem", "rb").read()), sys.argv[1])
envelope = Envelope.from_dict(json.load(open("envelope.json")))
envelope.verify([key], 1)
digest = json.loads(envelope.payload)["subject"][0]["digest"]["sha256"]
assert digest == hashlib.sha256(open("subject", "rb").read()).hexdigest()
"#;

fn witness() -> (SecretKey, VerifierKey) {
    let key = SecretKey::from_seed(&[7; 32]);
    let name = VerifierKey::new("witness.example", KeyUse::Witness, key.public()).unwrap();
    (key, name)
}

fn exported() -> World {
    let mut world = World::new();
    let grade = world.trial("patch", true).grade;
    world.trial("later", false);
    let (mut log, (key, name)) = (Log::open(world.path("store/log")).unwrap(), witness());
    let line = log.checkpoint().cosignature(name.name(), &key, 1_700_000_000).unwrap();
    log.add_cosignature(&name, &line).unwrap();
    world.archive.refresh().unwrap();
    for (name, bytes) in export::proof(&world.archive, grade).unwrap().regular_files() {
        fs::write(world.path(name.as_str()), bytes).unwrap();
    }
    world
}

/// The command must accept the proof, and refuse it once `file` is replaced by what `spoil` gives.
fn accepts_until_spoiled(
    world: &World,
    command: &[&str],
    file: &str,
    spoil: fn(Vec<u8>) -> Vec<u8>,
) {
    let run = || {
        Command::new(command[0]).args(&command[1..]).current_dir(world.path("")).output().unwrap()
    };
    let accepted = run();
    assert!(accepted.status.success(), "{accepted:?}");
    let sound = fs::read(world.path(file)).unwrap();
    fs::write(world.path(file), spoil(sound.clone())).unwrap();
    assert!(!run().status.success(), "{} accepts a spoiled {file}", command[0]);
    fs::write(world.path(file), sound).unwrap();
}

fn longer(bytes: Vec<u8>) -> Vec<u8> {
    [bytes, vec![0]].concat()
}

fn another_key(_: Vec<u8>) -> Vec<u8> {
    witness().0.public().to_pem().into()
}

#[test]
#[ignore = "needs securesystemslib"]
fn securesystemslib_accepts_the_envelope() {
    let (world, keyid) = (exported(), grader().public().fingerprint());
    let command = ["python3", "-c", SECURESYSTEMSLIB, &keyid];
    accepts_until_spoiled(&world, &command, "key.pem", another_key);
    accepts_until_spoiled(&world, &command, "subject", longer);
}

#[test]
#[ignore = "needs cosign"]
fn cosign_accepts_the_envelope() {
    let command = "cosign verify-blob-attestation --insecure-ignore-tlog --new-bundle-format=false \
                   --key key.pem --signature envelope.json --type urn:benchproof:record:v1 subject";
    let (world, command): (_, Vec<_>) = (exported(), command.split_whitespace().collect());
    accepts_until_spoiled(&world, &command, "key.pem", another_key);
    accepts_until_spoiled(&world, &command, "subject", longer);
}

#[test]
#[ignore = "needs proofbundle"]
fn proofbundle_accepts_the_receipt_and_its_cosignature() {
    let world = exported();
    let command = format!(
        "proofbundle verify-proof proof.tlog-proof --payload-file leaf --log-vkey {} --witness-vkey {} --threshold 1",
        world.trust.logs()[0],
        witness().1
    );
    let command: Vec<_> = command.split_whitespace().collect();
    accepts_until_spoiled(&world, &command, "leaf", longer);
    accepts_until_spoiled(&world, &command, "proof.tlog-proof", |proof| {
        let proof = String::from_utf8(proof).unwrap();
        proof.split_once("— witness.example").unwrap().0.into()
    });
}
