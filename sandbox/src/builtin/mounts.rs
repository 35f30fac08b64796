//! The steps that give a built-in session its files. Paths start from the session's folder.

use std::ffi::c_ulong;
use std::path::Path;
use std::{fs, io};

use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_PRIVATE, MS_RDONLY, MS_REC, MS_REMOUNT};
use rustix::fs::StatVfsMountFlags;

use crate::inside::HELPER;

const PROGRAMS: &str = "/usr /bin /sbin /lib /lib32 /lib64";
/// What installed programs need to find their parts. None of it is the user's or secret.
const SETTINGS: &str = "/etc/alternatives /etc/chromium.d /etc/crypto-policies \
    /etc/debian_version /etc/fonts /etc/ld.so.cache /etc/magic /etc/matplotlibrc /etc/mime.types \
    /etc/os-release /etc/perl /etc/pki/ca-trust /etc/pki/tls/certs /etc/protocols /etc/services \
    /etc/ssl/certs /etc/ssl/openssl.cnf /etc/terminfo /var/cache/fontconfig";
const VERSIONED_SETTINGS: [&str; 3] = ["ImageMagick-", "java-", "python3"];
const DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty";
const OWN_SETTINGS: [(&str, &str); 4] = [
    ("/etc/passwd", "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n"),
    ("/etc/group", "root:x:0:\nnogroup:x:65534:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
    ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
];

/// What programs read to size themselves.
const HARDWARE: &str =
    "/sys/devices/system/cpu /sys/devices/system/node /sys/kernel/mm/transparent_hugepage";
/// The host's root owns these, and needs no capability to write to them.
const ROOTS_OWN: &str = "acpi asound bus driver dynamic_debug fs irq scsi sys sysrq-trigger";
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];

/// Each is a kind, a path and what that kind needs. One whose kind starts with `try-` may fail.
#[derive(Default)]
pub(super) struct Steps(Vec<Vec<String>>);

impl Steps {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Vec<String>> {
        self.0.iter()
    }

    /// With the host's programs, read-only. `memory` is the session's limit, in bytes.
    pub(super) fn on_host(memory: Option<u64>) -> io::Result<Self> {
        let mut steps = Self::begin();
        steps.mount("root", "root", "", "", MS_BIND);
        // In memory, as its many mount points would each cost a write to the disk.
        let size =
            memory.map(|bytes| format!(",size={},nr_inodes=8k", bytes / 8)).unwrap_or_default();
        steps.mount("root/etc", "tmpfs", "tmpfs", &format!("mode=755{size}"), MS_NOSUID | MS_NODEV);
        OWN_SETTINGS
            .iter()
            .for_each(|(path, text)| steps.add(&["file", &format!("root{path}"), text]));
        let mut lent: Vec<String> = Vec::new();
        for path in PROGRAMS.split_whitespace() {
            match fs::read_link(path) {
                Ok(target) => {
                    steps.add(&["link", &format!("root{path}"), &target.to_string_lossy()])
                }
                Err(_) => lent.push(path.to_owned()),
            }
        }
        lent.extend(SETTINGS.split_whitespace().map(String::from));
        let names =
            fs::read_dir("/etc")?.flatten().filter_map(|it| it.file_name().into_string().ok());
        let versioned =
            names.filter(|name| VERSIONED_SETTINGS.iter().any(|it| name.starts_with(it)));
        lent.extend(versioned.map(|name| format!("/etc/{name}")));
        steps.lend_all(&lent)?;
        Ok(steps.finish(memory))
    }

    /// With so many layers, of which 0 is the top one.
    pub(super) fn over_layers(
        count: usize,
        workdir: &str,
        memory: Option<u64>,
    ) -> io::Result<Self> {
        let mut steps = Self::begin();
        let lower = Vec::from_iter((0..count).map(|at| at.to_string())).join(":");
        let options = format!("lowerdir={lower},upperdir=upper,workdir=work,userxattr,volatile");
        steps.mount("root", "overlay", "overlay", &options, 0);
        steps.mount(
            "root/sys",
            "tmpfs",
            "tmpfs",
            "mode=755,size=4k,nr_inodes=64",
            MS_NOSUID | MS_NODEV,
        );
        steps.lend_all(&Vec::from_iter(HARDWARE.split(' ').map(String::from)))?;
        let mut steps = steps.finish(memory);
        // Only now, when no link of the image can lead to the host.
        steps.add(&["file", "/etc/hosts", OWN_SETTINGS[2].1]);
        steps.add(&["file", "/etc/hostname", "sandbox\n"]);
        steps.add(&["file", "/etc/resolv.conf", "nameserver 127.0.0.1\n"]);
        steps.add(&["folder", workdir]);
        Ok(steps)
    }

