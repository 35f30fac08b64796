//! The sandbox's one way out: an HTTP proxy that reaches the agent's hosts, and what the task's
//! network allows.
//!
//! It runs on the host, and is handed connections by the sandbox, so it opens no port. It ends TLS
//! itself, and so can keep the login outside, and read what the provider replies.

mod access;
mod allowed;
mod authority;
mod base_url;
mod downloads;
mod exchange;
mod for_tests;
mod link;
mod log;
mod mask;
mod reach;
mod recording;
mod refresh;
mod route;
mod socket;
mod traffic;
mod tunnel;

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use benchproof_sandbox::Connection;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{RwLock, Semaphore};

pub use self::access::Access;
pub(crate) use self::allowed::{Endpoint, PathRule};
use self::authority::Authority;
pub use self::base_url::BaseUrl;
use self::downloads::Downloads;
pub use self::for_tests::{TestsNetwork, Traffic};
pub use self::log::EGRESS_FILE;
pub(crate) use self::log::{Answer, EgressLine, log_lines};
pub(crate) use self::reach::Reach;
pub use self::recording::has_apt_index;
pub(crate) use self::route::Route;
use crate::agent::{AgentFile, Vault};
use crate::calls::Recorder;
use crate::machine::locked;
use crate::{Error, Machine, Result};

const BUFFER_BYTES: usize = 64 << 10;
/// For the bodies of all requests under way, which are read whole.
const BODIES_BYTES: usize = 256 << 20;
/// For what is under way when the sandbox has done.
const FINISH_LIMIT: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Proxy {
    shared: Arc<Shared>,
    handle: Handle,
    runtime: Mutex<Option<Runtime>>,
}

/// What every connection of one sandbox uses.
struct Shared {
    agent: AgentFile,
    route: Route,
    reach: Reach,
    /// `None` unless the task's traffic is that of its tests.
    downloads: Option<Arc<Downloads>>,
    authority: Authority,
    /// `None` if there is no login to keep outside.
    vault: Option<Arc<Vault>>,
    calls: Arc<Recorder>,
    log: Mutex<Vec<EgressLine>>,
    bodies: Semaphore,
    /// Read while a refresh or a download is under way, which must not be cut off.
    unfinished: Arc<RwLock<()>>,
}

impl Shared {
    fn record(&self, target: &str, answer: Answer) {
        log::record(&mut locked(&self.log), target, answer);
    }
}

impl Proxy {
    /// `earlier` is the log of the run that this one resumes.
    pub(crate) fn new(
        agent: AgentFile,
        machine: &Machine,
        reach: Reach,
        vault: Option<Arc<Vault>>,
        calls: Arc<Recorder>,
        earlier: Vec<EgressLine>,
    ) -> Result<Self> {
        let route =
            Route::of(machine)?.directly_to(agent.server.iter().filter(|it| it.is_nearby()));
        let route = if reach.is_open() { route.for_tasks_too(machine)? } else { route };
        Self::start(agent, route, reach, calls, |it| (it.vault, it.log) = (vault, earlier.into()))
    }

    fn start(
        agent: AgentFile,
        route: Route,
        reach: Reach,
        calls: Arc<Recorder>,
        complete: impl FnOnce(&mut Shared),
    ) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(|error| Error::ProxyStart(error.into()))?;
        let mut shared = Shared {
            agent,
            route,
            reach,
            downloads: None,
            authority: Authority::new().map_err(Error::ProxyStart)?,
            vault: None,
            calls,
            log: Mutex::default(),
            bodies: Semaphore::new(BODIES_BYTES),
            unfinished: Arc::default(),
        };
        complete(&mut shared);
        Ok(Self {
            shared: shared.into(),
            handle: runtime.handle().clone(),
            runtime: Some(runtime).into(),
        })
    }

    pub(crate) fn log(&self) -> Vec<EgressLine> {
        locked(&self.shared.log).clone()
    }

    /// Either end may hang up at any time, and there is no one else to tell.
    fn serve(&self, Connection { mut reader, mut writer }: Connection, is_agents: bool) {
        let (ours, theirs) = tokio::io::duplex(BUFFER_BYTES);
        self.handle.spawn(tunnel::serve(Arc::clone(&self.shared), theirs, is_agents));
        let (mut replies, mut requests) = tokio::io::split(ours);
        std::thread::scope(|scope| {
            let _ = std::thread::Builder::new().spawn_scoped(scope, || {
                let mut buffer = vec![0; BUFFER_BYTES];
                while let Ok(length @ 1..) = reader.read(&mut buffer)
                    && self.handle.block_on(requests.write_all(&buffer[..length])).is_ok()
                {
                }
                self.handle.block_on(requests.shutdown())
            });
            let mut buffer = vec![0; BUFFER_BYTES];
            while let Ok(length @ 1..) = self.handle.block_on(replies.read(&mut buffer))
                && writer.write_all(&buffer[..length]).is_ok()
            {}
            drop(writer);
        });
    }

    /// Ends every connection, after which the log and the calls are final.
    pub(crate) fn close(&self) {
        if let Some(runtime) = locked(&self.runtime).take() {
            let finished =
                async { tokio::time::timeout(FINISH_LIMIT, self.shared.unfinished.write()).await };
            let _finished = runtime.block_on(finished);
            runtime.shutdown_timeout(Duration::from_secs(5));
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.close();
    }
}
