//! A local copy of the hub's log, for those who sign by it: operators, graders and reviewers.

use std::collections::BTreeSet;
use std::path::Path;

use benchproof_images::{Digest, Shelf};
use benchproof_objects::store_layout::LOG_FOLDER;
use benchproof_objects::{AnyLink, Held, Id};
use benchproof_rules::Verified;
use benchproof_rules::records::Body;
use benchproof_signer::{Leaf, SignedCheckpoint};
use benchproof_store::{Hold, Store, durable};
use rayon::prelude::*;

use super::objects::{Area, absent};
use super::wire::{CHECKPOINT_FILE, LEAVES_FILE, goes_in_batches};
use super::{Client, HubError, Result};
use crate::mirror::Location;
use crate::{Archive, Log, Logged, Upload, Upstream, UpstreamError};

impl Client {
    /// Opens the replica in `dir`, or makes it, and brings it up to date. Every signature and
    /// every admission is checked on the way in.
    pub fn replica(&self, dir: &Path) -> Result<Archive> {
        let log = dir.join(LOG_FOLDER);
        durable::create_folder(dir.parent().unwrap_or(dir))?;
        let lock = Hold::exclusive(&dir.with_extension("lock"))?;
        if !log.join(CHECKPOINT_FILE).exists() {
            let store = Store::open(dir).or_else(|_| Store::create(dir))?;
            let (leaves, checkpoint) = self.entries_from(0, &store)?;
            Log::create_copy(log, self.trust(), &leaves, &checkpoint)?;
        }
        drop(lock);
        let replica = Archive::over(self.replica_store(dir)?)?.following(Box::new(self.clone()))?;
        replica.erase_removed()?;
        Ok(replica)
    }

    /// The replica's objects. A public one that it lacks is fetched when it is read.
    pub fn replica_store(&self, dir: &Path) -> Result<Store> {
        let store = Store::open(dir)?;
        store.fetch_missing_from(Box::new(self.clone()));
        Ok(store)
    }

    /// Stores what admission reads of the entries, and returns their leaves with the checkpoint that they reach.
    fn entries_from(&self, first: u64, store: &Store) -> Result<(Vec<Leaf>, SignedCheckpoint)> {
        let (mut leaves, mut goal) = (Vec::new(), None);
        loop {
            let next = first + leaves.len() as u64;
            let page = self.ask(&format!("/v1/entries?from={next}"))?.bundle()?;
            let file = |name| page.attachments.file(name).map_or(&[][..], |bytes| bytes);
            // The first page's, since a busy log would keep ahead of a later one.
            let checkpoint =
                goal.map_or_else(|| SignedCheckpoint::parse(file(CHECKPOINT_FILE)), Ok);
            let checkpoint = checkpoint.map_err(HubError::Untrue)?;
            let size = checkpoint.verify(self.trust()).map_err(HubError::Untrue)?.size;
            let wanted = size.saturating_sub(next) as usize;

            let new = file(LEAVES_FILE).chunks(Leaf::BYTES).take(wanted).map(Leaf::decode);
            let new = new.collect::<Result<Vec<_>, _>>().map_err(HubError::Untrue)?;
            let verify = |leaf: &Leaf| {
                Verified::read(&page.objects, leaf.attestation).map(read_by_admission)
            };
            let nodes = new.par_iter().map(verify).collect::<Result<Vec<_>, _>>()?;
            store.put(&page.objects)?;
            // A page holds only so much of a large entry.
            let nodes = absent(store, nodes.into_iter().flatten().collect())?;
            self.download(Area::Public, &nodes, &mut |nodes| Ok(store.put(&nodes)?))?;
            leaves.extend(&new);
            match new.len() {
                count if count == wanted => return Ok((leaves, checkpoint)),
                0 => return Err(HubError::WrongAnswer("it holds back entries that it has signed")),
                _ => goal = Some(checkpoint),
            }
        }
    }
}

