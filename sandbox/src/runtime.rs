//! Lets the synchronous API drive asynchronous clients.

use std::io::{self, Read, Write};
use std::sync::LazyLock;

use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::watch;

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
pub(crate) struct BlockingWriter<W: AsyncWrite + Unpin> {
    runtime: Handle,
    stream: W,
    reader: watch::Sender<()>,
}

impl<W: AsyncWrite + Unpin> BlockingWriter<W> {
    /// Once the second value is dropped, writes fail rather than wait for a reader that has gone.
    pub(crate) fn new(runtime: &Handle, stream: W) -> (Self, watch::Receiver<()>) {
        let (reader, reading) = watch::channel(());
        (Self { runtime: runtime.clone(), stream, reader }, reading)
    }

    fn drive<T>(&mut self, step: impl AsyncFnOnce(&mut W) -> io::Result<T>) -> io::Result<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                done = step(&mut self.stream) => done,
                () = self.reader.closed() => Err(io::ErrorKind::BrokenPipe.into()),
            }
        })
    }
}

impl<W: AsyncWrite + Unpin> Write for BlockingWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.drive(async |stream| stream.write(bytes).await)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.drive(async |stream| stream.flush().await)
    }
}

impl<W: AsyncWrite + Unpin> Drop for BlockingWriter<W> {
    fn drop(&mut self) {
        // The other end may have gone first.
        let _ = self.drive(async |stream| stream.shutdown().await);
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
