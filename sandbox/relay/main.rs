//! Runs inside a sandbox: listens at the given address, prints the port, and carries every connection over
//! its standard streams. `build.rs` links it statically, so it needs nothing from the image.

#[path = "../src/forward/frame.rs"]
mod frame;

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use frame::Frame;

/// A connection's number, its queue of data from the host, and word of what the host has taken.
type Opened = (u32, Sender<Vec<u8>>, Sender<()>);

fn main() -> io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or_default();
    let address: Ipv4Addr = address.parse().map_err(io::Error::other)?;
    let listener = TcpListener::bind(std::net::SocketAddrV4::new(address, 0))?;
    println!("{}", listener.local_addr()?.port());
    let (announce, opened) = channel();
    thread::spawn(move || {
        for (id, socket) in (0..).zip(listener.incoming().flatten()) {
            // A connection that cannot be served is closed, which its client sees.
            let _ = accept(id, socket, &announce);
        }
    });
    let (mut queues, mut windows, mut host) = (HashMap::new(), HashMap::new(), io::stdin().lock());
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
            Frame::Open => {}
        }
    }
    Ok(())
}

fn send(id: u32, frame: &Frame) -> io::Result<()> {
    frame::write(&mut io::stdout().lock(), id, frame)
}

fn accept(id: u32, socket: TcpStream, announce: &Sender<Opened>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // Each connection has its own queue, so a client that does not read holds up no other.
    let ((queue, queued), (window, taken)) = (channel(), channel());
    let writer = socket.try_clone()?;
    thread::Builder::new().spawn(move || deliver(id, writer, queued))?;
    announce.send((id, queue, window)).map_err(io::Error::other)?;
    send(id, &Frame::Open)?;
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
