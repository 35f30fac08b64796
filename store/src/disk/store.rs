use std::path::{Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;

use super::{Area, Hold};
use crate::{Error, Id, Objects, Result, Source, durable};

const FORMAT_FILE: &str = "format";
const FORMAT_NAME: &str = "benchproof store ";
const FORMAT_VERSION: u64 = 1;

/// A store in a folder. Any number of threads and processes may use it at once.
#[derive(Debug)]
pub struct Store {
    root: PathBuf,
    public: Area,
    withheld: Area,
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
            let ours = ["packs", "withheld", durable::TEMPORARY_PREFIX];
            if !ours.iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
                return Err(Error::NotEmpty { path: root.to_owned() });
            }
        }
        let withheld = root.join("withheld");
        for folder in [&root.join("packs"), &withheld] {
            fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        }
        #[cfg(unix)]
        fs::set_permissions(&withheld, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .map_err(Error::io("restrict", &withheld))?;
        let format = format!("{FORMAT_NAME}{FORMAT_VERSION}\n");
        durable::write(&root.join(FORMAT_FILE), format.as_bytes())?;
        Self::open(root)
    }

    /// Reads nothing but the format's version. The index is opened when it is first needed.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        use io::ErrorKind::{InvalidData, NotADirectory, NotFound};
        let root = root.as_ref().to_owned();
        let format = match fs::read_to_string(root.join(FORMAT_FILE)) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidData) => {
                String::new()
            }
            format => format.map_err(Error::io("open the store", &root))?,
        };
        match format.strip_prefix(FORMAT_NAME).and_then(|number| number.trim_end().parse().ok()) {
            Some(FORMAT_VERSION) => {
                let (public, withheld) = (Area::new(&root), Area::new(&root.join("withheld")));
                Ok(Self { root, public, withheld })
            }
            Some(version) => Err(Error::NewerStore { path: root, version }),
            None => Err(Error::NotAStore { path: root }),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Content that is only committed to. Plain links never resolve there, and `gc` keeps it all.
    pub fn withheld(&self) -> &Area {
        &self.withheld
    }

    /// See [`Area::put`]. Keep a [`hold`](Self::hold) until a root links to the objects.
    pub fn put(&self, objects: &Objects) -> Result<()> {
        self.public.put(objects)
    }

    /// The one public object whose id starts with `prefix`.
    pub fn resolve(&self, prefix: &str) -> Result<Id> {
        self.public.resolve(prefix)
    }

    /// Keeps `gc` waiting. A writer takes this before `put`, and drops it after its log append.
    pub fn hold(&self) -> Result<Hold> {
        let _turn = Hold::shared(&self.root.join("queue.lock"))?;
        Hold::shared(&self.root.join("writers.lock"))
    }

    /// The public packs' files, for a reader that does not trust the index. None of them is
    /// merged away or deleted while the hold lasts.
    pub fn pack_files(&self) -> Result<(Hold, Vec<(Id, PathBuf)>)> {
        let hold = Hold::shared(&self.root.join("packs.lock"))?;
        let names = crate::pack::list(&self.public.packs)?.into_iter();
        Ok((hold, names.map(|name| (name, self.public.path_of(name))).collect()))
    }

    /// What [`cache`](Self::cache) last kept under `key`, unless the index was lost since.
    pub fn cached(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.public.index.cached(key)
    }

    /// Keeps a value that can be worked out again.
    pub fn cache(&self, key: &str, value: &[u8]) -> Result<()> {
        self.public.index.cache(key, value)
    }
}

impl Source for Store {
    fn get(&self, id: Id) -> Result<Bytes> {
        self.public.get(id)
    }

    fn contains(&self, id: Id) -> Result<bool> {
        self.public.contains(id)
    }
}
