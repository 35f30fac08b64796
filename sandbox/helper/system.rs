//! The few calls that the standard library lacks.

#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_long, c_ulong, c_void};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

const AT_FDCWD: c_int = -100;
const AT_SYMLINK_NOFOLLOW: c_int = 0x100;
const MNT_DETACH: c_int = 2;
const S_IFCHR: u32 = 0o2_0000;
const SIOCSIFFLAGS: c_ulong = 0x8914;
const SIGCHLD: c_int = 17;
const SIG_IGN: usize = 1;
/// Linux's limit on one value, and on the list of names.
const XATTR_BYTES: usize = 64 << 10;

unsafe extern "C" {
    fn utimensat(at: c_int, path: *const c_char, times: *const [c_long; 2], flags: c_int) -> c_int;
    fn mkfifo(path: *const c_char, mode: u32) -> c_int;
    fn llistxattr(path: *const c_char, list: *mut c_char, size: usize) -> isize;
    fn lgetxattr(path: *const c_char, name: *const c_char, to: *mut c_void, size: usize) -> isize;
    fn lsetxattr(
        path: *const c_char,
        name: *const c_char,
        value: *const c_void,
        size: usize,
        flags: c_int,
    ) -> c_int;
    fn setgroups(count: usize, groups: *const u32) -> c_int;
    fn signal(number: c_int, handler: usize) -> usize;
    fn mknod(path: *const c_char, mode: u32, device: u64) -> c_int;
    fn mount(
        source: *const c_char,
        target: *const c_char,
        system: *const c_char,
        flags: c_ulong,
        options: *const c_char,
    ) -> c_int;
    fn umount2(target: *const c_char, flags: c_int) -> c_int;
    fn pivot_root(new: *const c_char, old: *const c_char) -> c_int;
    fn sethostname(name: *const u8, length: usize) -> c_int;
    fn ioctl(descriptor: c_int, request: c_ulong, ...) -> c_int;
    fn fork() -> c_int;
    fn waitpid(process: c_int, status: *mut c_int, options: c_int) -> c_int;
    safe fn unshare(flags: c_int) -> c_int;
    safe fn syncfs(descriptor: c_int) -> c_int;
    pub(crate) safe fn umask(mask: u32) -> u32;
    safe fn setsid() -> c_int;
    safe fn setgid(id: u32) -> c_int;
    safe fn setuid(id: u32) -> c_int;
    pub(crate) safe fn kill(target: c_int, signal: c_int) -> c_int;
}

