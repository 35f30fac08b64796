//! Many connections on one pair of byte streams. Both the host and the helper compile this file.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::SocketAddr;

pub(crate) const MAX_DATA: usize = 32 * 1024;
/// How many of a connection's frames either end may send before the other has taken one. So each
/// holds little, and never has to stop reading, which could stop its writes too.
pub(crate) const WINDOW: usize = 16;
/// Of one sandbox, that others can reach.
pub(crate) const MAX_PORTS: usize = 128;

pub(crate) enum Frame {
    /// From the relay: a connection came in there. To it: connect there.
    Open(SocketAddr),
    Data(Vec<u8>),
    /// The sender will write no more.
    End,
    /// The sender will read no more.
    Reset,
    /// The sender has taken one frame of data.
    Taken,
    /// To the relay: where to listen for others. From it: where its own sandbox listens. In place
    /// of a connection, its answer repeats the number of the request.
    Listening(BTreeSet<SocketAddr>),
}

/// One byte for the kind, four for the connection, two for the length, then the data.
pub(crate) fn write(stream: &mut dyn Write, connection: u32, frame: &Frame) -> io::Result<()> {
    let (kind, data): (u8, &[u8]) = match frame {
        Frame::Open(address) => (0, &address.to_string().into_bytes()),
        Frame::Listening(all) => {
            (5, &Vec::from_iter(all.iter().flat_map(|it| format!("{it} ").into_bytes())))
        }
        Frame::Data(data) => (1, data),
        Frame::End => (2, &[]),
        Frame::Reset => (3, &[]),
        Frame::Taken => (4, &[]),
    };
    let length = u16::try_from(data.len()).map_err(io::Error::other)?;
    stream.write_all(
        &[&[kind][..], &connection.to_be_bytes(), &length.to_be_bytes(), data].concat(),
    )?;
    stream.flush()
}

pub(crate) fn read(stream: &mut dyn Read) -> io::Result<(u32, Frame)> {
    let mut header = [0; 7];
    stream.read_exact(&mut header)?;
    let [kind, connection @ .., high, low] = header;
    let mut data = vec![0; u16::from_be_bytes([high, low]).into()];
    stream.read_exact(&mut data)?;
    let frame = match kind {
        0 => Frame::Open(String::from_utf8_lossy(&data).parse().map_err(io::Error::other)?),
        1 => Frame::Data(data),
        2 => Frame::End,
        3 => Frame::Reset,
        4 => Frame::Taken,
        5 => Frame::Listening(
            String::from_utf8_lossy(&data).split(' ').flat_map(str::parse).collect(),
        ),
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    Ok((u32::from_be_bytes(connection), frame))
}