    fn begin() -> Self {
        let mut steps = Self::default();
        steps.mount("/", "", "none", "", MS_REC | MS_PRIVATE);
        steps
    }

    fn finish(mut self, memory: Option<u64>) -> Self {
        // Small enough that, when it is full, there is still memory to collect the work.
        let size =
            memory.map(|bytes| format!(",size={},nr_inodes=32k", bytes / 2)).unwrap_or_default();
        self.mount("root/dev", "tmpfs", "tmpfs", &format!("mode=755{size}"), MS_NOSUID);
        // A device works on a read-only mount, but root cannot change its mode.
        DEVICES.split_whitespace().for_each(|path| self.lend(path));
        DEVICE_LINKS
            .iter()
            .for_each(|(name, to)| self.add(&["link", &format!("root/dev/{name}"), to]));
        self.add(&["shared", "root/dev/shm"]);
        self.mount(
            "root/dev/pts",
            "devpts",
            "devpts",
            "newinstance,ptmxmode=666",
            MS_NOSUID | MS_NOEXEC,
        );

        // Mount points, so that the task can neither remove nor replace the helper.
        self.add(&["helper", "own/helper"]);
        self.mount("root/.benchproof", "own", "", "", MS_BIND);
        self.bind(&std::env::temp_dir().to_string_lossy(), "own/helper", &format!("root{HELPER}"));

        self.mount("root/proc", "proc", "proc", "", MS_NOSUID | MS_NODEV | MS_NOEXEC);
        self.add(&["set", "root/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"]);
        // The one that may still be made is the commands' own.
        self.add(&["set", "root/proc/sys/user/max_user_namespaces", "1"]);
        if memory.is_some() {
            // System V memory then lasts only while it is attached. Before Linux 5.19 only the host's root may say so.
            self.add(&["try-set", "root/proc/sys/kernel/shm_rmid_forced", "1"]);
        }
        if Path::new("/proc/keys").exists() {
            // It names the keys of the user who started the sandbox.
            self.mount("root/proc/keys", "/dev/null", "", "", MS_BIND);
        }
        for name in ROOTS_OWN.split(' ').filter(|_| rustix::process::geteuid().is_root()) {
            let path = format!("root/proc/{name}");
            self.bind(&format!("/proc/{name}"), &path, &path);
        }
        self.add(&["root", "root"]);
        self
    }

    fn add(&mut self, step: &[&str]) {
        self.0.push(step.iter().map(|it| it.to_string()).collect());
    }

    fn mount(&mut self, target: &str, source: &str, system: &str, options: &str, flags: c_ulong) {
        self.add(&["mount", target, source, system, options, &flags.to_string()]);
    }

    fn lend_all(&mut self, paths: &[String]) -> io::Result<()> {
        // A bind is read-only at its top alone, so each mount below it is bound too.
        let mounts = fs::read("/proc/self/mountinfo")?;
        let below: Vec<String> = String::from_utf8_lossy(&mounts)
            .lines()
            .filter_map(|line| Some(line.split(' ').nth(4)?.replace("\\040", " ")))
            .filter(|point| paths.iter().any(|path| Path::new(point).starts_with(path)))
            .collect();
        paths.iter().chain(&below).for_each(|path| self.lend(path));
        Ok(())
    }

    fn lend(&mut self, path: &str) {
        self.bind(path, path, &format!("root{path}"));
    }

    /// Binds read-only, if the host has `like`, whose mount has the same flags as the source's.
    fn bind(&mut self, like: &str, source: &str, target: &str) {
        let Ok(found) = rustix::fs::statvfs(like) else { return };
        // The kernel refuses a remount that would clear one of these.
        let kept = [(StatVfsMountFlags::NODEV, MS_NODEV), (StatVfsMountFlags::NOEXEC, MS_NOEXEC)];
        let kept: c_ulong =
            kept.iter().filter(|it| found.f_flag.contains(it.0)).map(|it| it.1).sum();
        self.mount(target, source, "", "", MS_BIND | MS_REC);
        self.mount(target, "", "none", "", MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID | kept);
    }
}