fn checked(result: c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn terminated(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Of a link itself, and not of its target.
pub(crate) fn set_time(path: &Path, seconds: c_long, nanos: c_long) -> io::Result<()> {
    let (path, times) = (terminated(path)?, [[seconds, nanos]; 2]);
    // SAFETY: the path ends with NUL, and `times` is two `timespec`s.
    checked(unsafe { utimensat(AT_FDCWD, path.as_ptr(), times.as_ptr(), AT_SYMLINK_NOFOLLOW) })
}

pub(crate) fn make_fifo(path: &Path) -> io::Result<()> {
    let path = terminated(path)?;
    // SAFETY: the path ends with NUL.
    checked(unsafe { mkfifo(path.as_ptr(), 0o600) })
}

/// The extended attributes that are the file's own, and not its file system's.
pub(crate) fn is_kept(name: &[u8]) -> bool {
    name == b"security.capability"
        || name.starts_with(b"system.posix_acl_")
        || name.starts_with(b"user.") && !name.starts_with(b"user.overlay.")
}

/// Names and values in turn. None if the file system has no such thing.
pub(crate) fn xattrs(path: &Path) -> io::Result<Vec<Vec<u8>>> {
    let (path, mut all) = (terminated(path)?, Vec::new());
    // SAFETY: with a size of 0, nothing is written.
    if unsafe { llistxattr(path.as_ptr(), std::ptr::null_mut(), 0) } <= 0 {
        return Ok(all);
    }
    let mut list = vec![0_u8; XATTR_BYTES];
    // SAFETY: the size is that of the buffer.
    let length = unsafe { llistxattr(path.as_ptr(), list.as_mut_ptr().cast(), list.len()) };
    list.truncate(length.try_into().unwrap_or(0));
    for name in list.split(|byte| *byte == 0).filter(|name| is_kept(name)) {
        let (key, mut value) = (CString::new(name)?, vec![0_u8; XATTR_BYTES]);
        // SAFETY: both names end with NUL, and the size is that of the buffer.
        let length = unsafe {
            lgetxattr(path.as_ptr(), key.as_ptr(), value.as_mut_ptr().cast(), value.len())
        };
        if let Ok(length) = usize::try_from(length) {
            all.extend([name.to_vec(), value[..length].to_vec()]);
        }
    }
    Ok(all)
}

pub(crate) fn set_xattr(path: &Path, name: &[u8], value: &[u8]) -> io::Result<()> {
    let (path, name) = (terminated(path)?, CString::new(name)?);
    // SAFETY: both names end with NUL, and the size is that of the value.
    checked(unsafe {
        lsetxattr(path.as_ptr(), name.as_ptr(), value.as_ptr().cast(), value.len(), 0)
    })
}

/// Has the command start a session of its own, as this user and with these groups.
pub(crate) fn detach(command: &mut Command, (uid, gid): (u32, u32), groups: Vec<u32>) {
    let change = move || {
        setsid();
        if (uid, gid) != (0, 0) {
            // SAFETY: the count is that of the list.
            checked(unsafe { setgroups(groups.len(), groups.as_ptr()) })?;
            checked(setgid(gid)).and_then(|()| checked(setuid(uid)))?;
        }
        Ok(())
    };
    // SAFETY: these are plain system calls, which take no lock and allocate nothing.
    unsafe { command.pre_exec(change) };
}

/// With SIGCHLD ignored, the kernel reaps orphans for a sandbox's first process.
pub(crate) fn reap_orphans() {
    // SAFETY: no handler is installed.
    unsafe { signal(SIGCHLD, SIG_IGN) };
}

/// As an overlay marks what is deleted.
pub(crate) fn make_whiteout(path: &Path) -> io::Result<()> {
    let path = terminated(path)?;
    // SAFETY: the path ends with NUL.
    checked(unsafe { mknod(path.as_ptr(), S_IFCHR, 0) })
}

pub(crate) fn sync_disk_of(path: &Path) -> io::Result<()> {
    checked(syncfs(std::fs::File::open(path)?.as_raw_fd()))
}

pub(crate) fn enter_new(namespaces: c_int) -> io::Result<()> {
    checked(unshare(namespaces))
}

/// Returns in a child with a session of its own. The parent waits for it, and exits.
pub(crate) fn continue_in_child() -> io::Result<()> {
    // SAFETY: this process has one thread.
    let child = unsafe { fork() };
    checked(child)?;
    if child > 0 {
        // SAFETY: no status is asked for.
        unsafe { waitpid(child, std::ptr::null_mut(), 0) };
        std::process::exit(0);
    }
    checked(setsid())
}

pub(crate) fn name_host_and_raise_loopback(name: &str) -> io::Result<()> {
    // SAFETY: the length is that of the name.
    checked(unsafe { sethostname(name.as_ptr(), name.len()) })?;
    let (socket, mut request) = (std::os::unix::net::UnixDatagram::unbound()?, [0_u16; 20]);
    // An `ifreq`: the device's name in 16 bytes, then its flags, of which 1 is "up".
    (request[0], request[8]) = (u16::from_ne_bytes(*b"lo"), 1);
    // SAFETY: the request has the size of an `ifreq`.
    checked(unsafe { ioctl(socket.as_raw_fd(), SIOCSIFFLAGS, request.as_ptr()) })
}

/// `texts` are the source, the file system's type and its options.
pub(crate) fn mount_at(target: &Path, texts: [&OsStr; 3], flags: c_ulong) -> io::Result<()> {
    let [source, system, options] = texts.map(|text| terminated(text.as_ref()));
    let (target, source, system, options) = (terminated(target)?, source?, system?, options?);
    // SAFETY: all four end with NUL.
    checked(unsafe {
        mount(source.as_ptr(), target.as_ptr(), system.as_ptr(), flags, options.as_ptr())
    })
}

/// Makes a mount point the root, and lets go of the old one.
pub(crate) fn change_root(path: &Path) -> io::Result<()> {
    std::env::set_current_dir(path)?;
    // SAFETY: the paths end with NUL.
    checked(unsafe { pivot_root(c".".as_ptr(), c".".as_ptr()) })?;
    // SAFETY: likewise.
    checked(unsafe { umount2(c".".as_ptr(), MNT_DETACH) })?;
    std::env::set_current_dir("/")
}
