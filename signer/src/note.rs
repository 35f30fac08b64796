//! Signed notes (c2sp.org/signed-note) and cosignatures (c2sp.org/tlog-cosignature).

use std::fmt;
use std::str::FromStr;

use sha2::{Digest, Sha256};

use crate::text::{base64, from_base64, serde_as_text};
use crate::{Error, PublicKey, Result, SecretKey};

const MAX_NOTE_BYTES: usize = 256 << 10;
const MAX_SIGNATURES: usize = 100;
const MAX_NAME_BYTES: usize = 255;

/// What a key signs. The value is the signature type that C2SP assigns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum KeyUse {
    /// A note's text as it stands.
    Log = 1,
    /// A checkpoint together with the time at which it was seen.
    Witness = 4,
}

/// A named public key, written `NAME+ID+KEY`. A log key's name is the log's origin.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VerifierKey {
    name: String,
    key_use: KeyUse,
    key: PublicKey,
}

impl VerifierKey {
    pub fn new(name: &str, key_use: KeyUse, key: PublicKey) -> Result<Self> {
        if !is_name(name) || name.len() > MAX_NAME_BYTES {
            let expected = "1 to 255 bytes with no space and no `+`, such as example.org/board";
            return Err(Error::Malformed { what: "origin or key name", expected });
        }
        Ok(Self { name: name.to_owned(), key_use, key })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn key_use(&self) -> KeyUse {
        self.key_use
    }

    pub fn key(&self) -> PublicKey {
        self.key
    }

    fn typed_key(&self) -> Vec<u8> {
        [&[self.key_use as u8][..], self.key.as_bytes()].concat()
    }

    fn id(&self) -> [u8; 4] {
        let hash = Sha256::digest([self.name.as_bytes(), b"\n", &self.typed_key()].concat());
        [hash[0], hash[1], hash[2], hash[3]]
    }

    fn message(&self, text: &str, time: u64) -> String {
        match self.key_use {
            KeyUse::Log => text.to_owned(),
            KeyUse::Witness => format!("cosignature/v1\ntime {time}\n{text}"),
        }
    }

    fn accepts(&self, text: &str, signature: &[u8]) -> bool {
        let (time, signature) = match (self.key_use, signature.split_first_chunk()) {
            (KeyUse::Witness, Some((time, rest))) => (u64::from_be_bytes(*time), rest),
            _ => (0, signature),
        };
        let message = self.message(text, time);
        let valid = |signature| self.key.verify(message.as_bytes(), signature).is_ok();
        i64::try_from(time).is_ok() && signature.try_into().is_ok_and(valid)
    }
}

impl fmt::Display for VerifierKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+{}+{}", self.name, hex::encode(self.id()), base64(self.typed_key()))
    }
}

impl FromStr for VerifierKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let expected = |expected| Error::Malformed { what: "verifier key", expected };
        let parts: Vec<&str> = text.splitn(3, '+').collect();
        let [name, id, key] = parts[..] else { return Err(expected("NAME+ID+KEY")) };
        let typed_key = from_base64(key).ok_or_else(|| expected("a key in base64"))?;
        let (key_use, key) = match typed_key.split_last_chunk() {
            Some(([1], key)) => (KeyUse::Log, key),
            Some(([4], key)) => (KeyUse::Witness, key),
            _ => return Err(expected("an Ed25519 key, of type 1 (log) or 4 (witness)")),
        };
        let key = Self::new(name, key_use, PublicKey::from_bytes(*key))?;
        let matches = id.eq_ignore_ascii_case(&hex::encode(key.id()));
        if matches { Ok(key) } else { Err(expected("an id that matches the name and the key")) }
    }
}

serde_as_text!(VerifierKey);

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '+' || c.is_whitespace() || c.is_control())
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct SignatureLine {
    name: String,
    id: [u8; 4],
    signature: Vec<u8>,
}

