//! Many connections on one pair of byte streams. Both the host and the relay compile this file.

use std::io::{self, Read, Write};

pub(crate) const MAX_DATA: usize = 32 * 1024;
/// How many of a connection's frames either end may send before the other has taken one. So each
/// holds little, and never has to stop reading, which could stop its writes too.
pub(crate) const WINDOW: usize = 16;

pub(crate) enum Frame {
    Open,
    Data(Vec<u8>),
    /// The sender will write no more.
    End,
    /// The sender will read no more.
    Reset,
    /// The sender has taken one frame of data.
    Taken,
}

/// One byte for the kind, four for the connection, two for the length, then the data.
pub(crate) fn write(stream: &mut dyn Write, connection: u32, frame: &Frame) -> io::Result<()> {
    let (kind, data): (u8, &[u8]) = match frame {
        Frame::Open => (0, &[]),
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
        0 => Frame::Open,
        1 => Frame::Data(data),
        2 => Frame::End,
        3 => Frame::Reset,
        4 => Frame::Taken,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    Ok((u32::from_be_bytes(connection), frame))
}
