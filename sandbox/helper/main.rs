//! Runs inside a sandbox, and does what the image's own programs cannot be relied on for.
//! `build.rs` links it statically, so it needs nothing from the image, and takes no crate.

#![cfg(target_os = "linux")]

mod apply;
#[path = "../src/forward/frame.rs"]
mod frame;
mod isolate;
mod processes;
mod read;
#[path = "../src/inside/record.rs"]
mod record;
mod relay;
mod scan;
mod start;
mod system;

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// This sandbox cannot hold what was asked for, though another could.
const UNFIT: u8 = 3;
const BUFFER_BYTES: usize = 256 << 10;

pub fn main() -> ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    let job = arguments.next().unwrap_or_default();
    let Err(error) = run(&job.to_string_lossy(), &Vec::from_iter(arguments)) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("{error}");
    use ErrorKind::{QuotaExceeded, ReadOnlyFilesystem, StorageFull, Unsupported};
    match error.kind() {
        QuotaExceeded | ReadOnlyFilesystem | StorageFull | Unsupported => UNFIT.into(),
        _ => ExitCode::FAILURE,
    }
}

fn run(job: &str, arguments: &[OsString]) -> io::Result<()> {
    let input = || BufReader::with_capacity(BUFFER_BYTES, io::stdin());
    let output = || BufWriter::with_capacity(BUFFER_BYTES, io::stdout());
    let first = arguments.first().map(|it| it.to_string_lossy()).unwrap_or_default();
    match job {
        "relay" => relay::serve(&first),
        "scan" => scan::scan(arguments, &mut output()),
        "read" => read::read(&mut input(), &mut output()),
        "apply" => apply::apply(&mut input(), &mut output()),
        "hosts" => apply::add_hosts(arguments),
        "census" => processes::census(&mut output()).and_then(|()| processes::stop(&first)),
        "await" => processes::await_ports(arguments),
        "kill" => processes::kill(first.parse().map_err(io::Error::other)?),
        "idle" => loop {
            system::reap_orphans();
            std::thread::park();
        },
        "isolate" => isolate::become_root()
            .and_then(|()| run(&first, arguments.get(1..).unwrap_or_default())),
        "hold" => isolate::hold(&mut input()),
        "unpack" => apply::unpack(&mut input()),
        "send" => read::send_all(&first, arguments.get(1), &mut output()),
        "as" => start::run_as(arguments),
        "launch" => start::launch(arguments),
        "start" => start::start(&mut input()),
        "starter" => start::serve(),
        "repeat" => start::repeat(arguments),
        _ => Err(ErrorKind::InvalidInput.into()),
    }
}

fn from_root(path: &[u8]) -> PathBuf {
    Path::new("/").join(OsString::from_vec(path.to_vec()))
}

/// `None` if it has gone, as files do beside a running command.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn about(path: &Path) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{:.200}: {error}", path.to_string_lossy()))
}
