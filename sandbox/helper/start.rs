//! Starting programs, in an image that may have no shell.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use crate::record::{self, Record};
use crate::system;

/// While this pipe is there, programs are started by the process that reads it.
const REQUESTS: &str = "/.benchproof/requests";
/// All that they print.
const LOG: &str = "/.benchproof/log";

/// Does what the host's launching script does in an image with bash.
pub(crate) fn launch(arguments: &[OsString]) -> io::Result<()> {
    let [reads_input, folder, program, arguments @ ..] = arguments else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    println!("started {}", std::process::id());
    let mut command = Command::new(program);
    // Unbuffered, since what follows the variables is the program's.
    let (mut input, mut byte) = (File::from(io::stdin().as_fd().try_clone_to_owned()?), [0]);
    let mut variable = Vec::new();
    while input.read(&mut byte)? == 1 && (byte != [0] || !variable.is_empty()) {
        match byte {
            [0] => set_variable(&mut command, std::mem::take(&mut variable)),
            _ => variable.extend(byte),
        }
    }
    reads_input.is_empty().then(|| command.stdin(Stdio::null()));
    if !folder.is_empty() {
        if let Err(error) = env::set_current_dir(folder) {
            eprintln!("{}: {error}", folder.display());
            std::process::exit(126);
        }
        command.env("PWD", folder);
    }
    eprintln!("{}: {}", program.display(), command.args(arguments).exec());
    std::process::exit(127)
}

/// Arguments: a user, variables, `--`, and a command, which gets no other variables but `HOME`.
pub(crate) fn run_as(arguments: &[OsString]) -> io::Result<()> {
    let end = arguments.iter().position(|it| it == "--").unwrap_or_default();
    let ([user, variables @ ..], [_, program, arguments @ ..]) = arguments.split_at(end) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let mut command = Command::new(program);
    become_user(command.args(arguments).env_clear().env("HOME", "/root"), &user.to_string_lossy())?;
    variables.iter().for_each(|it| set_variable(&mut command, it.clone().into_vec()));
    Err(command.exec())
}

fn set_variable(command: &mut Command, mut name: Vec<u8>) {
    if let Some(end @ 1..) = name.iter().position(|byte| *byte == b'=') {
        let value = name.split_off(end).split_off(1);
        command.env(OsString::from_vec(name), OsString::from_vec(value));
    }
}

/// Starts a series of programs, and leaves them running.
pub(crate) fn start(input: &mut dyn Read) -> io::Result<()> {
    let is_served = Path::new(REQUESTS).exists();
    let mut served =
        is_served.then(|| File::options().read(true).write(true).open(REQUESTS)).transpose()?;
    while let Some(request) = record::read(input)? {
        match &mut served {
            Some(pipe) => record::write(pipe, &Vec::from_iter(request))?,
            None => spawn(request)?,
        }
    }
    Ok(())
}

/// Starts what it is asked to, so that whatever traces it traces them.
pub(crate) fn serve() -> io::Result<()> {
    system::make_fifo(REQUESTS.as_ref())?;
    let mut requests = File::options().read(true).write(true).open(REQUESTS)?;
    println!("ready");
    while let Some(request) = record::read(&mut requests)? {
        spawn(request)?;
    }
    Ok(())
}

/// A program that cannot start has that in the log, as if it had said so itself.
fn spawn(mut request: Record) -> io::Result<()> {
    let (folder, user, count) = (request.field()?, request.parsed::<String>()?, request.parsed()?);
    let words = Vec::from_iter(request.by_ref().take(count).map(OsString::from_vec));
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    let mut log = File::options().append(true).create(true).open(LOG)?;
    // A server may open /dev/stdout again, as another user.
    log.set_permissions(Permissions::from_mode(0o666))?;
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    (!folder.is_empty()).then(|| command.current_dir(OsString::from_vec(folder)));
    let started = become_user(&mut command, &user).and_then(|()| {
        request.for_each(|variable| set_variable(&mut command, variable));
        command.spawn()
    });
    match started {
        Ok(mut child) => thread::Builder::new().spawn(move || child.wait()).map(drop),
        Err(error) => writeln!(log, "{}: {error}", program.display()),
    }
}

/// `user` is a name or number, and perhaps `:` and a group's. A static program cannot ask the C
/// library about them.
fn become_user(command: &mut Command, user: &str) -> io::Result<()> {
    let [users, groups] =
        ["/etc/passwd", "/etc/group"].map(|it| fs::read_to_string(it).unwrap_or_default());
    let rows = |table| {
        str::lines(table).map(|line| Vec::from_iter(line.split(':'))).filter(|it| it.len() >= 4)
    };
    let number = |text: &str| {
        text.parse::<u32>().map_err(|_| io::Error::other(format!("there is no user {user}")))
    };
    let (name, group) =
        user.split_once(':').map_or((user, None), |(name, group)| (name, Some(group)));
    let account = rows(&users).find(|row| row[0] == name || row[2] == name);
    let uid = number(account.as_ref().map_or(name, |row| row[2]))?;
    let gid = match group {
        Some(group) => {
            number(rows(&groups).find(|row| row[0] == group).map_or(group, |row| row[2]))?
        }
        None => number(account.as_ref().map_or("0", |row| row[3]))?,
    };
    let is_member = |row: &Vec<&str>| {
        account.as_ref().is_some_and(|it| row[3].split(',').any(|name| name == it[0]))
    };
    let more = rows(&groups).filter(is_member).filter_map(|row| row[2].parse().ok()).collect();
    if uid != 0 && env::var_os("HOME").is_none_or(|home| home == "/root") {
        command.env("HOME", account.as_ref().and_then(|row| row.get(5)).unwrap_or(&"/"));
    }
    system::detach(command, (uid, gid), more);
    Ok(())
}

/// Runs a program until it succeeds.
pub(crate) fn repeat(words: &[OsString]) -> io::Result<()> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    while !Command::new(program).args(arguments).status()?.success() {
        thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}
