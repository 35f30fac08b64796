//! Signing records, and reading them back.

use std::ops::Deref;

use benchproof_objects::{AnyLink, Id, Objects, Source, outline};
use benchproof_signer::{Attestation, SecretKey, attest};

use crate::records::{Body, Record, RecordBody};

#[derive(Debug, thiserror::Error)]
pub enum AttestationError {
    #[error("attestation {id} is not valid")]
    Invalid { id: Id, source: benchproof_signer::Error },
    #[error("cannot sign a {kind} record")]
    Sign { kind: &'static str, source: benchproof_signer::Error },
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
}

/// A record and the attestation that names it. The signature has not been checked.
#[derive(Clone, Debug)]
pub struct Attested {
    pub attestation: Id,
    /// The record's id, which is the one that commands print.
    pub id: Id,
    pub record: Record<Body>,
    /// The version of the record's node, and its size in bytes.
    pub version: u64,
    pub size: usize,
    /// The record's own links.
    pub links: Vec<AnyLink>,
}

/// An [`Attested`] whose signature holds.
#[derive(Clone, Debug)]
pub struct Verified(Attested);

impl Attested {
    /// For entries that were verified when they entered this machine's own store.
    pub fn read_trusted(source: &impl Source, attestation: Id) -> Result<Self, AttestationError> {
        Self::read(source, attestation, false)
    }

    fn read(source: &impl Source, attestation: Id, check: bool) -> Result<Self, AttestationError> {
        let invalid = |source| AttestationError::Invalid { id: attestation, source };
        let envelope = source.get(attestation)?;
        let envelope = Attestation::parse(&envelope).map_err(invalid)?;
        let id = envelope.subject();
        let bytes = source.get(id)?;
        let bad_node = |source| benchproof_objects::Error::BadNode { id, source };
        let node = outline(&bytes).map_err(bad_node)?;
        let record = Record::decode(&node).map_err(bad_node)?;
        if check {
            envelope.verify(&record.signer, node.kind, &bytes).map_err(invalid)?;
        }
        Ok(Self {
            attestation,
            id,
            record,
            version: node.version,
            size: bytes.len(),
            links: node.links,
        })
    }
}

impl Verified {
    pub fn read(source: &impl Source, attestation: Id) -> Result<Self, AttestationError> {
        Attested::read(source, attestation, true).map(Self)
    }

    /// Puts a new record and its attestation into `objects`.
    pub fn sign<B: RecordBody>(
        key: &SecretKey,
        origin: Option<&str>,
        body: B,
        objects: &mut Objects,
    ) -> Result<Self, AttestationError> {
        let mut nonce = [0; 16];
        getrandom::fill(&mut nonce).map_err(AttestationError::Random)?;
        Self::sign_with_nonce(key, origin, body, nonce, objects)
    }

    /// For a record that must come out the same each time.
    pub fn sign_with_nonce<B: RecordBody>(
        key: &SecretKey,
        origin: Option<&str>,
        body: B,
        nonce: [u8; 16],
        objects: &mut Objects,
    ) -> Result<Self, AttestationError> {
        let record = Record { signer: key.public(), nonce, origin: origin.map(Into::into), body };
        let id = objects.put_node(&record)?.id();
        let envelope = attest(key, B::KIND, &objects.get(id)?)
            .map_err(|source| AttestationError::Sign { kind: B::KIND, source })?;
        let attestation = objects.put_blob(envelope).id();
        Attested::read_trusted(objects, attestation).map(Self)
    }
}

impl Deref for Verified {
    type Target = Attested;

    fn deref(&self) -> &Attested {
        &self.0
    }
}
