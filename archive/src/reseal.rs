//! Signing a submission again, so that it withholds what its log requires and no more.
//!
//! The nonce is kept, so resealing one bundle twice gives one record. `key` must be the signer's.

use benchproof_objects::{AnyLink, Held, Id, Link, Opening, closure};
use benchproof_rules::records::{Body, Record};
use benchproof_rules::{AttestationError, Verified};
use benchproof_signer::SecretKey;

use crate::Upload;

impl Upload {
    /// With its artifacts and evidence withheld. The salts derive from a signature that is never
    /// shown.
    pub fn withholding(self, key: &SecretKey) -> Result<Self, AttestationError> {
        self.resealed(key, |upload, field, tree| {
            let Held::Public(id) = tree else { return Ok(tree) };
            let seed = format!("benchproof salt {field} {}", upload.entry.id);
            let opening =
                Opening { salt: Id::of(&key.sign(seed.as_bytes())), content: Link::new(id) };
            let content = closure(&upload.objects, [AnyLink::Node(id)])?;
            upload.withheld.share(&upload.objects, content.ids())?;
            Ok(Held::Withheld(upload.withheld.put_node(&opening)?.id()))
        })
    }

    /// With its artifacts and evidence public.
    pub fn disclosing(self, key: &SecretKey) -> Result<Self, AttestationError> {
        let mut public = self.resealed(key, |upload, _, tree| {
            if !tree.is_withheld() {
                return Ok(tree);
            }
            let root = tree.tree(&upload.withheld)?;
            let content = closure(&upload.withheld, [AnyLink::Node(root.id())])?;
            upload.objects.share(&upload.withheld, content.ids())?;
            Ok(root.into())
        })?;
        public.withheld.retain(|_| false);
        Ok(public)
    }

    fn resealed(
        mut self,
        key: &SecretKey,
        hold: impl Fn(&mut Self, &str, Held) -> benchproof_objects::Result<Held>,
    ) -> Result<Self, AttestationError> {
        let Record { body: Body::Submission(mut run), origin, nonce, .. } =
            self.entry.record.clone()
        else {
            return Ok(self);
        };
        run.artifacts = hold(&mut self, "artifacts", run.artifacts)?;
        run.evidence = hold(&mut self, "evidence", run.evidence)?;
        // Whoever had the first signature could log the run a second time.
        let first = [self.entry.id, self.entry.attestation];
        self.objects.retain(|id| !first.contains(&id));
        self.entry =
            Verified::sign_with_nonce(key, origin.as_deref(), *run, nonce, &mut self.objects)?;
        Ok(self)
    }
}
