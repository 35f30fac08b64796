use std::fmt;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use base64::prelude::*;
use benchproof_objects::Id;
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};
use ssh_key::LineEnding;
use ssh_key::private::Ed25519Keypair;

use crate::text::base64;
use crate::{Error, Result};

const MAX_KEY_FILE_BYTES: u64 = 64 << 10;

/// An Ed25519 public key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    /// Bytes that are no point of the curve give a key under which no signature is valid.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Reads a line as in a `.pub` file.
    pub fn from_openssh(line: &str) -> Result<Self> {
        let key = ssh_key::PublicKey::from_openssh(line.trim_start_matches('\u{feff}').trim())?;
        let bytes = key.key_data().ed25519().map(|key| key.0);
        bytes.map(Self).ok_or_else(|| Error::NotEd25519 { algorithm: key.algorithm().to_string() })
    }

    pub fn to_openssh(&self) -> String {
        format!("ssh-ed25519 {}", base64(self.ssh_wire()))
    }

    /// As `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(self.ssh_wire())))
    }

    /// A SubjectPublicKeyInfo (RFC 8410), as OpenSSL and cosign read it.
    pub fn to_pem(&self) -> String {
        let der = [&b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00"[..], &self.0].concat();
        format!("-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n", base64(der))
    }

    /// The one rule for every signature: `verify_strict`, never in a batch.
    pub fn verify(&self, message: &[u8], signature: &[u8; 64]) -> Result<()> {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &Signature::from_bytes(signature)))
            .map_err(|_| Error::BadSignature { key: self.fingerprint() })
    }

    /// RFC 8709: two strings, each after its length.
    fn ssh_wire(&self) -> Vec<u8> {
        [&b"\0\0\0\x0bssh-ed25519\0\0\0\x20"[..], &self.0].concat()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.fingerprint())
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

// A key is spelled like an id.
impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Id::from_bytes(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Id::deserialize(deserializer).map(|id| Self(*id.as_bytes()))
    }
}

/// An Ed25519 private key. Its bytes are wiped when it is dropped.
#[derive(Clone)]
pub struct SecretKey(SigningKey);

impl SecretKey {
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(Error::Random)?;
        Ok(Self::from_seed(&seed))
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// Reads an OpenSSH private key that has no passphrase.
    #[expect(clippy::disallowed_types, reason = "it reads the key's file")]
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut pem) = (path.as_ref(), Vec::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_KEY_FILE_BYTES).read_to_end(&mut pem))
            .map_err(Error::io("read the key", path))?;
        Self::from_openssh(&pem).map_err(Error::file(path))
    }

    fn from_openssh(pem: &[u8]) -> Result<Self> {
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem).trim_ascii();
        if pem.starts_with(b"ssh-") {
            return Err(Error::NotPrivate);
        }
        let key = ssh_key::PrivateKey::from_openssh(pem)?;
        if key.is_encrypted() {
            return Err(Error::Encrypted);
        }
        match key.key_data().ed25519() {
            Some(pair) => Ok(Self(pair.try_into()?)),
            None => Err(Error::NotEd25519 { algorithm: key.algorithm().to_string() }),
        }
    }

    /// The text of an OpenSSH private key with no passphrase. It is wiped when it is dropped.
    pub fn to_openssh(&self) -> Result<impl Deref<Target = String>> {
        let key = ssh_key::PrivateKey::from(Ed25519Keypair::from(&self.0));
        Ok(key.to_openssh(LineEnding::LF)?)
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// The message must begin with something that sets it apart from every other use of the key.
    pub fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SecretKey({})", self.public())
    }
}
