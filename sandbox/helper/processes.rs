//! The sandbox's processes, and the ports that they listen on.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::net::{IpAddr, Ipv6Addr};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::{record, system};

const SIGKILL: i32 = 9;
const SIGTERM: i32 = 15;
const POLL: Duration = Duration::from_millis(10);
/// For a server to save its state.
const GRACE: Duration = Duration::from_secs(5);
const START_LIMIT: Duration = Duration::from_secs(30);
/// For a process that listens on no port to get going.
const HEAD_START: Duration = Duration::from_secs(1);

/// Each with the fields of its `stat` from the state on. Not the first, nor this, nor the dead.
fn others() -> Vec<(u32, Vec<String>)> {
    let listing = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let with_stat = |id| {
        let stat =
            String::from_utf8_lossy(&fs::read(format!("/proc/{id}/stat")).ok()?).into_owned();
        let fields = Vec::from_iter(stat.rsplit_once(") ")?.1.split(' ').map(String::from));
        (fields.len() > 19 && fields[0] != "Z").then_some((id, fields))
    };
    ids.filter(|id| ![1, std::process::id()].contains(id)).filter_map(with_stat).collect()
}

/// Writes the ports, then a record for each process.
pub(crate) fn census(out: &mut dyn Write) -> io::Result<()> {
    if let Ok(id) = env::var("BENCHPROOF_DETAILS_OF") {
        return details(&id)
            .and_then(|fields| record::write(out, &fields))
            .and_then(|()| out.flush());
    }
    let ports = listening().into_iter().map(|(address, port)| format!("{address} {port}"));
    record::write(out, &Vec::from_iter(["ports".to_owned()].into_iter().chain(ports)))?;
    for (id, stat) in others() {
        let status = fs::read(format!("/proc/{id}/status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let first =
            |key| status.lines().find_map(|line| line.strip_prefix(key)?.split('\t').nth(1));
        let [uid, gid] = ["Uid:", "Gid:"].map(|key| first(key).and_then(|it| it.parse().ok()));
        let (Some(uid), Some(gid), Ok(command)) =
            (uid, gid, fs::read(format!("/proc/{id}/cmdline")))
        else {
            continue;
        };
        let head = [id.to_string(), stat[1].clone(), stat[19].clone(), format!("{uid}:{gid}")];
        let mut fields = Vec::from(head.map(String::into_bytes));
        fields.push(command);
        fields.extend(
            details(&id.to_string()).or_else(|_| details_as(id, uid, gid)).into_iter().flatten(),
        );
        record::write(out, &fields)?;
    }
    record::end(out)
}

/// Its program, folder and variables.
fn details(id: &str) -> io::Result<Vec<Vec<u8>>> {
    let link = |name| fs::read_link(format!("/proc/{id}/{name}")).map(PathBuf::into_os_string);
    Ok(vec![
        link("exe")?.into_vec(),
        link("cwd")?.into_vec(),
        fs::read(format!("/proc/{id}/environ"))?,
    ])
}

/// A container's root may not look into another user's process, but may become that user.
fn details_as(id: u32, uid: u32, gid: u32) -> io::Result<Vec<Vec<u8>>> {
    let mut own = Command::new(env::current_exe()?);
    own.arg("census").env("BENCHPROOF_DETAILS_OF", id.to_string()).uid(uid).gid(gid);
    Ok(record::read(&mut &own.output()?.stdout[..])?.into_iter().flatten().collect())
}

/// If `wanted` says so, asks every process to end, and then kills what is left.
pub(crate) fn stop(wanted: &str) -> io::Result<()> {
    if wanted != "stop" {
        return Ok(());
    }
    let began = Instant::now();
    system::kill(-1, SIGTERM);
    while !others().is_empty() && began.elapsed() < GRACE {
        thread::sleep(POLL);
    }
    kill(-1)
}

/// A signal is only sent, so this repeats it until nothing is left to receive it.
pub(crate) fn kill(target: i32) -> io::Result<()> {
    for _ in 0..200 {
        if system::kill(target, SIGKILL) < 0 {
            break;
        }
        thread::sleep(POLL);
    }
    Ok(())
}

/// Each address and port that a TCP socket listens on.
pub(crate) fn listening() -> BTreeSet<(IpAddr, u16)> {
    let socket = |line: &str| {
        let [_, local, _, "0A", ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (address, port) = local.split_once(':')?;
        let word = |at: usize| u32::from_str_radix(address.get(at..at + 8)?, 16).ok();
        let bytes = Vec::from_iter((0..32).step_by(8).map_while(word).flat_map(u32::to_ne_bytes));
        let address = match <[u8; 4]>::try_from(bytes) {
            Ok(four) => IpAddr::from(four),
            Err(bytes) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
        };
        Some((address, u16::from_str_radix(port, 16).ok()?))
    };
    let tables = ["tcp", "tcp6"].map(|it| fs::read_to_string(format!("/proc/net/{it}")));
    tables.iter().flatten().flat_map(|table| table.lines()).filter_map(socket).collect()
}

/// Waits until these ports are listened on, or for as long as that is worth it. Prints the rest.
pub(crate) fn await_ports(ports: &[OsString]) -> io::Result<()> {
    let mut ports =
        BTreeSet::from_iter(ports.iter().filter_map(|it| it.to_str()?.parse::<u16>().ok()));
    let began = Instant::now();
    if ports.is_empty() {
        thread::sleep(HEAD_START);
    }
    while !ports.is_empty() && began.elapsed() < START_LIMIT {
        thread::sleep(POLL);
        listening().iter().for_each(|(_, port)| _ = ports.remove(port));
    }
    ports.iter().try_for_each(|port| writeln!(io::stdout(), "{port}"))
}
