//! Hands connections made to a loopback port in the sandbox to the host. They travel over the
//! standard streams of a relay, so the sandbox needs no route and no file shared with the host.

mod frame;

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::Ipv4Addr;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use benchproof_objects::Files;
use bytes::{Buf, Bytes};
use frame::Frame;

use crate::backend::Backend;
use crate::running::{Running, Stdin, housekeeping};
use crate::transfer::pack;
use crate::{Error, Result};

const RELAY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/relay"));
const RELAY_PATH: &str = ".benchproof/relay";
/// What the sandbox can make the host hold.
const MAX_CONNECTIONS: usize = 256;

type Serve = Arc<dyn Fn(Connection) + Send + Sync>;
/// `None` once forwarding has ended.
type ToRelay = Arc<Mutex<Option<Stdin>>>;

/// A connection that a process in the sandbox made to a forwarded port.
pub struct Connection {
    pub reader: Box<dyn Read + Send>,
    /// Dropping it closes this direction.
    pub writer: Box<dyn Write + Send>,
}

/// Forwarding lasts until this is dropped, or the session's processes are stopped.
pub struct Forward {
    port: u16,
    relay: ToRelay,
}

impl Forward {
    /// The port on the sandbox's 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Forward {
    fn drop(&mut self) {
        // On a thread, as a writer may be stuck on a relay that the task has suspended.
        let relay = self.relay.clone();
        thread::spawn(move || drop(relay.lock().unwrap_or_else(PoisonError::into_inner).take()));
    }
}

pub(crate) fn start(backend: &dyn Backend, address: Ipv4Addr, serve: Serve) -> Result<Forward> {
    let action = "start the network relay in the sandbox";
    let mut files = Files::new();
    files.add_executable(RELAY_PATH, RELAY).map_err(Error::during(action))?;
    backend.put(pack(&files).map_err(Error::during(action))?)?;
    let command = housekeeping(r#"exec "/$1" "$2""#, &[RELAY_PATH, &address.to_string()]);
    // It buffers for the task, so the task's limits should cover it.
    let command = crate::Command { housekeeping: false, ..command };
    let (mut running, stdin) = Running::start(backend, &command, true)?;
    let port = running.read_line().map_err(Error::during(action))?.parse().map_err(|_| {
        let (message, arch) = (running.stderr.text(), std::env::consts::ARCH);
        Error::during(action)(format!(
            "it needs an engine that runs {arch} programs, and a benchproof built after \
             `rustup target add {arch}-unknown-linux-musl` or with a static C library. {message}"
        ))
    })?;
    running.patience = Duration::MAX;
    let relay = Arc::new(Mutex::new(Some(stdin)));
    let shared = relay.clone();
    thread::spawn(move || dispatch(running, &shared, &serve));
    Ok(Forward { port, relay })
}

/// Lives as long as either half of a connection, or the call that serves it.
struct Shared {
    id: u32,
    relay: ToRelay,
}

impl Shared {
    fn send(&self, frame: &Frame) -> io::Result<()> {
        match &mut *self.relay.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(relay) => frame::write(relay, self.id, frame),
            None => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }
}

struct Route {
    queue: Option<SyncSender<Vec<u8>>>,
    /// A message for each frame that may be sent. `None` once the relay reads no more.
    room: Option<SyncSender<()>>,
    shared: Weak<Shared>,
}

fn dispatch(mut from_relay: Running, relay: &ToRelay, serve: &Serve) {
    let mut routes: HashMap<u32, Route> = HashMap::new();
    while let Ok((id, frame)) = frame::read(&mut from_relay) {
        match (frame, routes.get_mut(&id)) {
            (Frame::Open, None) => {
                routes.retain(|_, route| route.shared.strong_count() > 0);
                let shared = Arc::new(Shared { id, relay: relay.clone() });
                let (queue, queued) = sync_channel(frame::WINDOW);
                let reader = Reader { queued, unread: Bytes::new(), shared: shared.clone() };
                let (room, free) = sync_channel(frame::WINDOW);
                while room.try_send(()).is_ok() {}
                let writer = Writer { free, shared: shared.clone() };
                // Dropping a connection closes it: past the limit, or with no thread to be had.
                let connection = Connection { reader: Box::new(reader), writer: Box::new(writer) };
                if routes.len() < MAX_CONNECTIONS {
                    let route = Route {
                        queue: Some(queue),
                        room: Some(room),
                        shared: Arc::downgrade(&shared),
                    };
                    routes.insert(id, route);
                    let serve = serve.clone();
                    let _ = thread::Builder::new().spawn(move || {
                        serve(connection);
                        drop(shared);
                    });
                }
            }
            (Frame::Data(data), Some(Route { queue: Some(queue), .. })) => drop(queue.send(data)),
            (Frame::End, Some(route)) => route.queue = None,
            (Frame::Reset, Some(route)) => route.room = None,
            (Frame::Taken, Some(Route { room: Some(room), .. })) => _ = room.try_send(()),
            _ => {}
        }
    }
    drop((routes, from_relay));
    relay.lock().unwrap_or_else(PoisonError::into_inner).take();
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
