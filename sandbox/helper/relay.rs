//! Carries connections over the standard streams: those that are made to its ports, and those that
//! the host asks it to make.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use crate::frame::{self, Frame};
use crate::processes::listening;

const PORTS_POLL: Duration = Duration::from_millis(50);

/// A connection's number, its queue of data from the host, and word of what the host has taken.
type Opened = (u32, Sender<Vec<u8>>, Sender<()>);

/// Listens on a free port at `address`, and prints that port.
pub(crate) fn serve(address: &str) -> io::Result<()> {
    let own: IpAddr = address.parse().map_err(io::Error::other)?;
    let first = TcpListener::bind(SocketAddr::new(own, 0))?;
    let port = first.local_addr()?.port();
    println!("{port}");
    let (announce, opened) = channel();
    let _first = Listener::new(first, announce.clone())?;
    let (mut queues, mut windows, mut host) = (HashMap::new(), HashMap::new(), io::stdin().lock());
    let (mut listeners, mut ports) = (HashMap::new(), None);
    while let Ok((id, frame)) = frame::read(&mut host) {
        for (id, queue, window) in opened.try_iter() {
            queues.insert(id, queue);
            windows.insert(id, window);
        }
        match frame {
            Frame::Data(data) => drop(queues.get(&id).map(|queue| queue.send(data))),
            Frame::Taken => drop(windows.get(&id).map(|window| window.send(()))),
            Frame::End => drop(queues.remove(&id)),
            Frame::Reset => drop(windows.remove(&id)),
            Frame::Open(to) => {
                let connected = TcpStream::connect_timeout(&to, Duration::from_secs(1));
                if connected.and_then(|socket| carry(id, socket, None, &announce)).is_err() {
                    send(id, &Frame::Reset).and_then(|()| send(id, &Frame::End))?;
                }
            }
            Frame::Listening(wanted) => {
                listeners.retain(|address, _| wanted.contains(address));
                for address in wanted {
                    // It fails if the sandbox has that port in use.
                    if !listeners.contains_key(&address)
                        && let Ok(bound) = TcpListener::bind(address)
                    {
                        listeners.insert(address, Listener::new(bound, announce.clone())?);
                    }
                }
                ports.get_or_insert_with(|| OwnPorts::watch(own, port)).tell(id)?;
            }
        }
    }
    Ok(())
}

fn send(id: u32, frame: &Frame) -> io::Result<()> {
    frame::write(&mut io::stdout().lock(), id, frame)
}

/// The ports on which others can reach this sandbox.
struct OwnPorts {
    own: IpAddr,
    ours: u16,
    told: Mutex<BTreeSet<SocketAddr>>,
}

impl OwnPorts {
    fn watch(own: IpAddr, ours: u16) -> Arc<Self> {
        let ports = Arc::new(Self { own, ours, told: Mutex::default() });
        let watched = Arc::clone(&ports);
        thread::spawn(move || {
            while watched.tell(0).is_ok() {
                thread::sleep(PORTS_POLL);
            }
        });
        ports
    }

    /// Unless it answers the request `id`, it tells only of a change.
    fn tell(&self, id: u32) -> io::Result<()> {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        let mut open = listening();
        open.retain(|(at, port)| (at.is_unspecified() || *at == self.own) && *port != self.ours);
        let now = open.iter().take(frame::MAX_PORTS).map(|it| SocketAddr::new(self.own, it.1));
        let before = std::mem::replace(&mut *told, now.collect());
        if id == 0 && before == *told { Ok(()) } else { send(id, &Frame::Listening(told.clone())) }
    }
}

/// Dropping it frees the port.
struct Listener(SocketAddr, Arc<AtomicBool>);

impl Listener {
    fn new(bound: TcpListener, announce: Sender<Opened>) -> io::Result<Self> {
        // The host's own connections have odd numbers.
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let (address, is_closed) = (bound.local_addr()?, Arc::new(AtomicBool::new(false)));
        let listener = Self(address, Arc::clone(&is_closed));
        thread::Builder::new().spawn(move || {
            for socket in
                bound.incoming().flatten().take_while(|_| !is_closed.load(Ordering::SeqCst))
            {
                // A connection that cannot be served is closed, which its client sees.
                let _ =
                    carry(NEXT.fetch_add(2, Ordering::Relaxed), socket, Some(address), &announce);
            }
        })?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.1.store(true, Ordering::SeqCst);
        // Wakes its thread.
        drop(TcpStream::connect_timeout(&self.0, Duration::from_secs(1)));
    }
}

/// `accepted_at` is `None` if the host knows of the connection already.
fn carry(
    id: u32,
    socket: TcpStream,
    accepted_at: Option<SocketAddr>,
    announce: &Sender<Opened>,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // Each connection has its own queue, so a client that does not read holds up no other.
    let ((queue, queued), (window, taken)) = (channel(), channel());
    let writer = socket.try_clone()?;
    thread::Builder::new().spawn(move || deliver(id, writer, queued))?;
    announce.send((id, queue, window)).map_err(io::Error::other)?;
    accepted_at.map(|address| send(id, &Frame::Open(address))).transpose()?;
    match thread::Builder::new().spawn(move || collect(id, socket, taken)) {
        Ok(_) => Ok(()),
        Err(_) => send(id, &Frame::End),
    }
}

fn deliver(id: u32, mut socket: TcpStream, queued: Receiver<Vec<u8>>) -> io::Result<()> {
    let pass_on = |data: Vec<u8>| socket.write_all(&data).and_then(|()| send(id, &Frame::Taken));
    match queued.iter().try_for_each(pass_on) {
        Ok(()) => socket.shutdown(Shutdown::Write),
        Err(_) => send(id, &Frame::Reset),
    }
}

fn collect(id: u32, mut socket: TcpStream, taken: Receiver<()>) -> io::Result<()> {
    let mut buffer = vec![0; frame::MAX_DATA];
    let mut room = std::iter::repeat_n((), frame::WINDOW).chain(taken);
    while let Ok(length @ 1..) = socket.read(&mut buffer) {
        // Once the host reads no more, the rest is dropped.
        if room.next().is_some() {
            send(id, &Frame::Data(buffer[..length].to_vec()))?;
        }
    }
    send(id, &Frame::End)
}
