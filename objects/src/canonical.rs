//! The subset of RFC 8785 that nodes are written in.
//!
//! [`outline`] accepts exactly the bytes that re-encoding would give back. It checks them in one
//! pass and builds no values, because an audit reads millions of nodes.

use std::ops::Range;

use serde::Serialize;

use crate::{AnyLink, Id};

pub const MAX_NODE_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 32;
const MAX_INTEGER: u64 = (1 << 53) - 1;

/// Why some bytes are not the node that was expected.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NodeError {
    #[error("it has {0} bytes, and the limit is {MAX_NODE_BYTES}")]
    TooLarge(usize),
    #[error("at byte {offset}, expected {expected}")]
    NotCanonical { offset: usize, expected: &'static str },
    #[error("it lacks a `kind` or a `version`")]
    NoHeader,
    #[error("its kind is {found:?}, where {expected:?} belongs")]
    WrongKind { expected: &'static str, found: String },
    #[error("version {version} of {kind:?} is unknown to this release; upgrade benchproof")]
    Unknown { kind: String, version: u64 },
    #[error(transparent)]
    #[doc(hidden)]
    Fields(#[from] serde_json::Error),
}

/// Any value as RFC 8785 JSON.
pub fn canonical_json(value: &impl Serialize) -> Result<Vec<u8>, NodeError> {
    Ok(serde_json_canonicalizer::to_vec(value)?)
}

/// What can be known of a node without knowing its kind.
#[derive(Debug)]
pub struct Outline<'a> {
    pub kind: &'a str,
    pub version: u64,
    pub links: Vec<AnyLink>,
    bytes: &'a [u8],
    header: [Range<usize>; 2],
}

impl Outline<'_> {
    /// The node as JSON without `kind` and `version`.
    pub(crate) fn fields(&self) -> Vec<u8> {
        let [kind, version] = &self.header;
        let around = [1..kind.start, kind.end..version.start, version.end..self.bytes.len() - 1];
        let mut json = Vec::with_capacity(self.bytes.len());
        json.push(b'{');
        for range in around {
            let members = &self.bytes[range];
            let members = members.strip_prefix(b",").unwrap_or(members);
            let members = members.strip_suffix(b",").unwrap_or(members);
            if json.len() > 1 && !members.is_empty() {
                json.push(b',');
            }
            json.extend_from_slice(members);
        }
        json.push(b'}');
        json
    }
}

/// Checks that `bytes` are a canonical node, and finds its kind, version and links.
pub fn outline(bytes: &[u8]) -> Result<Outline<'_>, NodeError> {
    if bytes.len() > MAX_NODE_BYTES {
        return Err(NodeError::TooLarge(bytes.len()));
    }
    let text = str::from_utf8(bytes).map_err(|error| NodeError::NotCanonical {
        offset: error.valid_up_to(),
        expected: "UTF-8",
    })?;
    let mut scanner = Scanner { bytes, at: 0, links: Vec::new(), kind: None, version: None };
    scanner.object(0)?;
    scanner.require(scanner.at == bytes.len(), "the end")?;

    let (Some(kind), Some(version)) = (scanner.kind, scanner.version) else {
        return Err(NodeError::NoHeader);
    };
    let name = text[kind.clone()].strip_prefix("\"kind\":\"").and_then(|s| s.strip_suffix('"'));
    let number = text[version.clone()].strip_prefix("\"version\":").and_then(|s| s.parse().ok());
    Ok(Outline {
        kind: name.ok_or(NodeError::NoHeader)?,
        version: number.ok_or(NodeError::NoHeader)?,
        links: scanner.links,
        bytes,
        header: [kind, version],
    })
}

