use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{fmt, fs, io, thread};

use benchproof_objects::store_layout::{
    FORMAT_FILE, PACKS_FOLDER, PACKS_LOCK, PROMISOR_FILE, check_format, format_line,
};
use benchproof_objects::{Error, Id, Objects, Result, Source};
use bytes::Bytes;

use super::{Area, Hold, remove_if_present};
use crate::durable;

/// While this is held, the indexes are not compacted, since no writer can go on during that.
pub(super) const SERVER_LOCK: &str = "server.lock";
/// The longest that new writers wait while upkeep waits for an earlier one.
const LONGEST_QUEUE: Duration = Duration::from_secs(1);

/// A store in a folder. Any number of threads and processes may use it at once.
///
/// Its objects are read through [`Source`].
pub struct Store {
    root: PathBuf,
    pub(super) public: Area,
    pub(super) withheld: Area,
    fallback: OnceLock<Box<dyn Source + Send>>,
    /// A server's hold on [`SERVER_LOCK`].
    serving: Option<Hold>,
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.root).finish()
    }
}

impl Store {
    /// Makes a store in a folder that is new or empty.
    pub fn create(root: impl AsRef<Path>) -> Result<Self> {
        let root = root.as_ref();
        if root.join(FORMAT_FILE).exists() {
            return Err(Error::StoreExists { path: root.to_owned() });
        }
        durable::create_folder(root)?;
        for entry in fs::read_dir(root).map_err(Error::io("list", root))? {
            let name = entry.map_err(Error::io("list", root))?.file_name();
            // An attempt that was cut short leaves these.
            let ours = [PACKS_FOLDER, "withheld", durable::TEMPORARY_PREFIX];
            if !ours.iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
                return Err(Error::NotEmpty { path: root.to_owned() });
            }
        }
        let withheld = root.join("withheld");
        for folder in [&root.join(PACKS_FOLDER), &withheld] {
            fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        }
        #[cfg(unix)]
        fs::set_permissions(&withheld, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .map_err(Error::io("restrict", &withheld))?;
        // A reader who cannot write could not make these, and needs them to keep packs in place.
        for area in [root, &withheld] {
            drop(Hold::shared(&area.join(PACKS_LOCK))?);
        }
        durable::write(&root.join(FORMAT_FILE), format_line().as_bytes())?;
        Self::open(root)
    }

