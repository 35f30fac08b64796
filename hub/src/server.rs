//! Starting and stopping.

use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock, mpsc};
use std::time::Duration;

use axum::serve::ListenerExt;
use benchproof_archive::mirror::Location;
use benchproof_archive::publish::{PublishError, check_extends};
use benchproof_archive::{Archive, ArchiveError};
use benchproof_signer::{Trust, VerifierKey};
use benchproof_store::{Store, durable};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::Notify;

use crate::gateway::Gateway;
use crate::state::{Hub, clock, random_id};
use crate::{Error, commit, github, guard, keeper, memory, public_copy, routes, staging};

/// Within the store's folder: all that only a hub uses.
const FOLDER: &str = "hub";
/// How long requests that are under way may take once the hub is told to stop.
const GRACE: Duration = Duration::from_secs(20);
const BLOCKING_THREADS: usize = 16;

pub struct Options {
    pub store: PathBuf,
    /// Where the last checkpoint is remembered. It should not be restored along with the store.
    pub home: PathBuf,
    pub listen: SocketAddr,
    pub publish: Vec<Location>,
    /// Their cosignatures are collected, and a quorum must be there before publishing.
    pub witnesses: Trust,
    pub publish_every: Duration,
    /// Where volunteers can read the public copies.
    pub mirrors: Vec<String>,
    /// Requests a second from one address.
    pub rate: NonZeroU32,
    /// Whether `X-Forwarded-For` is to be believed.
    pub behind_proxy: bool,
    pub github: String,
    pub accept_clock: bool,
}

/// A hub that has passed its checks and is listening. It answers once it is [`run`](Self::run).
pub struct Server {
    hub: Arc<Hub>,
    jobs: commit::Jobs,
    options: Options,
    memory: PathBuf,
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    _alone: File,
}

/// The gateway is on if this key exists.
pub fn gateway_key_path(store: &Path) -> PathBuf {
    store.join(FOLDER).join("gateway")
}

/// Sends this process's log to standard error, one JSON object a line.
pub fn log_as_json() {
    let format = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
    // A second call changes nothing.
    drop(format.with_writer(std::io::stderr).try_init());
}

impl Server {
    pub fn open(options: Options) -> Result<Self, Error> {
        let store = Store::open(&options.store)?;
        let folder = options.store.join(FOLDER);
        let _alone = be_alone(&options.store, &folder)?;
        let archive = Archive::over(Store::open(&options.store)?.expecting_many_writes())?;
        if !archive.log().has_key() {
            return Err(ArchiveError::ReadOnly.into());
        }
        for target in &options.publish {
            let name = target.to_string();
            check_extends(archive.log(), &*target.open_for_publishing()?).map_err(|error| {
                match error {
                    PublishError::NotExtended { source } => {
                        Error::Behind { place: name.clone(), source: source.into() }
                    }
                    source => Error::Target { place: name.clone(), source },
                }
            })?;
        }
        let memory = memory::resume(&options.home, archive.log(), clock(), options.accept_clock)?;

        let (committer, jobs) = commit::Committer::new();
        let hub = Arc::new(Hub {
            store,
            origin: archive.log().origin().to_owned(),
            instance: random_id()?,
            mirrors: options.mirrors.clone(),
            witnesses: options.witnesses.clone(),
            committer,
            staging: staging::Staging::new(folder.join("uploads")),
            logged: Mutex::default(),
            public_copy: public_copy::PublicCopy::new(folder.join("public"), archive.log()),
            pages: Default::default(),
            witnessed: Mutex::default(),
            graders: Default::default(),
            costs: Mutex::default(),
            book: Mutex::default(),
            gateway: Gateway::open(&gateway_key_path(&options.store), archive.ledger())?,
            github: github::GitHub::new(&options.github)?,
            limits: guard::Limits::new(options.rate, options.behind_proxy),
            metrics: Default::default(),
            archive: RwLock::new(archive),
        });
        // Works out the runs' costs, so that the first volunteer need not wait for them.
        drop(crate::cells::table(&hub, None));
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.max_blocking_threads(BLOCKING_THREADS).enable_all().build();
        let runtime = runtime.map_err(Error::Runtime)?;
        let cannot_listen = |source| Error::Listen { address: options.listen, source };
        let listener =
            runtime.block_on(TcpListener::bind(options.listen)).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        Ok(Self { hub, jobs, options, memory, runtime, listener, address, _alone })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn trust(&self) -> VerifierKey {
        self.hub.read().log().verifier_key().clone()
    }

    /// Serves until `is_cancelled`. Then it answers the requests under way, and publishes.
    pub fn run(self, is_cancelled: impl Fn() -> bool) -> Result<(), Error> {
        let Self { hub, jobs, options, memory, runtime, listener, _alone, .. } = self;
        let service = routes::router(&hub).into_make_service_with_connect_info::<SocketAddr>();
        // Small answers must not wait for an acknowledgement.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let stopping = Arc::new(Notify::new());
        let told_to_stop = Arc::clone(&stopping).notified_owned();
        let serving = axum::serve(listener, service).with_graceful_shutdown(told_to_stop);
        let serving = runtime.spawn(serving.into_future());

        let (hub, memory, targets) = (&*hub, &memory, &options.publish);
        std::thread::scope(|scope| {
            let [(stop_keeping, kept), (stop_publishing, published)] =
                [mpsc::channel(), mpsc::channel()];
            let committer = scope.spawn(move || commit::run(hub, &jobs));
            scope.spawn(move || keeper::keep_house(hub, memory, &kept));
            scope.spawn(move || keeper::publish(hub, targets, options.publish_every, &published));
            while !is_cancelled() && !committer.is_finished() {
                std::thread::sleep(Duration::from_millis(20));
            }
            tracing::info!("stopping");
            stopping.notify_one();
            drop(runtime.block_on(async { tokio::time::timeout(GRACE, serving).await }));
            hub.committer.stop();
            let committed = committer.join();
            drop((stop_keeping, stop_publishing));
            committed.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// The kernel lets the lock go when the process dies, however it dies.
fn be_alone(store: &Path, folder: &Path) -> Result<File, Error> {
    durable::create_folder(folder)?;
    // Staged uploads may be withheld content.
    #[cfg(unix)]
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .map_err(Error::io("restrict", folder))?;
    let path = folder.join("lock");
    let file = File::create(&path).map_err(Error::io("create", &path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::AlreadyServed { store: store.to_owned() }),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", &path)(error)),
    }
}
