//! Which of the host's user and group ids a sandbox's stand for.

use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, io};

use rustix::process::{Pid, getegid, geteuid};

/// Fewer would leave out `nobody`, whom apt and many servers become.
const FEWEST_IDS: u32 = 65535;

/// An id inside, the host's id for it, and how many follow on.
type Range = [u32; 3];

#[derive(PartialEq, Eq)]
pub(super) struct Users {
    maps: [Vec<Range>; 2],
    /// They are this user's subordinate ids, which only `newuidmap` may hand out.
    are_lent: bool,
}

impl Users {
    pub(super) fn only_root() -> &'static Self {
        static ONLY_ROOT: LazyLock<Users> = LazyLock::new(|| Users {
            maps: [geteuid().as_raw(), getegid().as_raw()].map(|own| vec![[0, own, 1]]),
            are_lent: false,
        });
        &ONLY_ROOT
    }

    /// As many as this machine allows.
    pub(super) fn all() -> &'static Self {
        static ALL: LazyLock<Option<Users>> =
            LazyLock::new(|| if geteuid().is_root() { Users::of_root() } else { Users::lent() });
        ALL.as_ref().unwrap_or(Self::only_root())
    }

    /// Each stands for itself.
    fn of_root() -> Option<Self> {
        let same = |line: &str| {
            let numbers = Vec::from_iter(line.split_whitespace().flat_map(str::parse::<u32>));
            Some([*numbers.first()?, numbers[0], *numbers.get(2)?])
        };
        let [users, groups]: [Option<_>; 2] = ["uid_map", "gid_map"].map(|name| {
            fs::read_to_string(format!("/proc/self/{name}")).ok()?.lines().map(same).collect()
        });
        Some(Self { maps: [users?, groups?], are_lent: false }).filter(Self::are_many)
    }

    fn lent() -> Option<Self> {
        let folders = env::var_os("PATH")?;
        env::split_paths(&folders).find(|folder| folder.join("newuidmap").exists())?;
        let id = geteuid().as_raw().to_string();
        let accounts = fs::read_to_string("/etc/passwd").unwrap_or_default();
        let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id));
        let name =
            account.and_then(|it| Some(it.split_once(':')?.0.to_owned())).or(env::var("USER").ok());
        let own = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
            [owner, first, count] if owner == id || Some(owner) == name.as_deref() => {
                Some([1, first.parse().ok()?, count.parse().ok().filter(|it| *it >= FEWEST_IDS)?])
            }
            _ => None,
        };
        let mut maps = Self::only_root().maps.clone();
        for (map, file) in maps.iter_mut().zip(["/etc/subuid", "/etc/subgid"]) {
            map.push(fs::read_to_string(file).ok()?.lines().find_map(own)?);
        }
        Some(Self { maps, are_lent: true })
    }

    pub(super) fn are_many(&self) -> bool {
        self.maps[0].iter().any(|[.., count]| *count > 1)
    }

    /// Files that were unpacked under one mark have the wrong owners under another.
    pub(super) fn mark(&self) -> String {
        benchproof_objects::Id::of(format!("{:?}", self.maps).as_bytes()).short()
    }

    /// Maps the ids of a process that has just entered a user namespace.
    pub(super) fn give_to(&self, process: Pid) -> io::Result<()> {
        let id = process.as_raw_nonzero().to_string();
        if !self.are_many() {
            fs::write(format!("/proc/{id}/setgroups"), "deny")?;
        }
        for (kind, map) in ["uid", "gid"].iter().zip(&self.maps) {
            if !self.are_lent {
                let lines = map
                    .iter()
                    .map(|[inside, outside, count]| format!("{inside} {outside} {count}\n"));
                fs::write(format!("/proc/{id}/{kind}_map"), String::from_iter(lines))?;
                continue;
            }
            let numbers = map.iter().flatten().map(u32::to_string);
            let mapped = Command::new(format!("new{kind}map")).arg(&id).args(numbers).output()?;
            if !mapped.status.success() {
                return Err(io::Error::other(String::from_utf8_lossy(&mapped.stderr).into_owned()));
            }
        }
        Ok(())
    }
}
