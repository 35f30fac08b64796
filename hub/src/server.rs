//! Starting and stopping.

use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use benchproof_archive::mirror::Location;
use benchproof_archive::publish::{PublishError, check_extends};
use benchproof_archive::{Archive, ArchiveError, Log};
use benchproof_signer::{Trust, VerifierKey};
use benchproof_store::{Store, durable};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::error::Error;
use crate::gateway::Gateway;
use crate::hub::Hub;
use crate::layout::{FOLDER, gateway_key_path};
use crate::services::bodies::Bodies;
use crate::services::github::GitHub;
use crate::services::intake::Intake;
use crate::services::limits::Limits;
use crate::services::pages::Pages;
use crate::services::policy::{NEEDS_UPGRADE, needs_upgrade};
use crate::services::probation::Probation;
use crate::services::public_copy::PublicCopy;
use crate::services::staging::Staging;
use crate::services::{commit, last_checkpoint};
use crate::state::{SharedArchive, random_id};
use crate::{chores, connections, routes};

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
    /// Where `/metrics` is served, if at all.
    pub metrics: Option<SocketAddr>,
    /// What all volunteers on probation may take of the disk.
    pub probation_bytes: u64,
    /// How long a client may take over a request's head, or be silent within its body.
    pub patience: Duration,
    /// The root of GitHub's API.
    pub github: String,
    pub accept_clock: bool,
}

/// A hub that has passed its checks and is listening. It answers once it is [`run`](Self::run).
pub struct Server {
    hub: Arc<Hub>,
    gateway: Option<Gateway>,
    jobs: commit::Jobs,
    options: Options,
    checkpoint_file: PathBuf,
    runtime: Runtime,
    listener: TcpListener,
    address: SocketAddr,
    metrics: Option<(TcpListener, SocketAddr)>,
    _lock: File,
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
        let _lock = lock_store(&options.store, &folder)?;
        let archive = Archive::over(Store::open(&options.store)?.expecting_many_writes())?;
        if !archive.log().has_key() {
            return Err(ArchiveError::ReadOnly.into());
        }
        options.publish.iter().try_for_each(|target| check_target(archive.log(), target))?;
        let checkpoint_file =
            last_checkpoint::resume(&options.home, &archive, options.accept_clock)?;

        let (committer, jobs) = commit::Committer::new();
        let public_copy =
            PublicCopy::new(folder.join("public"), archive.log(), options.witnesses.clone());
        let gateway = Gateway::open(&gateway_key_path(&options.store), archive.ledger())?;
        let probation = Probation::new(options.probation_bytes, options.rate);
        let hub = Arc::new(Hub {
            origin: archive.log().origin().to_owned(),
            archive: Arc::new(SharedArchive::new(archive, store)),
            instance: random_id()?,
            mirrors: options.mirrors.clone(),
            intake: Intake {
                staging: Staging::new(folder.join("uploads")),
                probation,
                github: GitHub::new(&options.github)?,
                unpacking: Default::default(),
            },
            committer,
            batches: Default::default(),
            public_objects: Default::default(),
            large_objects: Default::default(),
            public_copy,
            pages: Pages::new()?,
            graders: Default::default(),
            cells: Default::default(),
            points: Default::default(),
            limits: Limits::new(options.rate, options.behind_proxy),
            bodies: Bodies::new(options.patience),
            metrics: Default::default(),
        });
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.max_blocking_threads(BLOCKING_THREADS).enable_all().build();
        let runtime = runtime.map_err(Error::Runtime)?;
        let listen = |address| connections::listen(&runtime, address);
        let (listener, address) = listen(options.listen)?;
        let metrics = options.metrics.map(listen).transpose()?;
        Ok(Self {
            hub,
            gateway,
            jobs,
            options,
            checkpoint_file,
            runtime,
            listener,
            address,
            metrics,
            _lock,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics.as_ref().map(|(_, address)| *address)
    }

    /// Why it takes no new work, if it does not.
    pub fn hindrance(&self) -> Option<&'static str> {
        needs_upgrade(self.hub.read().ledger()).then_some(NEEDS_UPGRADE)
    }

    pub fn trust(&self) -> VerifierKey {
        self.hub.read().log().verifier_key().clone()
    }

    /// Serves until `is_cancelled`. Then it answers the requests under way, and publishes.
    pub fn run(self, is_cancelled: impl Fn() -> bool) -> Result<(), Error> {
        if let Some(hindrance) = self.hindrance() {
            tracing::warn!("{hindrance}");
        }
        let Self {
            hub,
            gateway,
            jobs,
            options,
            checkpoint_file,
            runtime,
            listener,
            metrics,
            _lock,
            ..
        } = self;
        let (stopping, stop) = watch::channel(());
        let serve = |listener, router| {
            runtime.spawn(connections::serve(listener, router, options.patience, stop.clone()))
        };
        let serving = serve(listener, routes::router(&hub, gateway));
        if let Some((listener, _)) = metrics {
            drop(serve(listener, routes::for_metrics(&hub)));
        }

        chores::warm_up(&hub)?;
        let (hub, checkpoint_file, targets) = (&*hub, &checkpoint_file, &options.publish);
        std::thread::scope(|scope| {
            let [(stop_keeping, kept), (stop_publishing, published)] =
                [mpsc::channel(), mpsc::channel()];
            let committer = scope.spawn(move || commit::run(&hub.archive, &hub.metrics, &jobs));
            scope.spawn(move || chores::keep_house(hub, checkpoint_file, &kept));
            scope.spawn(move || chores::publish(hub, targets, options.publish_every, &published));
            while !is_cancelled() && !committer.is_finished() {
                std::thread::sleep(Duration::from_millis(20));
            }
            tracing::info!("stopping");
            drop(stopping);
            drop(runtime.block_on(async { tokio::time::timeout(GRACE, serving).await }));
            hub.committer.stop();
            let committed = committer.join();
            drop((stop_keeping, stop_publishing));
            committed.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

/// A log that is behind what has been published must sign nothing.
fn check_target(log: &Log, target: &Location) -> Result<(), Error> {
    let place = target.to_string();
    let checked = check_extends(log, &*target.open_for_publishing()?);
    checked.map(drop).map_err(|error| match error {
        PublishError::NotExtended { source } => Error::Behind { place, source: source.into() },
        source => Error::Target { place, source },
    })
}

/// Keeps other hubs away. The kernel lets the lock go when the process dies, however it dies.
fn lock_store(store: &Path, folder: &Path) -> Result<File, Error> {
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
