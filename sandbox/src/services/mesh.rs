//! Lets sessions reach each other by name, though each has only loopback.
//!
//! Each name stands for an address on loopback. Where one session listens on a port, the relays in
//! the others listen on that port at its address, and the host joins the two ends.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use benchproof_rules::records::Service;

use crate::forward::{self, MAX_PORTS, News, locked};
use crate::{Connection, Forward, Result, Session};

const NETWORK: [u8; 3] = [127, 77, 0];
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

pub(super) fn address(member: usize) -> Ipv4Addr {
    Ipv4Addr::new(NETWORK[0], NETWORK[1], NETWORK[2], member as u8 + 1)
}

pub(crate) fn is_a_peers(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(it) if it.octets().starts_with(&NETWORK))
}

pub(super) fn can_reach(one: &Service, other: &Service) -> bool {
    one.networks.iter().any(|network| other.networks.contains(network))
}

pub(super) struct Mesh {
    members: Vec<Member>,
    answered: Condvar,
    /// For each member, where it listens and the last request that it has answered.
    state: Mutex<Vec<(BTreeSet<SocketAddr>, u32)>>,
    requests: AtomicU32,
}

struct Member {
    service: Service,
    relay: OnceLock<Forward>,
}

impl Mesh {
    pub(super) fn start(members: &[(&Service, &Session)]) -> Result<Arc<Self>> {
        let member = |(service, _): &(&Service, _)| Member {
            service: (*service).clone(),
            relay: OnceLock::new(),
        };
        let mesh = Arc::new(Self {
            members: members.iter().map(member).collect(),
            answered: Condvar::new(),
            state: Mutex::new(vec![Default::default(); members.len()]),
            requests: AtomicU32::new(1),
        });
        for (index, (_, session)) in members.iter().enumerate() {
            let weak = Arc::downgrade(&mesh);
            let hear = move |news| {
                weak.upgrade().into_iter().zip([news]).for_each(|(it, news)| it.hear(index, news))
            };
            let relay = forward::start(session, address(index), Arc::new(hear))?;
            mesh.members[index].relay.get_or_init(|| relay);
        }
        mesh.tell_all();
        Ok(mesh)
    }

    fn hear(self: Arc<Self>, from: usize, news: News) {
        match news {
            News::Listening(request, mut open) => {
                open.retain(|at| at.ip() == address(from));
                let open = open.into_iter().take(MAX_PORTS).collect();
                let mut state = locked(&self.state);
                let has_changed = state[from].0 != open;
                state[from] = (open, state[from].1.max(request));
                drop(state);
                self.answered.notify_all();
                has_changed.then(|| self.tell_all());
            }
            News::Connection(to, near) => {
                let own = &self.members[from].service;
                let mut peers = self.members.iter().enumerate();
                let peer = peers
                    .find(|(index, it)| to.ip() == address(*index) && can_reach(own, &it.service));
                // The sandbox says where it wants to go, so only what is really offered is joined.
                let peer = peer.filter(|(index, _)| locked(&self.state)[*index].0.contains(&to));
                let far = peer.and_then(|(_, peer)| peer.relay.get()?.connect(to));
                drop(self);
                far.into_iter().zip([near]).for_each(|(far, near)| join(near, far));
            }
        }
    }

    /// Tells each relay where to listen, and gives the number of that request.
    fn tell_all(&self) -> u32 {
        let (state, request) = {
            let state = locked(&self.state);
            (state.clone(), self.requests.fetch_add(1, Ordering::Relaxed))
        };
        for (index, Member { service, relay }) in self.members.iter().enumerate() {
            let peers = self.members.iter().zip(&state).enumerate();
            let peers =
                peers.filter(|(other, (it, _))| *other != index && can_reach(service, &it.service));
            let offered = peers.flat_map(|(_, (_, (open, _)))| open);
            // It could not listen on its own port if the relay did.
            let wanted =
                offered.filter(|at| !service.ports.contains(&at.port())).copied().collect();
            // A relay that the task has killed serves no one.
            drop(relay.get().map(|relay| relay.listen(request, wanted)));
        }
        request
    }

    /// Returns once every port that is open now can be reached.
    pub(super) fn settle(&self) {
        // The first round learns of the ports, and the second passes them on.
        for _ in 0..2 {
            let request = self.tell_all();
            let is_behind = |state: &mut Vec<(_, u32)>| state.iter().any(|it| it.1 < request);
            let waited =
                self.answered.wait_timeout_while(locked(&self.state), ANSWER_LIMIT, is_behind);
            drop(waited.unwrap_or_else(PoisonError::into_inner));
        }
    }
}

fn join(one: Connection, other: Connection) {
    let pass = |mut from: Box<dyn io::Read + Send>, mut to: Box<dyn io::Write + Send>| {
        // Either end may hang up at any time.
        move || drop(io::copy(&mut from, &mut to))
    };
    drop(thread::Builder::new().spawn(pass(one.reader, other.writer)));
    pass(other.reader, one.writer)();
}
