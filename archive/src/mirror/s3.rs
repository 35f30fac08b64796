use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use benchproof_objects::Id;
use benchproof_verifier::ReadFiles;
use benchproof_verifier::copy::{CHECKPOINT, FOLDERS, PackFile};
use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, ClientConfigKey, Error as S3Error, GetOptions, ObjectStore,
    ObjectStoreExt, PutMode, PutOptions, RetryConfig, UpdateVersion,
};
use tokio::runtime::Runtime;

use super::objects::open_pack;
use super::{Error, Result, Transport, network_error};
use crate::publish::WriteFiles;

#[derive(Clone)]
pub(super) struct Bucket {
    s3: AmazonS3,
    prefix: Path,
    runtime: Arc<Runtime>,
}

/// With none, object_store would go and ask the cloud's metadata address, which is never done.
fn has_credentials(settings: &AmazonS3Builder) -> bool {
    let is_set = |key| settings.get_config_value(&key).is_some();
    is_set(Key::AccessKeyId)
        || is_set(Key::SecretAccessKey)
        || (is_set(Key::WebIdentityTokenFile) && is_set(Key::RoleArn))
}

impl Bucket {
    /// Without credentials, it reads as the public does.
    pub(super) fn for_reading(bucket: &str, prefix: &str) -> Result<Self> {
        let mut settings = AmazonS3Builder::from_env();
        if !has_credentials(&settings) {
            settings = settings
                .with_access_key_id("")
                .with_secret_access_key("")
                .with_skip_signature(true);
        }
        Self::new(settings, bucket, prefix)
    }

    pub(super) fn for_writing(bucket: &str, prefix: &str) -> Result<Self> {
        let settings = Some(AmazonS3Builder::from_env()).filter(has_credentials);
        Self::new(settings.ok_or(Error::NoCredentials)?, bucket, prefix)
    }

    fn new(mut settings: AmazonS3Builder, bucket: &str, prefix: &str) -> Result<Self> {
        crate::install_tls();
        // The default of 30 s covers a whole transfer, which a pack on a slow line outlasts.
        if std::env::var_os("AWS_TIMEOUT").is_none() {
            settings = settings.with_config(Key::Client(ClientConfigKey::Timeout), "15m");
        }
        let retry = RetryConfig {
            max_retries: 4,
            retry_timeout: Duration::from_secs(60),
            ..RetryConfig::default()
        };
        let s3 = settings.with_bucket_name(bucket).with_retry(retry).build();
        let prefix = Path::parse(prefix).map_err(|error| Error::S3Settings(error.into()))?;
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = Arc::new(runtime.map_err(Error::Client)?);
        Ok(Self { s3: s3.map_err(Error::S3Settings)?, prefix, runtime })
    }

    fn key(&self, path: &str) -> Path {
        self.prefix.parts().chain(Path::from(path).parts()).collect()
    }

    fn put(&self, path: &str, bytes: &[u8], mode: PutMode) -> object_store::Result<()> {
        // A day, not for ever: a pack is deleted when a blob in it is removed.
        let (kind, keep) = match path.split('/').next() {
            Some(CHECKPOINT | "manifest") => ("text/plain; charset=utf-8", "no-cache"),
            Some("images") if !path.ends_with(".pack") => ("application/octet-stream", "no-cache"),
            // A site's files, which are written again after a removal.
            _ if path.ends_with(".html") => ("text/html; charset=utf-8", "no-cache"),
            _ if path.ends_with(".png") => ("image/png", "no-cache"),
            _ if path.ends_with(".jpg") || path.ends_with(".jpeg") => ("image/jpeg", "no-cache"),
            Some("site.css") => ("text/css; charset=utf-8", "no-cache"),
            Some("site.js") => ("text/javascript; charset=utf-8", "no-cache"),
            Some("icon.svg") => ("image/svg+xml", "no-cache"),
            _ => ("application/octet-stream", "public, max-age=86400, immutable"),
        };
        let attributes = Attributes::from_iter([
            (Attribute::ContentType, kind),
            (Attribute::CacheControl, keep),
        ]);
        let options = PutOptions { mode, attributes, ..PutOptions::default() };
        self.runtime.block_on(self.s3.put_opts(&self.key(path), bytes.to_vec().into(), options))?;
        Ok(())
    }
}

/// object_store's messages repeat their causes, so the chain ends with the first.
fn failed(error: S3Error) -> io::Error {
    network_error(error.to_string())
}

impl Transport for Bucket {
    fn open(&self, path: &str, range: Option<Range<u64>>) -> io::Result<Option<Box<dyn Read>>> {
        let options = GetOptions::default().with_range(range);
        match self.runtime.block_on(self.s3.get_opts(&self.key(path), options)) {
            Err(S3Error::NotFound { .. }) => Ok(None),
            found => {
                let (chunks, runtime) =
                    (found.map_err(failed)?.into_stream(), self.runtime.clone());
                Ok(Some(Box::new(Body { chunks, chunk: Bytes::new(), runtime })))
            }
        }
    }
}

struct Body {
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
    runtime: Arc<Runtime>,
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match self.runtime.block_on(self.chunks.try_next()).map_err(failed)? {
                Some(chunk) => self.chunk = chunk,
                None => return Ok(0),
            }
        }
        (&mut self.chunk).reader().read(buffer)
    }
}

impl ReadFiles for Bucket {
    fn read(&self, path: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.read_at_most(path, limit)
    }
}

impl WriteFiles for Bucket {
    fn list(&self) -> io::Result<Vec<String>> {
        let mut paths = Vec::new();
        for folder in FOLDERS {
            let listing = self.s3.list(Some(&self.key(folder))).try_collect::<Vec<_>>();
            for found in self.runtime.block_on(listing).map_err(failed)? {
                let below = found.location.prefix_match(&self.prefix);
                paths.extend(below.map(|parts| parts.collect::<Path>().to_string()));
            }
        }
        Ok(paths)
    }

    fn write(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        self.put(path, bytes, PutMode::Overwrite).map_err(failed)
    }

    fn delete(&self, path: &str) -> io::Result<()> {
        match self.runtime.block_on(self.s3.delete(&self.key(path))) {
            Err(S3Error::NotFound { .. }) => Ok(()),
            deleted => deleted.map_err(failed),
        }
    }

    /// The server compares and swaps, by the version at which `old` was found.
    fn swap_checkpoint(&self, old: Option<&[u8]>, new: &[u8]) -> io::Result<bool> {
        let swap = || {
            let mut mode = PutMode::Create;
            if let Some(old) = old {
                let found = self.runtime.block_on(self.s3.get(&self.key(CHECKPOINT)))?;
                let (e_tag, version) = (found.meta.e_tag.clone(), found.meta.version.clone());
                if found.meta.size != old.len() as u64
                    || self.runtime.block_on(found.bytes())? != old
                {
                    return Ok(false);
                }
                mode = PutMode::Update(UpdateVersion { e_tag, version });
            }
            self.put(CHECKPOINT, new, mode).map(|()| true)
        };
        match swap() {
            Err(S3Error::Precondition { .. } | S3Error::AlreadyExists { .. }) => Ok(false),
            swapped => swapped.map_err(failed),
        }
    }

    fn objects_in(&self, pack: &PackFile) -> benchproof_verifier::Result<Vec<Id>> {
        Ok(open_pack(Arc::new(self.clone()), pack)?.objects().map(|(id, _)| id).collect())
    }
}