impl SignatureLine {
    fn parse(line: &str) -> Option<Self> {
        let (name, bytes) = line.strip_prefix("— ")?.strip_suffix('\n')?.split_once(' ')?;
        let bytes = from_base64(bytes)?;
        let (id, signature) = bytes.split_first_chunk()?;
        let line = Self { name: name.to_owned(), id: *id, signature: signature.to_vec() };
        (is_name(name) && !signature.is_empty()).then_some(line)
    }

    fn is_by(&self, key: &VerifierKey) -> bool {
        self.name == key.name && self.id == key.id()
    }
}

impl fmt::Display for SignatureLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "— {} {}", self.name, base64([&self.id[..], &self.signature].concat()))
    }
}

/// Text with signatures, none of them checked yet. It prints exactly as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    text: String,
    signatures: Vec<SignatureLine>,
}

impl Note {
    pub(crate) fn signed(text: String, name: &VerifierKey, key: &SecretKey, time: u64) -> Self {
        let mut signature = match name.key_use {
            KeyUse::Log => Vec::new(),
            KeyUse::Witness => time.to_be_bytes().to_vec(),
        };
        signature.extend(key.sign(name.message(&text, time).as_bytes()));
        let line = SignatureLine { name: name.name.clone(), id: name.id(), signature };
        Self { text, signatures: vec![line] }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names on its signature lines. None of them is verified.
    pub fn signers(&self) -> impl Iterator<Item = &str> {
        self.signatures.iter().map(|line| line.name.as_str())
    }

    /// Checks every signature that claims to be by `key`, and that there is one.
    pub fn verify(&self, key: &VerifierKey) -> Result<()> {
        let mut lines = self.signatures.iter().filter(|line| line.is_by(key)).peekable();
        if lines.peek().is_none() {
            Err(Error::NotSigned { key: key.to_string() })
        } else if lines.all(|line| key.accepts(&self.text, &line.signature)) {
            Ok(())
        } else {
            Err(Error::BadSignature { key: key.to_string() })
        }
    }

    pub(crate) fn keep_only(&mut self, key: &VerifierKey) {
        self.signatures.retain(|line| line.is_by(key));
        self.signatures.truncate(1);
    }

    pub(crate) fn signature_lines(&self) -> String {
        self.signatures.iter().map(SignatureLine::to_string).collect()
    }

    /// Takes over the signature by `key` among `lines`, if it is valid, in place of an older one.
    pub(crate) fn add_signature(&mut self, key: &VerifierKey, lines: &str) -> Result<()> {
        let offered: Self = format!("{}\n{lines}", self.text).parse()?;
        offered.verify(key)?;
        // Lines with a blank one among them would have been checked against a longer text.
        if offered.text != self.text {
            return Err(Error::NotSigned { key: key.to_string() });
        }
        self.signatures.retain(|line| !line.is_by(key));
        self.signatures.extend(offered.signatures.into_iter().find(|line| line.is_by(key)));
        Ok(())
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.text, self.signature_lines())
    }
}

impl FromStr for Note {
    type Err = Error;

    fn from_str(note: &str) -> Result<Self> {
        let expected = |expected| Error::Malformed { what: "signed note", expected };
        if note.len() > MAX_NOTE_BYTES {
            return Err(expected("at most 256 KiB"));
        }
        if note.contains(|c| c < ' ' && c != '\n') {
            return Err(expected("lines that end in LF alone, and no other control character"));
        }
        let (text, lines) =
            note.rsplit_once("\n\n").ok_or_else(|| expected("a blank line, then signatures"))?;
        let signatures = lines
            .split_inclusive('\n')
            .map(SignatureLine::parse)
            .collect::<Option<Vec<_>>>()
            .filter(|signatures| (1..=MAX_SIGNATURES).contains(&signatures.len()))
            .ok_or_else(|| expected("1 to 100 whole signature lines"))?;
        Ok(Self { text: format!("{text}\n"), signatures })
    }
}
