//! Hands connections made to a loopback port in the sandbox to the host. They travel over the
//! standard streams of a relay, so the sandbox needs no route and no file shared with the host.

mod frame;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use bytes::{Buf, Bytes};
use frame::Frame;
pub(crate) use frame::MAX_PORTS;

use crate::running::{Running, Stdin};
use crate::{Command, Error, Result, Session, inside};

/// What the sandbox can make the host hold.
const MAX_CONNECTIONS: usize = 256;

/// What a relay tells of.
pub(crate) enum News {
    /// It is handed over on a thread of its own.
    Connection(SocketAddr, Connection),
    /// Where its sandbox listens, and which request that answers.
    Listening(u32, BTreeSet<SocketAddr>),
}

type Serve = Arc<dyn Fn(News) + Send + Sync>;

/// A connection that a process in the sandbox made to a forwarded port.
pub struct Connection {
    pub reader: Box<dyn Read + Send>,
    /// Dropping it closes this direction.
    pub writer: Box<dyn Write + Send>,
}

/// Forwarding lasts until this is dropped, or the session's processes are stopped.
pub struct Forward {
    port: u16,
    relay: Arc<Relay>,
    /// The relay's own connections have even numbers.
    next_id: AtomicU32,
}

struct Relay {
    /// `None` once forwarding has ended.
    input: Mutex<Option<Stdin>>,
    routes: Mutex<HashMap<u32, Route>>,
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Forward {
    /// The port on the sandbox's 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// A connection to an address in the sandbox. If nothing listens there, it ends at once.
    pub(crate) fn connect(&self, to: SocketAddr) -> Option<Connection> {
        let id = self.next_id.fetch_add(2, Ordering::Relaxed);
        let (connection, shared) = self.relay.open(id)?;
        shared.send(&Frame::Open(to)).ok().map(|()| connection)
    }

    /// Has the relay listen at these addresses, beside its own port, and answer with `request`.
    pub(crate) fn listen(&self, request: u32, at: BTreeSet<SocketAddr>) -> io::Result<()> {
        self.relay.send(request, &Frame::Listening(at))
    }
}

impl Drop for Forward {
    fn drop(&mut self) {
        // On a thread, as a writer may be stuck on a relay that the task has suspended.
        let relay = self.relay.clone();
        thread::spawn(move || drop(locked(&relay.input).take()));
    }
}

pub(crate) fn start(session: &Session, address: Ipv4Addr, serve: Serve) -> Result<Forward> {
    let action = "start the network relay in the sandbox";
    // It buffers for the task, so the task's limits should cover it.
    let command =
        Command { housekeeping: false, ..session.helper(["relay", &address.to_string()])? };
    let (mut running, stdin) = Running::start(&*session.backend, &command, true)?;
    let port = running.read_line().map_err(Error::during(action))?.parse();
    let port = port.map_err(|_| inside::cannot_run(action, &running.stderr.text()))?;
    running.patience = Duration::MAX;
    let relay = Arc::new(Relay { input: Mutex::new(Some(stdin)), routes: Mutex::default() });
    let shared = relay.clone();
    thread::spawn(move || dispatch(running, &shared, &serve));
    Ok(Forward { port, relay, next_id: AtomicU32::new(1) })
}

impl Relay {
    fn send(&self, id: u32, frame: &Frame) -> io::Result<()> {
        match &mut *locked(&self.input) {
            Some(relay) => frame::write(relay, id, frame),
            None => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    /// `None` past the limit. Dropping a connection closes it.
    fn open(self: &Arc<Self>, id: u32) -> Option<(Connection, Arc<Shared>)> {
        let shared = Arc::new(Shared { id, relay: self.clone() });
        let (queue, queued) = sync_channel(frame::WINDOW);
        let reader = Reader { queued, unread: Bytes::new(), shared: shared.clone() };
        let (room, free) = sync_channel(frame::WINDOW);
        while room.try_send(()).is_ok() {}
        let writer = Writer { free, shared: shared.clone() };
        let connection = Connection { reader: Box::new(reader), writer: Box::new(writer) };
        let route = Route { queue: Some(queue), room: Some(room), shared: Arc::downgrade(&shared) };
        let mut routes = locked(&self.routes);
        routes.retain(|_, route| route.shared.strong_count() > 0);
        let has_room = routes.len() < MAX_CONNECTIONS && !routes.contains_key(&id);
        has_room.then(|| routes.insert(id, route));
        drop(routes);
        has_room.then_some((connection, shared))
    }
}

/// Lives as long as either half of a connection, or the call that serves it.
struct Shared {
    id: u32,
    relay: Arc<Relay>,
}

impl Shared {
    fn send(&self, frame: &Frame) -> io::Result<()> {
        self.relay.send(self.id, frame)
    }
}

struct Route {
    queue: Option<SyncSender<Vec<u8>>>,
    /// A message for each frame that may be sent. `None` once the relay reads no more.
    room: Option<SyncSender<()>>,
    shared: Weak<Shared>,
}

fn dispatch(mut from_relay: Running, relay: &Arc<Relay>, serve: &Serve) {
    while let Ok((id, frame)) = frame::read(&mut from_relay) {
        match frame {
            Frame::Open(at) => {
                let Some((connection, shared)) = relay.open(id) else { continue };
                let serve = serve.clone();
                // With no thread to be had, it is dropped.
                let _ = thread::Builder::new().spawn(move || {
                    serve(News::Connection(at, connection));
                    drop(shared);
                });
            }
            Frame::Listening(at) => serve(News::Listening(id, at)),
            Frame::Data(data) => {
                let queue = locked(&relay.routes).get(&id).and_then(|route| route.queue.clone());
                drop(queue.map(|queue| queue.send(data)));
            }
            frame => match (frame, locked(&relay.routes).get_mut(&id)) {
                (Frame::End, Some(route)) => route.queue = None,
                (Frame::Reset, Some(route)) => route.room = None,
                (Frame::Taken, Some(Route { room: Some(room), .. })) => _ = room.try_send(()),
                _ => {}
            },
        }
    }
    drop(from_relay);
    locked(&relay.input).take();
    locked(&relay.routes).clear();
}

struct Reader {
    queued: Receiver<Vec<u8>>,
    unread: Bytes,
    shared: Arc<Shared>,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty()
            && let Ok(data) = self.queued.recv()
        {
            self.unread = data.into();
            // What has arrived can be read even if the relay has gone.
            let _ = self.shared.send(&Frame::Taken);
        }
        (&mut self.unread).reader().read(buffer)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.shared.send(&Frame::Reset);
    }
}

struct Writer {
    free: Receiver<()>,
    shared: Arc<Shared>,
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.free.recv().map_err(|_| io::ErrorKind::ConnectionReset)?;
        let length = bytes.len().min(frame::MAX_DATA);
        self.shared.send(&Frame::Data(bytes[..length].to_vec()))?;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        // If the relay has gone, so has the connection.
        let _ = self.shared.send(&Frame::End);
    }
}
