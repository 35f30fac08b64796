//! Proves that a pod's network is closed. A cluster accepts a NetworkPolicy whether or not anything
//! enforces it, so each pod tries to reach a listener of ours that an open pod has reached.

use std::net::Ipv4Addr;
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::manifest::Network;
use super::{Cluster, Namespace, job};
use crate::running::housekeeping;
use crate::{Ending, Error, Forward, Image, Kind, Limits, Result, Session, Spec, forward};

const ADVICE: &str = "its pods are not cut off from the network. Use a network plugin that \
    enforces NetworkPolicy, or pass --allow-open-network, which every grade then records";
/// A policy usually drops packets, so silence for this long is a closed network.
const SILENCE: Duration = Duration::from_secs(5);
/// Some plugins apply a policy only after the pod has started.
const POLICY_LAG: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) enum State {
    #[default]
    Untried,
    Listening(Arc<Listener>),
    /// Why it could not be proved closed. It is not tried again.
    Open(String),
}

pub(super) struct Listener {
    forward: Forward,
    session: Session,
    address: String,
}

impl Listener {
    fn start(namespace: &Namespace, image: &Image, task: &Spec) -> Result<Self> {
        let spec = Spec {
            limits: Limits { milli_cpus: Some(100), memory_mb: Some(64), ..Limits::default() },
            start_timeout: task.start_timeout,
            lifetime: Duration::MAX,
            ..Spec::new(task.root.clone())
        };
        let (session, address) = job::start(namespace, image, &spec, Network::Open)?;
        let forward = forward::start(&session, Ipv4Addr::UNSPECIFIED, Arc::new(drop))?;
        let listener = Self { forward, session, address };
        // If an open pod cannot reach it either, a closed pod's failure would prove nothing.
        let (control, _) = job::start(namespace, image, &spec, Network::Open)?;
        if !listener.is_reached_from(&control)? {
            return Err(refusal("a pod outside the policy cannot reach the probe's listener"));
        }
        Ok(listener)
    }

    fn is_reached_from(&self, session: &Session) -> Result<bool> {
        let port = self.forward.port().to_string();
        let connect = housekeeping(r#": <"/dev/tcp/$1/$2""#, &[&self.address, &port]);
        let output = session.exec(&connect.env("LC_ALL", "C").timeout(SILENCE))?;
        let message = String::from_utf8_lossy(&output.stderr);
        match output.ending {
            Ending::Exited(0) => Ok(true),
            Ending::TimedOut => Ok(false),
            _ if message.contains("connect: ") => Ok(false),
            _ => Err(refusal(format!("the image's bash cannot try a connection: {message}"))),
        }
    }

    pub(super) fn prove_closed(&self, session: &Session) -> Result<()> {
        let started = Instant::now();
        while self.is_reached_from(session)? {
            if started.elapsed() > POLICY_LAG {
                return Err(refusal(
                    "a pod under the deny-all policy reached the probe's listener",
                ));
            }
            thread::sleep(Duration::from_secs(1));
        }
        match self.is_up() {
            true => Ok(()),
            false => Err(Error::during("probe the network")("the listener's pod was lost")),
        }
    }

    fn is_up(&self) -> bool {
        self.is_reached_from(&self.session).unwrap_or(false)
    }
}

fn refusal(reason: impl Into<String>) -> Error {
    Error::Unavailable { kind: Kind::Kubernetes, advice: ADVICE, source: reason.into().into() }
}

impl Cluster {
    /// `None` in place of the probe's refusal, if an open network is allowed.
    pub(super) fn unless_allowed<T>(&self, probed: Result<T>) -> Result<Option<T>> {
        if let Err(Error::Unavailable { source, .. }) = &probed {
            *self.probe.lock().unwrap_or_else(PoisonError::into_inner) =
                State::Open(source.to_string());
            if self.allow_open_network {
                return Ok(None);
            }
        }
        probed.map(Some)
    }

    pub(super) fn listener(&self, image: &Image, spec: &Spec) -> Result<Arc<Listener>> {
        let mut state = self.probe.lock().unwrap_or_else(PoisonError::into_inner);
        match &*state {
            State::Open(why) => return Err(refusal(why)),
            State::Listening(listener) if listener.is_up() => return Ok(listener.clone()),
            _ => {}
        }
        let listener = Arc::new(Listener::start(&self.namespace, image, spec)?);
        *state = State::Listening(listener.clone());
        Ok(listener)
    }
}
