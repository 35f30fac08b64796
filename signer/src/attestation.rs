//! DSSE envelopes over in-toto statements.
//!
//! Both are canonical JSON of one fixed shape, so they are written and read as templates. One
//! record and one signature then have exactly one envelope, and reading it needs no JSON parser.

use benchproof_objects::Id;
use sha2::{Digest, Sha256};

use crate::text::{array_from_base64, base64, from_base64};
use crate::{Error, PublicKey, Result, SecretKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// Around the payload, the key's fingerprint and the signature.
const ENVELOPE: [&str; 4] = [
    r#"{"payload":""#,
    r#"","payloadType":"application/vnd.in-toto+json","signatures":[{"keyid":""#,
    r#"","sig":""#,
    r#""}]}"#,
];

/// Around the predicate type, the record's BLAKE3, its SHA-256 and its kind.
const STATEMENT: [&str; 5] = [
    r#"{"_type":"https://in-toto.io/Statement/v1","predicate":{},"predicateType":""#,
    r#"","subject":[{"digest":{"blake3":""#,
    r#"","sha256":""#,
    r#""},"name":""#,
    r#""}]}"#,
];

const PREDICATE_TYPE: &str = "urn:benchproof:record:v1";
const MAX_ENVELOPE_BYTES: usize = 1024;

/// Signs `record`, and returns the envelope. Its BLAKE3 is the attestation's id.
pub fn attest(key: &SecretKey, kind: &str, record: &[u8]) -> Result<Vec<u8>> {
    check_kind(kind)?;
    let (blake3, sha256) = (Id::of(record).to_string(), hex::encode(Sha256::digest(record)));
    let statement = fill(&STATEMENT, &[PREDICATE_TYPE, &blake3, &sha256, kind]);
    let signature = key.sign(&pre_authentication_encoding(PAYLOAD_TYPE, statement.as_bytes()));
    let fields = [&base64(statement), &key.public().fingerprint(), &base64(signature)];
    Ok(fill(&ENVELOPE, &fields.map(String::as_str)).into_bytes())
}

/// An envelope that is well formed. Nothing in it is to be believed before [`Self::verify`].
#[derive(Clone, Debug)]
pub struct Attestation {
    message: Vec<u8>,
    signature: [u8; 64],
    fingerprint: String,
    blake3: Id,
    sha256: Id,
    kind: String,
}

impl Attestation {
    pub fn parse(envelope: &[u8]) -> Result<Self> {
        let expected = |expected| Error::Malformed { what: "attestation", expected };
        let [payload, fingerprint, signature] = Some(envelope)
            .filter(|envelope| envelope.len() <= MAX_ENVELOPE_BYTES)
            .and_then(|envelope| fields(&ENVELOPE, envelope))
            .ok_or_else(|| expected("a DSSE envelope in canonical JSON, with one signature"))?;
        let statement = from_base64(payload).ok_or_else(|| expected("a payload in base64"))?;
        let [predicate_type, blake3, sha256, kind] = fields(&STATEMENT, &statement)
            .ok_or_else(|| expected("an in-toto statement in canonical JSON, with one subject"))?;
        if predicate_type != PREDICATE_TYPE {
            return Err(Error::UnknownVersion { what: "attestation" });
        }
        check_kind(kind)?;
        let digest = |hex: &str| hex.parse().map_err(|_| expected("digests in lower-case hex"));
        Ok(Self {
            message: pre_authentication_encoding(PAYLOAD_TYPE, &statement),
            signature: array_from_base64(signature)
                .ok_or_else(|| expected("a signature of 64 bytes in base64"))?,
            fingerprint: fingerprint.to_owned(),
            blake3: digest(blake3)?,
            sha256: digest(sha256)?,
            kind: kind.to_owned(),
        })
    }

    /// A quick look, which every envelope passes and little else does.
    pub fn resembles(bytes: &[u8]) -> bool {
        bytes.len() <= MAX_ENVELOPE_BYTES && bytes.starts_with(ENVELOPE[0].as_bytes())
    }

    /// The record's id.
    pub fn subject(&self) -> Id {
        self.blake3
    }

    /// The record's kind.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Checks that `key` signed exactly this record, as one of this kind.
    pub fn verify(&self, key: &PublicKey, kind: &str, record: &[u8]) -> Result<()> {
        key.verify(&self.message, &self.signature)?;
        // The `keyid` is not signed and never picks the key. A wrong one is refused only so that
        // nobody but the signer can make a second envelope for a record.
        let differs = if self.fingerprint != key.fingerprint() {
            "key"
        } else if self.kind != kind {
            "kind"
        } else if self.blake3 != Id::of(record) {
            "BLAKE3"
        } else if self.sha256 != Id::from_bytes(Sha256::digest(record).into()) {
            "SHA-256"
        } else {
            return Ok(());
        };
        Err(Error::WrongSubject { attested: self.blake3, differs })
    }
}

/// What DSSE signs.
pub fn pre_authentication_encoding(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    let head = format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len());
    [head.as_bytes(), payload].concat()
}

fn check_kind(kind: &str) -> Result<()> {
    let plain = kind.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
    if plain && (1..=64).contains(&kind.len()) {
        return Ok(());
    }
    Err(Error::Malformed {
        what: "attestation",
        expected: "a kind of 1 to 64 of a-z, 0-9, _ and -",
    })
}

fn fill(template: &[&str], fields: &[&str]) -> String {
    let fields = fields.iter().chain(&[""]);
    template.iter().zip(fields).flat_map(|(fixed, field)| [*fixed, *field]).collect()
}

/// The strings that stand between the parts of `template`.
fn fields<'a, const N: usize>(template: &[&str], json: &'a [u8]) -> Option<[&'a str; N]> {
    let (mut rest, mut fields) = (str::from_utf8(json).ok()?, [""; N]);
    for (before, field) in template.iter().zip(&mut fields) {
        rest = rest.strip_prefix(before)?;
        (*field, rest) = rest.split_at(rest.find('"')?);
    }
    (template.last() == Some(&rest)).then_some(fields)
}