/// To be fetched in bulk. Any other node that admission reads is fetched as it is read.
fn read_by_admission(entry: Verified) -> Vec<Id> {
    let usages = match &entry.record.body {
        Body::Import(import) => import.trials.iter().map(|trial| trial.usage).collect(),
        Body::Submission(submission) => vec![submission.usage],
        _ => {
            let nodes = entry.links.iter().filter(|link| matches!(link, AnyLink::Node(_)));
            return nodes.map(|link| link.id()).collect();
        }
    };
    usages.into_iter().filter_map(|usage| Some(usage?.requests?.id())).collect()
}

impl Upstream for Client {
    fn pull(&self, store: &Store, log: &mut Log) -> Result<(), UpstreamError> {
        let (_hold, lock) = (store.hold()?, log.lock()?);
        let (leaves, checkpoint) = self.entries_from(log.size(), store)?;
        if checkpoint.unverified() != log.checkpoint().unverified() {
            log.adopt(&lock, &leaves, &checkpoint).map_err(|error| match error {
                benchproof_signer::Error::Io { .. } | benchproof_signer::Error::Store(_) => {
                    HubError::Log(error)
                }
                _ => HubError::Untrue(error),
            })?;
        }
        Ok(())
    }

    fn push(&self, upload: &Upload) -> Result<Logged, UpstreamError> {
        let pushed = Self::push(self, upload)?;
        Ok(Logged { id: pushed.id, index: pushed.index, new: pushed.new })
    }

    fn push_all(&self, uploads: &[Upload]) -> Result<Vec<Logged>, UpstreamError> {
        if let [upload] = uploads
            && !goes_in_batches(upload.entry.record.body.kind())
        {
            return Ok(vec![Upstream::push(self, upload)?]);
        }
        let pushed = Self::push_all(self, uploads)?.into_iter();
        Ok(pushed.map(|it| Logged { id: it.id, index: it.index, new: it.new }).collect())
    }

    fn fetch(&self, store: &Store, trees: &[Held]) -> Result<(), UpstreamError> {
        let ids = |hidden| {
            trees.iter().filter(move |it| it.is_withheld() == hidden).map(|it| it.id()).collect()
        };
        let keep = &mut |objects| Ok(store.put(&objects)?);
        let blobs = self.fetch_nodes(Area::Public, store, ids(false), keep)?;
        self.download(Area::Public, &absent(store, blobs)?, keep)?;
        let private = store.withheld();
        let keep = &mut |objects| Ok(private.put(&objects)?);
        let blobs = self.fetch_nodes(Area::Withheld, private, ids(true), keep)?;
        Ok(self.download(Area::Withheld, &absent(private, blobs)?, keep)?)
    }

    fn has_opening(&self, commitment: Id) -> Result<bool, UpstreamError> {
        let mut is_there = false;
        self.download(Area::Withheld, &[commitment], &mut |_| {
            is_there = true;
            Ok(())
        })?;
        Ok(is_there)
    }

    fn send_image(&self, from: &Shelf, image: Digest) -> Result<(), UpstreamError> {
        let send = |name: &str, bytes| {
            self.post_signed_bytes(&format!("/v1/images/{name}"), "application/octet-stream", bytes)
                .map(drop)
                .map_err(std::io::Error::other)
        };
        Ok(from.send(image, &self.url().parse::<Location>()?, &send)?)
    }

    fn withdraw_image(&self, image: Digest) -> Result<(), UpstreamError> {
        let path = format!("/v1/images/{image}.config");
        Ok(self.post_signed_bytes(&path, "application/octet-stream", Vec::new()).map(drop)?)
    }

    fn fetch_nodes(&self, store: &Store, roots: BTreeSet<Id>) -> Result<(), UpstreamError> {
        let keep = &mut |nodes| Ok(store.put(&nodes)?);
        Ok(Self::fetch_nodes(self, Area::Public, store, roots, keep).map(drop)?)
    }
}
