//! Fetching by id. A bundle's objects are checked as it is read, so the hub can only withhold.

use std::collections::BTreeSet;

use benchproof_objects::{AnyLink, Error, Files, Held, Id, Layered, Objects, Source, outline};
use benchproof_rules::Verified;
use benchproof_signer::Receipt;
use reqwest::Method;

use super::wire::{Code, Ids, MAX_IDS, RECEIPT_FILE};
use super::{Client, HubError, Result};

#[derive(Clone, Copy)]
pub(super) enum Area {
    Public,
    Withheld,
}

/// Given each answer's objects as they come, so that no more than one need be in memory.
pub(super) type Keep<'a> = &'a mut dyn FnMut(Objects) -> Result<()>;

/// The log's public objects, each fetched when it is asked for. `Missing` is the hub's own word.
impl Source for Client {
    fn get(&self, id: Id) -> Result<bytes::Bytes, Error> {
        let mut fetched = Objects::new();
        let outcome = self.download(Area::Public, &[id], &mut into(&mut fetched));
        match outcome {
            Ok(()) => fetched.get(id),
            Err(error) if error.code() == Some(Code::NotFound) => Err(Error::Missing { id }),
            Err(error) => Err(Error::Fetch { id, from: self.url().into(), source: error.into() }),
        }
    }

    fn contains(&self, id: Id) -> Result<bool, Error> {
        match Source::get(self, id) {
            Err(Error::Missing { .. }) => Ok(false),
            found => found.map(|_| true),
        }
    }
}

impl Client {
    /// A record that is proved to be in the log, with the nodes that it links to.
    pub fn record(&self, id: impl Into<Id>) -> Result<(Verified, Objects)> {
        let id = id.into();
        let bundle = self.ask(&format!("/v1/records/{id}"))?.bundle()?;
        let receipt = bundle.attachments.file(RECEIPT_FILE).map_or(&[][..], |bytes| bytes);
        let receipt = String::from_utf8_lossy(receipt).parse::<Receipt>();
        let receipt = receipt.map_err(HubError::Untrue)?;
        receipt.verify(self.trust()).map_err(HubError::Untrue)?;
        let entry = Verified::read(&bundle.objects, receipt.leaf.attestation)?;
        if entry.id != id {
            return Err(HubError::WrongAnswer("it sent another record"));
        }
        let (mut objects, mut rest) = (bundle.objects, Objects::new());
        self.fetch_nodes(Area::Public, &objects, [id].into(), &mut into(&mut rest))?;
        objects.merge(rest);
        Ok((entry, objects))
    }

    /// A public tree, of which `have` may hold any part.
    pub fn tree(&self, tree: Held, have: &impl Source) -> Result<Files> {
        let mut fetched = Objects::new();
        let nodes = [tree.id()].into();
        let blobs = self.fetch_nodes(Area::Public, have, nodes, &mut into(&mut fetched))?;
        self.download(Area::Public, &absent(have, blobs)?, &mut into(&mut fetched))?;
        Ok(tree.files(&Layered(&fetched, have), &Objects::new())?)
    }

    /// Fetches the nodes that `have` lacks, from these down, and returns the blobs below them.
    /// What the hub does not have is left out.
    pub(super) fn fetch_nodes(
        &self,
        area: Area,
        have: &impl Source,
        mut level: BTreeSet<Id>,
        keep: Keep<'_>,
    ) -> Result<BTreeSet<Id>> {
        let (mut seen, mut blobs) = (level.clone(), BTreeSet::new());
        while !level.is_empty() {
            let (mut below, mut wanted) = (BTreeSet::new(), Vec::new());
            let mut walk = |id, bytes: &[u8]| -> Result<()> {
                for link in outline(bytes).map_err(|source| Error::BadNode { id, source })?.links {
                    match link {
                        AnyLink::Node(id) if seen.insert(id) => drop(below.insert(id)),
                        AnyLink::Blob(id) => drop(blobs.insert(id)),
                        _ => {}
                    }
                }
                Ok(())
            };
            for id in level {
                match have.contains(id)? {
                    true => walk(id, &have.get(id)?)?,
                    false => wanted.push(id),
                }
            }
            self.download(area, &wanted, &mut |nodes| {
                nodes.iter().try_for_each(|(id, bytes)| walk(id, bytes))?;
                keep(nodes)
            })?;
            level = below;
        }
        Ok(blobs)
    }

    /// What the hub does not have is left out.
    pub(super) fn download(&self, area: Area, ids: &[Id], keep: Keep<'_>) -> Result<()> {
        for ids in ids.chunks(MAX_IDS) {
            let mut left = BTreeSet::from_iter(ids.iter().copied());
            // An answer holds as many as fit, and none once the hub has none of the rest.
            while !left.is_empty() {
                let asked = Ids { ids: left.iter().copied().collect() };
                let answer = match area {
                    Area::Public => self.send(&Method::POST, "/v1/objects", |it| it.json(&asked)),
                    Area::Withheld => self.post_signed("/v1/withheld", &asked),
                };
                let mut objects = match answer {
                    Err(error) if left.len() > 1 && error.may_be_for_size(0) => {
                        let mut halves = asked.ids.chunks(left.len().div_ceil(2));
                        halves.try_for_each(|half| self.download(area, half, keep))?;
                        break;
                    }
                    answer => answer?.bundle()?.objects,
                };
                objects.retain(|id| left.remove(&id));
                if objects.is_empty() {
                    break;
                }
                keep(objects)?;
            }
        }
        Ok(())
    }
}

pub(super) fn absent(have: &impl Source, ids: BTreeSet<Id>) -> Result<Vec<Id>> {
    let mut absent = Vec::new();
    for id in ids {
        absent.extend((!have.contains(id)?).then_some(id));
    }
    Ok(absent)
}

fn into(all: &mut Objects) -> impl FnMut(Objects) -> Result<()> {
    |objects| {
        all.merge(objects);
        Ok(())
    }
}
