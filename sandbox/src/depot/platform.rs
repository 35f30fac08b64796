//! Which images this machine can run.

use std::env::consts::ARCH;
use std::fs;

/// As Rust and QEMU name them, and as OCI does.
const ARCHITECTURES: [(&str, &str); 3] =
    [("x86_64", "amd64"), ("aarch64", "arm64"), ("i386", "386")];

pub(crate) fn own_platform() -> String {
    format!("linux/{}", ARCHITECTURES.iter().find(|it| it.0 == ARCH).map_or(ARCH, |it| it.1))
}

/// By itself, or through an emulator that the kernel has ready for any sandbox.
pub(crate) fn can_run(platform: &str) -> bool {
    let is_emulated = |name: &str| {
        let name = ARCHITECTURES.iter().find(|it| it.1 == name).map_or(name, |it| it.0);
        let entry =
            fs::read_to_string(format!("/proc/sys/fs/binfmt_misc/qemu-{name}")).unwrap_or_default();
        entry.starts_with("enabled")
            && entry.lines().any(|it| it.starts_with("flags:") && it.contains('F'))
    };
    platform == own_platform() || platform.strip_prefix("linux/").is_some_and(is_emulated)
}
