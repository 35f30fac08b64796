//! The files that a built-in session sees.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{io, thread};

use benchproof_objects::Files;
use benchproof_store::FilesIo;
use hakoniwa::{Container, MountOptions};
use rustix::fs::StatVfsMountFlags;

use crate::transfer::below_root;
use crate::{Error, Result};

const FOLDERS: &str = "app home logs/agent logs/artifacts logs/verifier opt root run \
    tests tmp var/tmp workspace";
const PROGRAMS: &str = "/usr /bin /sbin /lib /lib32 /lib64";
/// What installed programs need to find their parts. None of it is the user's or secret.
const SETTINGS: &str = "/etc/alternatives /etc/chromium.d /etc/crypto-policies \
    /etc/debian_version /etc/fonts /etc/ld.so.cache /etc/magic /etc/matplotlibrc /etc/mime.types \
    /etc/os-release /etc/perl /etc/pki/ca-trust /etc/pki/tls/certs /etc/protocols /etc/services \
    /etc/ssl/certs /etc/ssl/openssl.cnf /etc/terminfo /var/cache/fontconfig";
const VERSIONED_SETTINGS: [&str; 3] = ["ImageMagick-", "java-", "python3"];
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom";
const MAX_REMOVERS: usize = 32;
const OWN_SETTINGS: [(&str, &str); 4] = [
    ("/etc/passwd", "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"),
    ("/etc/group", "root:x:0:\nnogroup:x:65534:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
];

/// The writable root. The host writes to it only before any of the task's code has run.
pub(super) struct Folder {
    owner: PathBuf,
}

impl Folder {
    pub(super) fn create(owner: &Path, environment: &Files, workdir: &str) -> Result<Self> {
        let action = "make the sandbox's files";
        let folder = Self { owner: owner.to_owned() };
        let root = folder.path();
        let workdir = below_root(workdir)?;
        let make = || -> io::Result<()> {
            for name in FOLDERS.split_whitespace().chain(workdir.iter().map(|it| it.as_str())) {
                fs::create_dir_all(root.join(name))?;
            }
            fs::set_permissions(root.join("tmp"), Permissions::from_mode(0o1777))
        };
        make().map_err(Error::during(action))?;
        environment.write_folder(&root.join("environment")).map_err(Error::during(action))?;
        Ok(folder)
    }

    pub(super) fn path(&self) -> PathBuf {
        self.owner.join("root")
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        remove(&self.owner);
    }
}

pub(super) fn is_ours(folder: &Path) -> bool {
    let me = rustix::process::geteuid().as_raw();
    fs::symlink_metadata(folder).is_ok_and(|found| found.is_dir() && found.uid() == me)
}

pub(super) fn remove(owner: &Path) {
    let root = owner.join("root");
    // Removing a folder can wait on the disk, so several go at once.
    let entries = fs::read_dir(&root).into_iter().flatten().flatten().take(MAX_REMOVERS);
    thread::scope(|scope| {
        for path in entries.map(|entry| entry.path()) {
            let _ = thread::Builder::new().spawn_scoped(scope, || fs::remove_dir_all(path));
        }
    });
    if fs::remove_dir_all(&root).is_err() {
        // The task left folders that we may not write to, or very deep ones. `-R` follows no symlink.
        let _ = std::process::Command::new("chmod").args(["-R", "u+rwx"]).arg(&root).output();
        let _ = std::process::Command::new("rm").arg("-rf").arg(&root).output();
    }
}

/// Lends the host's programs, read-only.
pub(super) fn mount_host(container: &mut Container, root: &Path) -> io::Result<()> {
    // In memory, as its many mount points would each cost a write to the disk.
    container.tmpfsmount("/etc");
    for (path, text) in OWN_SETTINGS {
        container.file(path, text);
    }
    let mut lent: Vec<String> = Vec::new();
    for path in PROGRAMS.split_whitespace() {
        match fs::read_link(path) {
            Ok(target) => symlink(target, root.join(path.trim_start_matches('/')))?,
            Err(_) => lent.push(path.to_owned()),
        }
    }
    lent.extend(SETTINGS.split_whitespace().map(String::from));
    let names = fs::read_dir("/etc")?.flatten().filter_map(|it| it.file_name().into_string().ok());
    let versioned = names.filter(|name| VERSIONED_SETTINGS.iter().any(|it| name.starts_with(it)));
    lent.extend(versioned.map(|name| format!("/etc/{name}")));
    // A bind is read-only at its top alone, so each mount below it is bound too.
    let mounts = fs::read("/proc/self/mountinfo")?;
    let below: Vec<String> = String::from_utf8_lossy(&mounts)
        .lines()
        .filter_map(|line| Some(line.split(' ').nth(4)?.replace("\\040", " ")))
        .filter(|point| lent.iter().any(|path| Path::new(point).starts_with(path)))
        .collect();
    // A device works on a read-only mount, but root cannot change its mode.
    let devices = DEVICES.split_whitespace();
    for path in lent.iter().chain(&below).map(String::as_str).chain(devices) {
        lend(container, path);
    }
    Ok(())
}

/// Binds a path read-only, if the host has it.
pub(super) fn lend(container: &mut Container, path: &str) {
    let Ok(found) = rustix::fs::statvfs(path) else { return };
    let mut options =
        MountOptions::BIND | MountOptions::REC | MountOptions::NOSUID | MountOptions::RDONLY;
    // The kernel refuses a remount that would clear one of these.
    options.set(MountOptions::NODEV, found.f_flag.contains(StatVfsMountFlags::NODEV));
    options.set(MountOptions::NOEXEC, found.f_flag.contains(StatVfsMountFlags::NOEXEC));
    container.mount(path, path, "", options, None);
}
