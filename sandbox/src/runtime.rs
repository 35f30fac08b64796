//! Lets the synchronous API drive asynchronous clients.

use std::io::{self, Read, Write};
use std::sync::LazyLock;

use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::error::Cause;
use crate::{Error, Result};

pub(crate) fn handle() -> Result<Handle> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());
    match &*RUNTIME {
        Ok(runtime) => Ok(runtime.handle().clone()),
        Err(error) => Err(Error::during("start threads")(error.to_string())),
    }
}

/// Dropping it closes the stream.
pub(crate) struct BlockingWriter<W: AsyncWrite + Unpin>(pub(crate) Handle, pub(crate) W);

impl<W: AsyncWrite + Unpin> Write for BlockingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.block_on(self.1.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.block_on(self.1.flush())
    }
}

impl<W: AsyncWrite + Unpin> Drop for BlockingWriter<W> {
    fn drop(&mut self) {
        // The other end may have gone first.
        let _ = self.0.block_on(self.1.shutdown());
    }
}

pub(crate) struct BlockingReader<S> {
    runtime: Handle,
    stream: S,
    unread: Bytes,
}

impl<S> BlockingReader<S> {
    pub(crate) fn new(runtime: &Handle, stream: S) -> Self {
        Self { runtime: runtime.clone(), stream, unread: Bytes::new() }
    }
}

impl<E: Into<Cause>, S: Stream<Item = Result<Bytes, E>> + Unpin> Read for BlockingReader<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.runtime.block_on(self.stream.next()) {
                Some(chunk) => self.unread = chunk.map_err(io::Error::other)?,
                None => break,
            }
        }
        (&mut self.unread).reader().read(buffer)
    }
}
