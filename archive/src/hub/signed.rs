//! Requests that prove a key. Records need none of this: they are signed already.

use std::fmt;

use benchproof_objects::Id;
use benchproof_signer::{PublicKey, SecretKey};

const SCHEME: &str = "Benchproof";

/// All that a signature covers, besides its own time and nonce.
#[derive(Clone, Copy, Debug)]
pub struct SignedRequest<'a> {
    pub origin: &'a str,
    pub instance: Id,
    pub path: &'a str,
    pub body: &'a [u8],
}

/// The value of an `Authorization` header.
#[derive(Clone, Copy, Debug)]
pub struct RequestSignature {
    pub key: PublicKey,
    pub time: u64,
    pub nonce: Id,
    signature: [u8; 64],
}

impl SignedRequest<'_> {
    pub fn sign(&self, key: &SecretKey, time: u64, nonce: Id) -> RequestSignature {
        let signature = key.sign(self.message(time, nonce).as_bytes());
        RequestSignature { key: key.public(), time, nonce, signature }
    }

    pub fn is_signed_by(&self, by: &RequestSignature) -> bool {
        by.key.verify(self.message(by.time, by.nonce).as_bytes(), &by.signature).is_ok()
    }

    fn message(&self, time: u64, nonce: Id) -> String {
        let Self { origin, instance, path, body } = self;
        let body = Id::of(body);
        format!("benchproof request v1\n{origin}\n{instance}\n{path}\n{body}\n{time}\n{nonce}\n")
    }
}

impl RequestSignature {
    pub fn parse(header: &str) -> Option<Self> {
        let [SCHEME, key, time, nonce, signature] = header.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            key: PublicKey::from_bytes(hex::FromHex::from_hex(key).ok()?),
            time: time.parse().ok()?,
            nonce: nonce.parse().ok()?,
            signature: hex::FromHex::from_hex(signature).ok()?,
        })
    }
}

impl fmt::Display for RequestSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, signature) = (hex::encode(self.key.as_bytes()), hex::encode(self.signature));
        write!(f, "{SCHEME} {key} {} {} {signature}", self.time, self.nonce)
    }
}
