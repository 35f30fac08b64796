//! What the host and the helper say to each other: lists of byte strings, each with its length
//! before it. An empty list ends a series. Both compile this file.

use std::io::{self, Read, Write};
use std::str::FromStr;

/// The host reads what a task's code can write.
const MAX_BYTES: usize = 16 << 20;

pub(crate) fn write(out: &mut dyn Write, fields: &[impl AsRef<[u8]>]) -> io::Result<()> {
    let mut record = Vec::new();
    for field in fields.iter().map(AsRef::as_ref) {
        record.extend((field.len() as u32).to_be_bytes());
        record.extend(field);
    }
    out.write_all(&(record.len() as u32).to_be_bytes())?;
    out.write_all(&record)
}

pub(crate) fn end(out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&[0; 4])?;
    out.flush()
}

/// `None` at the end of a series.
pub(crate) fn read(from: &mut dyn Read) -> io::Result<Option<Record>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > MAX_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut bytes = vec![0; length];
    from.read_exact(&mut bytes)?;
    Ok((length > 0).then_some(Record { bytes, position: 0 }))
}

/// Gives its fields in turn.
pub(crate) struct Record {
    bytes: Vec<u8>,
    position: usize,
}

impl Record {
    pub(crate) fn field(&mut self) -> io::Result<Vec<u8>> {
        self.next().ok_or(io::ErrorKind::InvalidData.into())
    }

    pub(crate) fn parsed<T: FromStr>(&mut self) -> io::Result<T> {
        String::from_utf8_lossy(&self.field()?).parse().or(Err(io::ErrorKind::InvalidData.into()))
    }
}

impl Iterator for Record {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let (length, rest) = self.bytes[self.position..].split_first_chunk()?;
        let field = rest.get(..u32::from_be_bytes(*length) as usize)?;
        self.position += length.len() + field.len();
        Some(field.to_vec())
    }
}
