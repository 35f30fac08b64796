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

/// The log's public objects, each fetched when it is asked for.
impl Source for Client {
    fn get(&self, id: Id) -> Result<bytes::Bytes, Error> {
        match self.download(Area::Public, &Objects::new(), &[id].into()) {
            Ok(fetched) => fetched.get(id),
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
        Ok((entry, bundle.objects))
    }

    /// A public tree, of which `have` may hold any part.
    pub fn tree(&self, tree: Held, have: &impl Source) -> Result<Files> {
        let fetched = self.lacking(Area::Public, have, [tree.id()])?;
        Ok(tree.files(&Layered(&fetched, have), &Objects::new())?)
    }

    /// Fetches what `have` lacks below these nodes. Blobs that the log has removed are left out.
    pub(super) fn lacking(
        &self,
        area: Area,
        have: &impl Source,
        nodes: impl IntoIterator<Item = Id>,
    ) -> Result<Objects> {
        let (mut fetched, mut seen, mut blobs) = (Objects::new(), BTreeSet::new(), BTreeSet::new());
        let mut level: BTreeSet<Id> = nodes.into_iter().collect();
        while !level.is_empty() {
            fetched.merge(self.download(area, have, &level)?);
            let mut below = BTreeSet::new();
            for id in level {
                let bytes = Layered(&fetched, have).get(id)?;
                for link in outline(&bytes).map_err(|source| Error::BadNode { id, source })?.links {
                    match link {
                        AnyLink::Node(id) if seen.insert(id) => drop(below.insert(id)),
                        AnyLink::Blob(id) => drop(blobs.insert(id)),
                        _ => {}
                    }
                }
            }
            level = below;
        }
        fetched.merge(self.download(area, have, &blobs)?);
        Ok(fetched)
    }

    fn download(&self, area: Area, have: &impl Source, ids: &BTreeSet<Id>) -> Result<Objects> {
        let (mut fetched, mut wanted) = (Objects::new(), Vec::new());
        for id in ids {
            wanted.extend((!have.contains(*id)?).then_some(*id));
        }
        for ids in wanted.chunks(MAX_IDS) {
            let mut asked = Ids { ids: ids.to_vec() };
            // An answer holds as many as fit, and none once only removed blobs are left.
            while !asked.ids.is_empty() {
                let answer = match area {
                    Area::Public => self.send(&Method::POST, "/v1/objects", |it| it.json(&asked)),
                    Area::Withheld => self.post_signed("/v1/withheld", &asked),
                };
                let mut objects = answer?.bundle()?.objects;
                objects.retain(|id| asked.ids.binary_search(&id).is_ok());
                if objects.is_empty() {
                    break;
                }
                asked.ids.retain(|id| objects.get(*id).is_err());
                fetched.merge(objects);
            }
        }
        Ok(fetched)
    }
}