    /// Reads nothing but the format's version. The index is opened when it is first needed.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        use io::ErrorKind::{NotADirectory, NotFound};
        let root = root.as_ref().to_owned();
        let format = match fs::read(root.join(FORMAT_FILE)) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Vec::new(),
            format => format.map_err(Error::io("open the store", &root))?,
        };
        check_format(&root, &format)?;
        let public = Area::new(&root, root.join("removed"));
        let withheld = Area::new(&root.join("withheld"), root.join("removed"));
        Ok(Self { root, public, withheld, fallback: OnceLock::new(), serving: None })
    }

    /// For a server: spends up to 128 MiB of memory on quicker small writes.
    #[must_use]
    #[doc(hidden)]
    pub fn expecting_many_writes(mut self) -> Self {
        self.public.index.expect_many_writes();
        // Without it, `pack` would at worst keep this server waiting.
        self.serving = Hold::shared(&self.root.join(SERVER_LOCK)).ok();
        self
    }

    /// The store's folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Content that is only committed to. Plain links never resolve there, and `gc` keeps it all.
    #[doc(hidden)]
    pub fn withheld(&self) -> &Area {
        &self.withheld
    }

    /// What is on this disk, with no fetching.
    #[doc(hidden)]
    pub fn public(&self) -> &Area {
        &self.public
    }

    /// See [`Area::put`]. Keep a [`hold`](Self::hold) until a root links to the objects.
    #[doc(hidden)]
    pub fn put(&self, objects: &Objects) -> Result<()> {
        self.public.put(objects)
    }

    /// The one public object whose id starts with `prefix`.
    pub fn resolve(&self, prefix: &str) -> Result<Id> {
        self.public.resolve(prefix)
    }

    /// Writes out an object of any size. No byte is written before all have been checked.
    pub fn copy_to(&self, id: Id, out: &mut dyn io::Write) -> Result<()> {
        if !self.contains(id)? {
            self.get(id)?;
        }
        self.public.copy_to(id, out)
    }

    /// Where the blobs are, if this store was copied without them.
    #[doc(hidden)]
    pub fn promisor(&self) -> Result<Option<String>> {
        let path = self.root.join(PROMISOR_FILE);
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            text => Ok(Some(text.map_err(Error::io("read", &path))?)),
        }
    }

    #[doc(hidden)]
    pub fn set_promisor(&self, location: Option<&str>) -> Result<()> {
        let path = self.root.join(PROMISOR_FILE);
        location.map_or_else(|| remove_if_present(&path), |to| durable::write(&path, to.as_bytes()))
    }

    /// From now on, `get` asks `source` for what is missing here, and keeps it. The first call wins.
    #[doc(hidden)]
    pub fn fetch_missing_from(&self, source: Box<dyn Source + Send>) {
        self.fallback.get_or_init(|| source);
    }

    /// Keeps `gc` waiting. A writer takes this before `put`, and drops it after its log append.
    #[doc(hidden)]
    pub fn hold(&self) -> Result<Hold> {
        let _turn = Hold::shared(&self.root.join("queue.lock"))?;
        Hold::shared(&self.root.join("writers.lock"))
    }

    /// Waits until no pack is in use and no writer has a hold, and keeps it so: the locks on both
    /// areas' packs, and the one that keeps writers out.
    pub(super) fn alone(&self) -> Result<([Hold; 2], Hold)> {
        let mut patience = Duration::from_millis(50);
        loop {
            let public = Hold::exclusive(&self.public.packs_lock())?;
            let withheld = Hold::exclusive(&self.withheld.packs_lock())?;
            // New writers queue behind this, or a stream of them would keep us out for good.
            let queue = Hold::exclusive(&self.root.join("queue.lock"))?;
            let since = Instant::now();
            while since.elapsed() < patience {
                if let Some(writers) = Hold::try_exclusive(&self.root.join("writers.lock"))? {
                    return Ok(([public, withheld], writers));
                }
                thread::sleep(Duration::from_millis(5));
            }
            // The writer that we wait for may be slow, or itself be waiting for one of these.
            drop((public, withheld, queue));
            thread::sleep(patience * 2);
            patience = (patience * 2).min(LONGEST_QUEUE);
        }
    }

    /// While these last, no pack of either area is merged away or deleted. Writers carry on.
    #[doc(hidden)]
    pub fn keep_packs(&self) -> Result<[Hold; 2]> {
        Ok([Hold::shared(&self.public.packs_lock())?, Hold::shared(&self.withheld.packs_lock())?])
    }

    /// A public object's size in bytes. It is read only if it has to be fetched.
    #[doc(hidden)]
    pub fn size_of(&self, id: Id) -> Result<u64> {
        match self.public.size_of(id) {
            Err(Error::Missing { .. }) => Ok(self.get(id)?.len() as u64),
            size => size,
        }
    }

    /// What [`cache`](Self::cache) last kept under `key`, unless the index was lost since.
    #[doc(hidden)]
    pub fn cached(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.public.index.cached(key)
    }

    /// Keeps a value that can be worked out again.
    #[doc(hidden)]
    pub fn cache(&self, key: &str, value: &[u8]) -> Result<()> {
        self.public.index.cache(key, value)
    }
}

impl Source for Store {
    fn size(&self, id: Id) -> Result<u64> {
        // A partial clone may yet fetch it.
        self.public.size_of(id).or_else(|_| Ok(self.get(id)?.len() as u64))
    }

    fn get(&self, id: Id) -> Result<Bytes> {
        match (self.public.get(id), self.fallback.get()) {
            (Err(Error::Missing { .. }), Some(source)) if !self.is_removed(id) => {
                let mut fetched = Objects::new();
                fetched.copy(&source.as_ref(), [id])?;
                let _hold = self.hold()?;
                self.put(&fetched)?;
                fetched.get(id)
            }
            (found, _) => found,
        }
    }

    fn contains(&self, id: Id) -> Result<bool> {
        self.public.contains(id)
    }

    fn sort_for_reading(&self, ids: &mut [Id]) {
        ids.sort_by_cached_key(|id| Some(self.public.index.locate(*id).ok()?.first()?.order()));
    }
}
