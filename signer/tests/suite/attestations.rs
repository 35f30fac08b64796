use base64::prelude::*;
use benchproof_objects::{Id, canonical_json};
use benchproof_signer::{Attestation, attest, pre_authentication_encoding};
use serde_json::Value;

use crate::{key, told};

const RECORD: &[u8] = br#"{"kind":"grade","version":1}"#;

fn check(envelope: &[u8]) -> benchproof_signer::Result<()> {
    Attestation::parse(envelope)?.verify(&key(1).public(), "grade", RECORD)
}

fn statement_of(envelope: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap()
}

/// An envelope whose statement was edited and then properly signed.
fn signed_after(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let mut envelope = serde_json::from_slice(&attest(&key(1), "grade", RECORD).unwrap()).unwrap();
    let mut statement = serde_json::from_slice(&statement_of(&envelope)).unwrap();
    edit(&mut statement);
    let statement = canonical_json(&statement).unwrap();
    let signature =
        key(1).sign(&pre_authentication_encoding("application/vnd.in-toto+json", &statement));
    envelope["payload"] = BASE64_STANDARD.encode(statement).into();
    envelope["signatures"][0]["sig"] = BASE64_STANDARD.encode(signature).into();
    canonical_json(&envelope).unwrap()
}

#[test]
fn envelope_and_statement_are_canonical_json() {
    let envelope = attest(&key(1), "grade", RECORD).unwrap();
    assert_eq!(signed_after(|_| {}), envelope);
    assert_eq!(Attestation::parse(&envelope).unwrap().subject(), Id::of(RECORD));
    check(&envelope).unwrap();
}

#[test]
fn no_changed_or_shortened_envelope_passes() {
    let envelope = attest(&key(1), "grade", RECORD).unwrap();
    for at in 0..envelope.len() {
        let mut changed = envelope.clone();
        changed[at] ^= 1;
        assert!(check(&changed).is_err(), "byte {at}");
        assert!(check(&envelope[..at]).is_err(), "{at} bytes");
    }
    assert!(check(&[&envelope[..], b"\n"].concat()).is_err());
}

#[test]
fn key_kind_and_record_must_all_match() {
    let attestation = Attestation::parse(&attest(&key(1), "grade", RECORD).unwrap()).unwrap();
    assert!(told(attestation.verify(&key(2).public(), "grade", RECORD)).contains("signature"));
    assert!(told(attestation.verify(&key(1).public(), "task", RECORD)).contains("kind"));
    assert!(told(attestation.verify(&key(1).public(), "grade", b"{}")).contains("BLAKE3"));
}

#[test]
fn a_signer_cannot_show_one_record_to_us_and_another_to_sha256_checkers() {
    let other = signed_after(|s| s["subject"][0]["digest"]["sha256"] = "0".repeat(64).into());
    assert!(told(check(&other)).contains("SHA-256"));
}

#[test]
fn a_later_predicate_asks_for_an_upgrade() {
    let later = signed_after(|s| s["predicateType"] = "urn:benchproof:record:v2".into());
    assert!(told(check(&later)).contains("upgrade"));
}
