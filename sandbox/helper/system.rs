//! The few calls that the standard library lacks.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

const AT_FDCWD: c_int = -100;
const AT_SYMLINK_NOFOLLOW: c_int = 0x100;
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

/// Process 1 of a container. With SIGCHLD ignored, the kernel reaps orphans for it.
pub(crate) fn idle() -> ! {
    // SAFETY: no handler is installed.
    unsafe { signal(SIGCHLD, SIG_IGN) };
    loop {
        std::thread::park();
    }
}
