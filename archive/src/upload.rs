use benchproof_formats::Bulk;
use benchproof_objects::{
    AnyLink, Bundle, Files, Held, Id, Layered, Link, Objects, Opening, Source, closure,
};
use benchproof_rules::records::{Body, RecordBody};
use benchproof_rules::{AttestationError, Ledger, Verified};
use benchproof_signer::SecretKey;
use benchproof_store::Store;

use crate::error::Rejection;

/// A record on its way into a log, with the objects that come with it.
#[derive(Clone, Debug)]
pub struct Upload {
    pub entry: Verified,
    pub objects: Objects,
    pub withheld: Objects,
}

/// The objects that a record is about to link to.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub objects: Objects,
    pub withheld: Objects,
}

impl Draft {
    /// Stores `files` in public, or else withheld.
    pub fn hold(&mut self, files: &Files, withhold: bool) -> benchproof_objects::Result<Held> {
        self.hold_with(files, &Bulk::default(), withhold)
    }

    pub fn hold_with(
        &mut self,
        files: &Files,
        bulk: &Bulk<'_>,
        withhold: bool,
    ) -> benchproof_objects::Result<Held> {
        let private = &mut self.withheld;
        match withhold {
            true => Held::withhold_tree(bulk.put_with(files, private)?, private),
            false => bulk.put_with(files, &mut self.objects).map(Held::from),
        }
    }

    pub fn sign(
        mut self,
        key: &SecretKey,
        origin: &str,
        body: impl RecordBody,
    ) -> Result<Upload, AttestationError> {
        let entry = Verified::sign(key, Some(origin), body, &mut self.objects)?;
        Ok(Upload { entry, objects: self.objects, withheld: self.withheld })
    }
}

impl Upload {
    /// Checks the signature of a bundle's one attestation.
    pub fn from_bundle(bundle: Bundle) -> Result<Self, Rejection> {
        let [attestation] = bundle.roots[..] else {
            return Err(Rejection::NotOneRecord(bundle.roots.len()));
        };
        let entry = Verified::read(&bundle.objects, attestation)?;
        Ok(Self { entry, objects: bundle.objects, withheld: bundle.withheld })
    }

    /// Checks that nothing the record links to is missing, and drops all else that came with it.
    pub(crate) fn settle(
        &mut self,
        store: &Store,
        earlier: &Draft,
        ledger: &Ledger,
    ) -> Result<(), Rejection> {
        let removed = ledger.removed();
        let public = Layered(&self.objects, Layered(&earlier.objects, store));
        let roots = [AnyLink::Blob(self.entry.attestation), AnyLink::Node(self.entry.id)];
        let linked = closure(&public, roots)?;
        require_all(&public, linked.blobs.difference(removed))?;

        // New withheld content must come whole: were it completed from the private area, a
        // guessed id would be confirmed, and its content handed to the uploader's own code.
        let private = Layered(&earlier.withheld, store.withheld());
        let mut openings = Vec::new();
        // A grade's inputs came with earlier entries, and it may say that they have been lost.
        let is_own = |id: &&Id| match &self.entry.record.body {
            Body::Grade(grade) => grade.output.id() == **id,
            _ => true,
        };
        for id in linked.withheld.iter().filter(is_own) {
            if ledger.is_hidden(Held::Withheld(*id)) && !private.contains(*id)? {
                self.withheld.node(Link::<Opening>::new(*id))?;
                openings.push(AnyLink::Node(*id));
            }
        }
        let hidden = closure(&self.withheld, openings)?;
        require_all(&self.withheld, hidden.blobs.iter())?;

        self.objects.retain(|id| linked.nodes.contains(&id) || linked.blobs.contains(&id));
        self.withheld.retain(|id| hidden.nodes.contains(&id) || hidden.blobs.contains(&id));
        let mut brought = self.objects.sizes().chain(self.withheld.sizes()).map(|(id, _)| id);
        brought.find(|id| removed.contains(id)).map_or(Ok(()), |id| Err(Rejection::Removed(id)))
    }
}

fn require_all<'a>(
    source: &impl Source,
    ids: impl Iterator<Item = &'a Id>,
) -> Result<(), Rejection> {
    for id in ids {
        if !source.contains(*id)? {
            return Err(benchproof_objects::Error::Missing { id: *id }.into());
        }
    }
    Ok(())
}
