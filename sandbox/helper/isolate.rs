//! The namespaces of the built-in sandbox. The host says what to mount; this only does it.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::record::{self, Record};
use crate::{about, system};

const NEW_MOUNTS: i32 = 0x2_0000;
const NEW_USERS: i32 = 0x1000_0000;
/// Host names, IPC, process ids and the network.
const NEW_OTHERS: i32 = 0x400_0000 | 0x800_0000 | 0x2000_0000 | 0x4000_0000;

/// Enters a new user namespace, and waits for a byte which says that its ids have been mapped.
pub(crate) fn become_root() -> io::Result<()> {
    system::enter_new(NEW_USERS)?;
    system::umask(0o022);
    println!("unshared");
    io::stdin().read_exact(&mut [0])
}

/// Takes a series of steps, then is the sandbox's first process until its input ends.
pub(crate) fn hold(input: &mut dyn Read) -> io::Result<()> {
    system::enter_new(NEW_OTHERS)?;
    system::continue_in_child()?;
    system::enter_new(NEW_MOUNTS)?;
    system::name_host_and_raise_loopback("sandbox")?;
    while let Some(mut step) = record::read(input)? {
        let (kind, path) =
            (step.parsed::<String>()?, PathBuf::from(OsString::from_vec(step.field()?)));
        match take(kind.trim_start_matches("try-"), &path, step) {
            Err(_) if kind.starts_with("try-") => {}
            taken => taken.map_err(about(&path))?,
        }
    }
    let inner = inner_users()?.into_raw_fd();
    system::reap_orphans();
    println!("ready {inner}");
    io::copy(input, &mut io::sink()).map(drop)
}

fn take(kind: &str, path: &Path, mut step: Record) -> io::Result<()> {
    let mut next = || step.field().map(OsString::from_vec);
    if matches!(kind, "file" | "link" | "helper") {
        path.parent().map(fs::create_dir_all).transpose()?;
        crate::unless_gone(fs::remove_file(path))?;
    }
    match kind {
        "folder" => fs::create_dir_all(path),
        "shared" => fs::create_dir_all(path)
            .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o1777))),
        "file" | "set" => fs::write(path, next()?.into_vec()),
        "link" => symlink(next()?, path),
        "helper" => fs::copy("/proc/self/exe", path)
            .and_then(|_| fs::set_permissions(path, Permissions::from_mode(0o755))),
        "mount" => {
            let (source, system, options) = (next()?, next()?, next()?);
            if !path.exists() && system.is_empty() && !Path::new(&source).is_dir() {
                path.parent().map(fs::create_dir_all).transpose()?;
                File::create(path)?;
            } else if !path.exists() {
                fs::create_dir_all(path)?;
            }
            system::mount_at(path, [&source, &system, &options], step.parsed()?)
        }
        _ => system::change_root(path),
    }
}

/// Commands join a second user namespace, with the same ids. They are root there, but it owns
/// neither the mounts nor the network, so they can undo none of the steps. Nor can they trace this
/// process, which stays outside it.
fn inner_users() -> io::Result<File> {
    let mut holder = Command::new("/.benchproof/helper");
    let mut holder = holder.arg("isolate").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    holder
        .stdout
        .take()
        .map(|said| BufReader::new(said).read_line(&mut String::new()))
        .transpose()?;
    let folder = PathBuf::from(format!("/proc/{}", holder.id()));
    for name in ["uid_map", "gid_map"] {
        let same = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [inside, _, count] => format!("{inside} {inside} {count}\n"),
            _ => String::new(),
        };
        let map =
            String::from_iter(fs::read_to_string(format!("/proc/self/{name}"))?.lines().map(same));
        File::options().write(true).open(folder.join(name))?.write_all(map.as_bytes())?;
    }
    let namespace = File::open(folder.join("ns/user"))?;
    holder.kill().and_then(|()| holder.wait()).map(|_| namespace)
}
