//! Blobs that wait for the rest of their upload. They lie outside the store, where no request can
//! read them, and need no sync: each is checked against its id again when it is used.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use benchproof_archive::Upload;
use benchproof_archive::hub::wire::{Code, MAX_UPLOAD_BYTES};
use benchproof_objects::Id;

use crate::error::Error;
use crate::problem::{Refused, Reply};
use crate::state::locked;

const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Past either, the upload that has waited longest is dropped.
const MAX_UPLOADS: usize = 1024;
const MAX_STAGED_BYTES: u64 = 8 << 30;

pub(crate) struct Staging {
    folder: PathBuf,
    uploads: Mutex<HashMap<Id, Unfinished>>,
}

struct Unfinished {
    wanted: BTreeSet<Id>,
    bytes: u64,
    touched: Instant,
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
        Self { folder, uploads: Mutex::default() }
    }

    pub(crate) fn has(&self, record: Id) -> bool {
        locked(&self.uploads).contains_key(&record)
    }

    /// Adds the staged blobs to `upload`, and returns those that are still to come.
    pub(crate) fn complete(&self, upload: &mut Upload, lacking: &Lacking) -> Reply<Vec<Id>> {
        let (record, mut wanted, mut bytes) = (upload.entry.id, BTreeSet::new(), 0);
        let areas =
            [(&lacking.public, &mut upload.objects), (&lacking.withheld, &mut upload.withheld)];
        for (ids, objects) in areas {
            for id in ids {
                match fs::read(self.folder_of(record).join(id.to_string())) {
                    Ok(blob) if Id::of(&blob) == *id => {
                        bytes += blob.len() as u64;
                        objects.put_blob(blob);
                    }
                    _ => drop(wanted.insert(*id)),
                }
            }
        }
        let ids = wanted.iter().copied().collect();
        let unfinished = Unfinished { wanted, bytes, touched: Instant::now() };
        locked(&self.uploads).insert(record, unfinished);
        self.make_room();
        Ok(ids)
    }

    pub(crate) fn accept(&self, record: Id, object: Id, bytes: &[u8]) -> Reply<()> {
        if Id::of(bytes) != object {
            return Err(Refused::new(Code::WrongObject, format!("it does not hash to {object}")));
        }
        let mut uploads = locked(&self.uploads);
        // The client goes back to its manifest, which says what is wanted now.
        let Some(upload) = uploads.get_mut(&record).filter(|it| it.wanted.contains(&object)) else {
            return Err(Refused::not_found(format_args!("push that is waiting for {object}")));
        };
        if upload.bytes + bytes.len() as u64 > MAX_UPLOAD_BYTES {
            return Err(Refused::past_limit("the upload", MAX_UPLOAD_BYTES));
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
        let oldest = uploads.iter().min_by_key(|(_, upload)| upload.touched)?;
        (uploads.len() > MAX_UPLOADS || bytes > MAX_STAGED_BYTES).then_some(*oldest.0)
    }

    fn folder_of(&self, record: Id) -> PathBuf {
        self.folder.join(record.to_string())
    }
}
