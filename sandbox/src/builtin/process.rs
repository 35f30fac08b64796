//! A child of ours as a stream of events.

use std::io::{self, Read};
use std::process::{Child, Command};
use std::sync::mpsc::{Sender, SyncSender, channel};
use std::thread;
use std::time::Duration;

use bytes::Bytes;
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions};

use super::launcher::Launcher;
use crate::Error;
use crate::backend::{Event, Process, event_channel};

/// How long a command's streams may stay open after it, held by what it left running.
const STREAM_GRACE: Duration = Duration::from_secs(2);

pub(super) fn spawn(launcher: &Launcher, mut command: Command) -> io::Result<Process> {
    let ((input, stdin), (stdout, output), (stderr, errors)) =
        (io::pipe()?, io::pipe()?, io::pipe()?);
    command.stdin(input).stdout(output).stderr(errors);
    let child = launcher.spawn(command)?;
    let ((sender, events), (open, closed)) = (event_channel(), channel());
    pump(stdout, Event::Stdout, sender.clone(), open.clone());
    pump(stderr, Event::Stderr, sender.clone(), open);
    thread::spawn(move || {
        let code = wait(&child).map_err(Error::during("wait for a command"));
        let _ = closed.recv_timeout(STREAM_GRACE);
        let _ = sender.send(Event::Exit(code));
    });
    Ok(Process { stdin: Box::new(stdin), events })
}

/// Reads to the end even when nobody listens, so that a daemon never meets a closed pipe.
fn pump(
    mut stream: io::PipeReader,
    event: fn(Bytes) -> Event,
    events: SyncSender<Event>,
    open: Sender<()>,
) {
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = stream.read(&mut buffer) {
            let _ = events.send(event(Bytes::copy_from_slice(&buffer[..length])));
        }
        drop(open);
    });
}

fn wait(child: &Child) -> io::Result<i32> {
    let id = Pid::from_child(child);
    loop {
        let status = match rustix::process::waitpid(Some(id), WaitOptions::UNTRACED) {
            Ok(Some((_, status))) => status,
            Ok(None) | Err(Errno::INTR) => continue,
            Err(error) => return Err(error.into()),
        };
        match status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)) {
            Some(code) => return Ok(code),
            // nsenter stops when its child does, and would then never reap it.
            None => rustix::process::kill_process(id, Signal::CONT)?,
        }
    }
}
