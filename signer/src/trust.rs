//! Which logs and witnesses an auditor believes (c2sp.org/tlog-policy).
//!
//! The verifier offers [`Trust`] to outsiders, so what is not hidden of it must stay.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use crate::text::from_decimal;
use crate::{Error, KeyUse, Result, SignedCheckpoint, VerifierKey};

const MAX_FILE_BYTES: u64 = 256 << 10;

/// Pinned log keys, and the witnesses that must have cosigned a checkpoint.
///
/// As text it is a C2SP trust policy, or just log keys, one to a line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    logs: Vec<VerifierKey>,
    /// A group comes after its members, and names them by position.
    parties: Vec<Party>,
    quorum: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Party {
    Witness(KnownWitness),
    Group { needed: usize, members: Vec<usize> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownWitness {
    pub key: VerifierKey,
    /// Where it takes checkpoints.
    pub url: Option<String>,
}

#[doc(hidden)]
impl From<VerifierKey> for Trust {
    fn from(log: VerifierKey) -> Self {
        Self::from_iter([log])
    }
}

#[doc(hidden)]
impl FromIterator<VerifierKey> for Trust {
    fn from_iter<I: IntoIterator<Item = VerifierKey>>(logs: I) -> Self {
        Self { logs: logs.into_iter().collect(), ..Self::default() }
    }
}

impl Trust {
    /// Reads a file of that text. `parse` reads the text itself.
    #[expect(clippy::disallowed_types, reason = "it reads the trust file")]
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut text) = (path.as_ref(), String::new());
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(Error::io("read", path))?;
        text.parse().map_err(Error::file(path))
    }

    #[doc(hidden)]
    pub fn logs(&self) -> &[VerifierKey] {
        &self.logs
    }

    #[doc(hidden)]
    pub fn witnesses(&self) -> impl Iterator<Item = &KnownWitness> {
        self.parties.iter().filter_map(|party| match party {
            Party::Witness(witness) => Some(witness),
            Party::Group { .. } => None,
        })
    }

    /// The trusted key that signed `checkpoint`, whatever the witnesses say.
    #[doc(hidden)]
    pub fn signer_of(&self, checkpoint: &SignedCheckpoint) -> Result<&VerifierKey> {
        let origin = &checkpoint.unverified().origin;
        let mut refusal = Error::UnknownLog { origin: origin.clone() };
        for key in self.logs.iter().filter(|key| key.name() == origin) {
            match checkpoint.verify(key) {
                Ok(_) => return Ok(key),
                Err(error @ Error::NotSigned { .. }) => refusal = error,
                Err(error) => return Err(error),
            }
        }
        Err(refusal)
    }

    /// Checks that a trusted log signed `checkpoint`, and returns the quorum that cosigned it.
    #[doc(hidden)]
    pub fn check(&self, checkpoint: &SignedCheckpoint) -> Result<Vec<VerifierKey>> {
        self.signer_of(checkpoint)?;
        self.check_quorum(checkpoint)
    }

    /// The known witnesses that cosigned `checkpoint`, if they make a quorum.
    #[doc(hidden)]
    pub fn check_quorum(&self, checkpoint: &SignedCheckpoint) -> Result<Vec<VerifierKey>> {
        let (mut satisfied, mut cosigners) = (Vec::<bool>::new(), Vec::new());
        for party in &self.parties {
            satisfied.push(match party {
                Party::Witness(witness) => match checkpoint.note().verify(&witness.key) {
                    Err(Error::NotSigned { .. }) => false,
                    Err(error) => return Err(error),
                    Ok(()) => {
                        cosigners.push(witness.key.clone());
                        true
                    }
                },
                Party::Group { needed, members } => {
                    members.iter().filter(|member| satisfied[**member]).count() >= *needed
                }
            });
        }
        if self.quorum.is_none_or(|quorum| satisfied[quorum]) {
            return Ok(cosigners);
        }
        let absent = self.witnesses().filter(|witness| !cosigners.contains(&witness.key));
        Err(Error::NoQuorum { absent: absent.map(|witness| witness.key.name().into()).collect() })
    }
}

