//! Which processes an agent has left running, and how to start them again.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::net::IpAddr;

use benchproof_formats::layer::{Process, Running};

use super::record::{self, Record};
use super::{command, converse, install};
use crate::backend::Backend;
use crate::services::is_a_peers;
use crate::{Result, Session};

const MOST_SEEN: usize = 10_000;
/// From here on, the kernel picks ports, and would pick another the next time.
const FIRST_PICKED_PORT: u16 = 32768;
const OUR_FOLDERS: [&str; 3] = ["/benchproof/", "/.benchproof", "/solution/"];

/// The sandbox's processes at one moment.
#[derive(Clone, Debug, Default)]
pub struct Census {
    processes: BTreeMap<u32, Seen>,
    ports: BTreeSet<u16>,
    /// The command that was still running.
    pub(crate) leader: Option<u32>,
}

#[derive(Clone, Debug)]
struct Seen {
    parent: u32,
    started: u64,
    user: String,
    words: Vec<String>,
    /// Empty, as are the next two, if it lets nobody look.
    program: String,
    folder: String,
    env: Vec<String>,
}

/// With `then_stop`, every process is then asked to end, and killed if it does not.
pub(crate) fn take<B: Backend + ?Sized>(backend: &B, then_stop: bool) -> Result<Census> {
    let command = command(["census", if then_stop { "stop" } else { "" }]);
    let take = || converse(backend, &command, "list the processes", |said, _| read(said));
    // The agent may have tidied the helper away.
    take().or_else(|_| install(backend).and_then(|()| take()))
}

fn read(said: &mut dyn Read) -> io::Result<Census> {
    let mut census = Census::default();
    for socket in record::read(said)?.into_iter().flatten() {
        let socket = String::from_utf8_lossy(&socket);
        let Some((address, port)) = socket.split_once(' ') else { continue };
        let is_own = address.parse::<IpAddr>().is_ok_and(|it| !is_a_peers(it));
        census
            .ports
            .extend(port.parse::<u16>().ok().filter(|port| is_own && *port < FIRST_PICKED_PORT));
    }
    let text = |record: &mut Record| {
        String::from_utf8_lossy(&record.next().unwrap_or_default()).into_owned()
    };
    let list = |text: String| {
        text.trim_end_matches('\0').split_terminator('\0').map(String::from).collect()
    };
    while let Some(mut it) = record::read(said)? {
        let (id, parent, started, user) = (it.parsed()?, it.parsed()?, it.parsed()?, it.parsed()?);
        let (words, program, folder) = (list(text(&mut it)), text(&mut it), text(&mut it));
        let seen = Seen { parent, started, user, words, program, folder, env: list(text(&mut it)) };
        census.processes.extend((census.processes.len() < MOST_SEEN).then_some((id, seen)));
    }
    Ok(census)
}

impl Session {
    pub fn census(&self) -> Result<Census> {
        self.helper([""; 0])?;
        take(&*self.backend, false)
    }

    /// Notes what is running, then stops it all as `docker stop` would, so that a server saves its
    /// state and takes its locks away.
    pub fn wind_down(&self) -> Result<Census> {
        self.helper([""; 0])?;
        take(&*self.backend, true).or_else(|_| {
            // The task may have used up every process.
            self.stop_processes()?;
            take(&*self.backend, false)
        })
    }
}

impl Census {
    /// Those that no other would start, and that were not there `earlier`. They lose the variables
    /// that `is_ours` names.
    pub fn left_running(&self, earlier: &Self, is_ours: impl Fn(&str) -> bool) -> Running {
        let is_wrapper = |id| self.processes.get(&id).is_some_and(Seen::is_wrapper);
        let is_own = |id: u32| match self.processes.get(&id) {
            Some(it) => !(Some(id) == self.leader || it.is_ours() || is_wrapper(it.parent)),
            None => false,
        };
        let is_new =
            |id, it: &Seen| earlier.processes.get(id).is_none_or(|old| old.started != it.started);
        let tops = self.processes.iter().filter(|(id, it)| is_own(**id) && !is_own(it.parent));
        let mut tops = Vec::from_iter(tops.filter(|(id, it)| is_new(*id, it)).map(|(_, it)| it));
        tops.sort_by_key(|it| it.started);
        let process = |it: &Seen| {
            let is_kept = |variable: &&String| {
                variable
                    .split_once('=')
                    .is_some_and(|(name, _)| name != "HOSTNAME" && !is_ours(name))
            };
            Process {
                command: it.command(),
                folder: Some(it.folder.clone())
                    .filter(|it| it.starts_with('/') && !it.ends_with(" (deleted)")),
                user: Some(it.user.clone()),
                env: it.env.iter().filter(is_kept).cloned().collect(),
            }
        };
        Running {
            processes: tops.into_iter().map(process).collect(),
            ports: self.ports.iter().copied().collect(),
        }
    }
}

impl Seen {
    /// One of our scripts.
    fn is_wrapper(&self) -> bool {
        self.words.get(5).is_some_and(|name| name == "benchproof") && self.words[1] == "--norc"
    }

    fn is_ours(&self) -> bool {
        let mut paths = self.words.iter().take(2).chain([&self.program]);
        self.words.is_empty()
            || self.is_wrapper()
            || paths.any(|path| OUR_FOLDERS.iter().any(|folder| path.starts_with(folder)))
    }

    /// Some servers write a title over their arguments, and some leave the folder they began in.
    fn command(&self) -> Vec<String> {
        let mut words = match &self.words[..] {
            [title] if title.contains(' ') && *title != self.program => from_title(title),
            words => words.to_vec(),
        };
        if let Some(first) = words.first_mut()
            && (first.is_empty()
                || self.folder == "/" && !first.starts_with('/') && first.contains('/'))
        {
            first.clone_from(&self.program);
        }
        words
    }
}

/// As nginx, sshd, Redis and npm write them. An empty first word stands for the program.
fn from_title(title: &str) -> Vec<String> {
    let title = title.split(['[', '(']).next().unwrap_or_default().trim();
    let told =
        title.split_once(": ").map_or(title, |(_, rest)| rest.trim_start_matches("master process"));
    let (told, directives) =
        told.split_once(" -g ").map_or((told, None), |(told, it)| (told, Some(it)));
    let mut words = Vec::from_iter(told.split_whitespace());
    words.extend(directives.into_iter().flat_map(|it| ["-g", it]));
    match words[..] {
        [] => words.push(""),
        [server, address] if server.ends_with("-server") && address.contains(':') => {
            words = vec![server, "--port", address.rsplit(':').next().unwrap_or_default()];
        }
        _ => {}
    }
    words.into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_title_gives_the_command_that_starts_its_server() {
        for (title, command) in [
            (
                "nginx: master process /usr/sbin/nginx -g daemon off;",
                "/usr/sbin/nginx|-g|daemon off;",
            ),
            ("nginx: master process nginx -c /app/n.conf", "nginx|-c|/app/n.conf"),
            ("sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups", "/usr/sbin/sshd|-D"),
            ("redis-server *:6380", "redis-server|--port|6380"),
            ("npm run serve", "npm|run|serve"),
            ("php-fpm: master process (/etc/php-fpm.conf)", ""),
        ] {
            assert_eq!(super::from_title(title).join("|"), command);
        }
    }
}
