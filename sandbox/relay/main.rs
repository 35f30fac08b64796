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

type Opened = (u32, Sender<Vec<u8>>);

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
    let (mut connections, mut host) = (HashMap::new(), io::stdin().lock());
    while let Ok((id, frame)) = frame::read(&mut host) {
        connections.extend(opened.try_iter());
        match (frame, connections.get(&id)) {
            (Frame::Data(data), Some(queue)) => drop(queue.send(data)),
            _ => drop(connections.remove(&id)),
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
    let (queue, queued) = channel();
    let writer = socket.try_clone()?;
    thread::Builder::new().spawn(move || deliver(id, writer, queued))?;
    announce.send((id, queue)).map_err(io::Error::other)?;
    send(id, &Frame::Open)?;
    match thread::Builder::new().spawn(move || collect(id, socket)) {
        Ok(_) => Ok(()),
        Err(_) => send(id, &Frame::End),
    }
}

fn deliver(id: u32, mut socket: TcpStream, queued: Receiver<Vec<u8>>) -> io::Result<()> {
    match queued.iter().try_for_each(|data| socket.write_all(&data)) {
        Ok(()) => socket.shutdown(Shutdown::Write),
        Err(_) => send(id, &Frame::Reset),
    }
}

fn collect(id: u32, mut socket: TcpStream) -> io::Result<()> {
    let mut buffer = vec![0; frame::MAX_DATA];
    while let Ok(length @ 1..) = socket.read(&mut buffer) {
        send(id, &Frame::Data(buffer[..length].to_vec()))?;
    }
    send(id, &Frame::End)
}