impl FromStr for Trust {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        require(text.len() as u64 <= MAX_FILE_BYTES, "at most 256 KiB")?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let mut parser = Parser::default();
        for (index, line) in text.split(['\n', '\r']).enumerate() {
            let words: Vec<&str> = line.split_ascii_whitespace().collect();
            let located = |source| Error::Line { number: index + 1, source: Box::new(source) };
            parser.line(&words).map_err(located)?;
        }
        let Parser { trust, has_quorum, .. } = parser;
        require(has_quorum || trust.parties.is_empty(), "a `quorum` line after the witnesses")?;
        require(has_quorum || !trust.logs.is_empty(), "a log's verifier key")?;
        Ok(trust)
    }
}

#[derive(Default)]
struct Parser<'a> {
    trust: Trust,
    names: BTreeMap<&'a str, usize>,
    grouped: BTreeSet<usize>,
    has_quorum: bool,
}

impl<'a> Parser<'a> {
    fn line(&mut self, words: &[&'a str]) -> Result<()> {
        match *words {
            [] => Ok(()),
            [first, ..] if first.starts_with('#') => Ok(()),
            [key] | ["log", key] | ["log", key, _] => {
                let key = key_for(KeyUse::Log, key, self.trust.logs.iter())?;
                self.trust.logs.push(key);
                Ok(())
            }
            ["witness", name, key] | ["witness", name, key, _] => {
                let others = self.trust.witnesses().map(|witness| &witness.key);
                let key = key_for(KeyUse::Witness, key, others)?;
                let url = words.get(3).map(|url| (*url).to_owned());
                self.define(name, Party::Witness(KnownWitness { key, url }))
            }
            ["group", name, needed, ref members @ ..] => self.group(name, needed, members),
            ["quorum", name] => {
                require(!self.has_quorum, "one `quorum` line")?;
                self.has_quorum = true;
                self.trust.quorum = (name != "none").then(|| self.find(name)).transpose()?;
                Ok(())
            }
            _ => require(false, "a verifier key, or `log`, `witness`, `group` or `quorum`"),
        }
    }

    fn group(&mut self, name: &'a str, needed: &str, members: &[&str]) -> Result<()> {
        let members: Vec<_> = members.iter().map(|name| self.find(name)).collect::<Result<_>>()?;
        let once = members.iter().all(|member| self.grouped.insert(*member));
        require(once, "each name to be a group's member once at most")?;
        let needed = match needed {
            "all" => members.len(),
            "any" => 1,
            count => from_decimal(count).and_then(|count| count.try_into().ok()).unwrap_or(0),
        };
        require((1..=members.len()).contains(&needed), "`all`, `any` or a count of its members")?;
        self.define(name, Party::Group { needed, members })
    }

    fn define(&mut self, name: &'a str, party: Party) -> Result<()> {
        let earlier = self.names.insert(name, self.trust.parties.len());
        self.trust.parties.push(party);
        require(earlier.is_none() && name != "none", "a name that is not taken")
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.names.get(name).copied().ok_or(malformed("names that earlier lines define"))
    }
}

fn key_for<'a>(
    key_use: KeyUse,
    text: &str,
    mut others: impl Iterator<Item = &'a VerifierKey>,
) -> Result<VerifierKey> {
    let key: VerifierKey = text.parse()?;
    require(key.key_use() == key_use, "a log's key for a log, and a witness's for a witness")?;
    require(others.all(|other| other.key() != key.key()), "each key once")?;
    Ok(key)
}

fn malformed(expected: &'static str) -> Error {
    Error::Malformed { what: "trust policy", expected }
}

fn require(holds: bool, expected: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(malformed(expected)) }
}