type Scanned<T = ()> = Result<T, NodeError>;

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    links: Vec<AnyLink>,
    kind: Option<Range<usize>>,
    version: Option<Range<usize>>,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    fn expected(&self, expected: &'static str) -> NodeError {
        NodeError::NotCanonical { offset: self.at, expected }
    }

    fn require(&self, holds: bool, expected: &'static str) -> Scanned {
        if holds { Ok(()) } else { Err(self.expected(expected)) }
    }

    fn eat<const N: usize>(&mut self, token: &[u8; N]) -> bool {
        let found = self.rest().first_chunk() == Some(token);
        self.at += if found { N } else { 0 };
        found
    }

    fn expect<const N: usize>(&mut self, token: &[u8; N], expected: &'static str) -> Scanned {
        let found = self.eat(token);
        self.require(found, expected)
    }

    fn value(&mut self, depth: usize) -> Scanned {
        self.require(depth <= MAX_DEPTH, "at most 32 levels of nesting")?;
        match self.rest() {
            [b'{', b'"', b'$', ..] => self.link(),
            [b'{', ..] => self.object(depth),
            [b'[', ..] => self.array(depth),
            [b'"', ..] => self.string(),
            [b'-' | b'0'..=b'9', ..] => self.integer(),
            _ if self.eat(b"null") || self.eat(b"true") || self.eat(b"false") => Ok(()),
            _ => Err(self.expected("a value")),
        }
    }

    fn link(&mut self) -> Scanned {
        let link: fn(Id) -> AnyLink = if self.eat(b"{\"$blob\":\"") {
            AnyLink::Blob
        } else if self.eat(b"{\"$node\":\"") {
            AnyLink::Node
        } else {
            self.expect(b"{\"$withheld\":\"", "$blob, $node or $withheld")?;
            AnyLink::Withheld
        };
        let id = self.rest().get(..64).and_then(Id::from_hex);
        self.links.push(link(id.ok_or_else(|| self.expected("an id"))?));
        self.at += 64;
        self.expect(b"\"}", "the end of the link")
    }

    fn object(&mut self, depth: usize) -> Scanned {
        self.expect(b"{", "an object")?;
        if self.eat(b"}") {
            return Ok(());
        }
        let mut previous: &[u8] = b"";
        loop {
            let start = self.at;
            let key = self.key()?;
            // Not `<`: keys are short, and memcmp can be very slow on the first, empty one.
            self.require(previous.iter().lt(key), "keys in rising order, each once")?;
            self.value(depth + 1)?;
            match key {
                b"kind" if depth == 0 => self.kind = Some(start..self.at),
                b"version" if depth == 0 => self.version = Some(start..self.at),
                _ => {}
            }
            previous = key;
            if !self.eat(b",") {
                return self.expect(b"}", "`,` or `}`");
            }
        }
    }

    /// Keys are field names, never users' text, so that no text can pass for a link.
    fn key(&mut self) -> Scanned<&'a [u8]> {
        self.expect(b"\"", "a key")?;
        let rest = self.rest();
        let in_key = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        let key = &rest[..rest.iter().take_while(in_key).count()];
        self.at += key.len();
        self.expect(b"\":", "a key of a-z, 0-9 and _")?;
        Ok(key)
    }

    fn array(&mut self, depth: usize) -> Scanned {
        self.at += 1;
        if self.eat(b"]") {
            return Ok(());
        }
        loop {
            self.value(depth + 1)?;
            if !self.eat(b",") {
                return self.expect(b"]", "`,` or `]`");
            }
        }
    }

    fn string(&mut self) -> Scanned {
        self.at += 1;
        loop {
            let plain = |byte: &&u8| !matches!(byte, 0..0x20 | b'"' | b'\\');
            self.at += self.rest().iter().take_while(plain).count();
            self.at += match self.rest() {
                [b'"', ..] => return self.expect(b"\"", "the end of the string"),
                [b'\\', b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', b'0', b'0', b'0', b'0'..=b'7' | b'b' | b'e' | b'f', ..] => 6,
                [b'\\', b'u', b'0', b'0', b'1', b'0'..=b'9' | b'a'..=b'f', ..] => 6,
                _ => return Err(self.expected("a character in its shortest spelling")),
            };
        }
    }

    fn integer(&mut self) -> Scanned {
        let negative = self.eat(b"-");
        let rest = self.rest();
        let digits = &rest[..rest.iter().take_while(|byte| byte.is_ascii_digit()).count()];
        let shortest = matches!(digits, [b'1'..=b'9', ..]) || (digits == b"0" && !negative);
        let value = digits.iter().fold(0_u64, |value, digit| {
            value.saturating_mul(10).saturating_add(u64::from(digit - b'0'))
        });
        self.require(shortest && value <= MAX_INTEGER, "an integer within 2^53 - 1")?;
        self.at += digits.len();
        self.require(!matches!(self.rest(), [b'.' | b'e' | b'E', ..]), "an integer, not a float")
    }
}
