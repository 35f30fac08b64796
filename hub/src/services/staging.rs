//! Blobs that wait for the rest of their upload. They lie outside the store, where no request can
//! read them, and need no sync: each is checked against its id again when it is used.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use benchproof_archive::Upload;
use benchproof_archive::hub::wire::Code;
use benchproof_objects::Id;
use benchproof_rules::records::ClaimId;
use benchproof_store::Spool;

use super::policy::{Sender, claim_in};
use crate::error::Error;
use crate::problem::{Refused, Reply};
use crate::state::locked;

const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Past either, the upload that has waited longest is dropped, those on probation first.
const MAX_UPLOADS: usize = 1024;
const MAX_STAGED_BYTES: u64 = 32 << 30;

pub(crate) struct Staging {
    folder: PathBuf,
    uploads: Mutex<HashMap<Id, Unfinished>>,
}

struct Unfinished {
    /// Unknown for one that a restart found, until its manifest comes again.
    sender: Option<Sender>,
    claim: Option<ClaimId>,
    wanted: BTreeSet<Id>,
    bytes: u64,
    limit: u64,
    touched: Instant,
}

impl Unfinished {
    fn is_vouched(&self) -> bool {
        self.sender == Some(Sender::Vouched)
    }
}

/// The blobs that a record links to, and that neither came with it nor are in the store.
#[derive(Default)]
pub(crate) struct Lacking {
    pub(crate) public: BTreeSet<Id>,
    pub(crate) withheld: BTreeSet<Id>,
}

impl Lacking {
    pub(crate) fn is_empty(&self) -> bool {
        self.public.is_empty() && self.withheld.is_empty()
    }
}

impl Staging {
    pub(crate) fn new(folder: PathBuf) -> Self {
        let listed = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
        let found = listed(folder.clone()).filter_map(|upload| {
            let record = upload.file_name().to_str()?.parse().ok()?;
            let bytes = listed(upload.path()).flat_map(|it| it.metadata()).map(|it| it.len()).sum();
            let (wanted, touched) = (BTreeSet::new(), Instant::now());
            Some((
                record,
                Unfinished { sender: None, claim: None, wanted, bytes, limit: 0, touched },
            ))
        });
        Self { uploads: Mutex::new(found.collect()), folder }
    }

    /// Who announced a blob, how many more bytes its upload may bring, and how many in all.
    pub(crate) fn awaiting(&self, record: Id, object: Id) -> Reply<(Sender, u64, u64)> {
        let uploads = locked(&self.uploads);
        let upload = uploads.get(&record).filter(|it| it.wanted.contains(&object));
        let left =
            |it: &Unfinished| Some((it.sender?, it.limit.saturating_sub(it.bytes), it.limit));
        upload.and_then(left).ok_or_else(|| unwanted(object))
    }

    pub(crate) fn probation_bytes(&self, except: Option<Id>) -> u64 {
        let uploads = locked(&self.uploads);
        let theirs = uploads.iter().filter(|(id, it)| !it.is_vouched() && Some(**id) != except);
        theirs.map(|(_, upload)| upload.bytes).sum()
    }

    pub(crate) fn has(&self, record: Id) -> bool {
        locked(&self.uploads).contains_key(&record)
    }

    /// Adds the staged blobs to `upload`, and returns those that are still to come.
    pub(crate) fn complete(
        &self,
        upload: &mut Upload,
        lacking: &Lacking,
        sender: Sender,
        limit: u64,
    ) -> Reply<Vec<Id>> {
        let mut spool = Spool::in_folder(&self.folder);
        let (record, mut wanted, mut bytes) = (upload.entry.id, BTreeSet::new(), 0);
        let areas =
            [(&lacking.public, &mut upload.objects), (&lacking.withheld, &mut upload.withheld)];
        for (ids, objects) in areas {
            for id in ids {
                match fs::read(self.folder_of(record).join(id.to_string())) {
                    Ok(blob) if Id::of(&blob) == *id => {
                        bytes += blob.len() as u64;
                        spool.keep(objects, blob.into())?;
                    }
                    _ => drop(wanted.insert(*id)),
                }
            }
        }
        let ids = wanted.iter().copied().collect();
        let (claim, touched) = (claim_in(&upload.entry.record.body), Instant::now());
        let unfinished = Unfinished { sender: Some(sender), claim, wanted, bytes, limit, touched };
        let mut uploads = locked(&self.uploads);
        // A claim has one upload, or it would be enough to crowd out all others.
        let rival =
            uploads.iter().find(|(id, it)| claim.is_some() && it.claim == claim && **id != record);
        let rival = rival.map(|(id, _)| *id);
        uploads.insert(record, unfinished);
        drop(uploads);
        rival.into_iter().for_each(|rival| self.discard(rival));
        self.make_room();
        Ok(ids)
    }

    pub(crate) fn accept(&self, record: Id, object: Id, bytes: &[u8]) -> Reply<()> {
        if Id::of(bytes) != object {
            return Err(Refused::new(Code::WrongObject, format!("it does not hash to {object}")));
        }
        let mut uploads = locked(&self.uploads);
        let upload = uploads.get_mut(&record).filter(|it| it.wanted.contains(&object));
        let upload = upload.ok_or_else(|| unwanted(object))?;
        if upload.bytes + bytes.len() as u64 > upload.limit {
            return Err(Refused::past_limit("the upload", upload.limit));
        }
        upload.wanted.remove(&object);
        (upload.bytes, upload.touched) = (upload.bytes + bytes.len() as u64, Instant::now());
        drop(uploads);
        self.make_room();

        let folder = self.folder_of(record);
        let written = fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(object.to_string()), bytes));
        written.map_err(Error::io("write in", &folder)).map_err(Refused::fault)
    }

    pub(crate) fn discard(&self, record: Id) {
        locked(&self.uploads).remove(&record);
        // If this fails, `expire` removes the folder later.
        drop(fs::remove_dir_all(self.folder_of(record)));
    }

    pub(crate) fn expire(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            let is_old = written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR));
            if let Some(record) = entry.file_name().to_str().and_then(|name| name.parse().ok())
                && is_old
            {
                self.discard(record);
            }
        }
    }

    fn make_room(&self) {
        while let Some(record) = self.one_too_many() {
            self.discard(record);
        }
    }

    fn one_too_many(&self) -> Option<Id> {
        let uploads = locked(&self.uploads);
        let bytes: u64 = uploads.values().map(|upload| upload.bytes).sum();
        let oldest = uploads.iter().min_by_key(|(_, it)| (it.is_vouched(), it.touched))?;
        (uploads.len() > MAX_UPLOADS || bytes > MAX_STAGED_BYTES).then_some(*oldest.0)
    }

    fn folder_of(&self, record: Id) -> PathBuf {
        self.folder.join(record.to_string())
    }
}

/// The client goes back to its manifest, which says what is wanted now.
fn unwanted(object: Id) -> Refused {
    Refused::not_found(format_args!("push that is waiting for {object}"))
}
