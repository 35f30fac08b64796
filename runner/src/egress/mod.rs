//! The sandbox's one way out: an HTTP proxy that reaches the agent's hosts and logs every request.
//!
//! It runs on the host, and is handed connections by the sandbox, so it opens no port. It does not
//! look inside TLS. Each connection is tied to one allowed host before any byte is passed on.

mod route;

use std::fmt;
use std::io::{
    BufRead, BufReader, Read, Write, {self},
};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard};

use benchproof_sandbox::Connection;
use serde::{Deserialize, Serialize};

pub(crate) use self::route::Route;
use crate::machine::unix_now;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_CONNECTIONS: usize = 256;
/// Past this many lines, a request is counted on a line that is already there.
const MAX_LOG_LINES: usize = 10_000;

/// A host and port, written `host` for port 443.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Endpoint {
    pub(crate) host: String,
    port: u16,
}

impl Endpoint {
    fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.split_once(':') {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (text, default_port),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        (!host.is_empty() && host.chars().all(is_plain)).then_some(Self { host, port })
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text, 443).ok_or(format!("{text:?} is not `host` or `host:port`"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Allowed,
    Denied,
    /// Allowed, but it did not answer.
    Unreachable,
}

/// One line of the egress log. It never holds a path or a header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EgressLine {
    time: u64,
    pub(crate) target: String,
    #[serde(rename = "verdict")]
    pub(crate) answer: Answer,
    count: u64,
}

pub(crate) struct Proxy {
    allowed: Vec<Endpoint>,
    route: Route,
    open: AtomicUsize,
    log: Mutex<Vec<EgressLine>>,
}

impl Proxy {
    /// `earlier` is the log of the run that this one resumes.
    pub(crate) fn new(allowed: Vec<Endpoint>, route: Route, earlier: Vec<EgressLine>) -> Self {
        Self { allowed, route, open: AtomicUsize::new(0), log: Mutex::new(earlier) }
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, Vec<EgressLine>> {
        self.log.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub(crate) fn serve(&self, connection: Connection) {
        let has_room = self.open.fetch_add(1, Ordering::Relaxed) < MAX_CONNECTIONS;
        // Either end may hang up at any time, and there is no one else to tell.
        let _ = self.relay(connection, has_room);
        self.open.fetch_sub(1, Ordering::Relaxed);
    }

    fn relay(
        &self,
        Connection { reader, mut writer }: Connection,
        has_room: bool,
    ) -> io::Result<()> {
        let mut reader = BufReader::new(reader);
        if reader.fill_buf()?.is_empty() {
            return Ok(());
        }
        let head = read_head(&mut reader).unwrap_or_default();
        let request = Request::parse(&head);
        let target = request.as_ref().map_or("(not a proxy request)", |request| request.target);
        let endpoint = request.as_ref().and_then(Request::endpoint);
        let Some(endpoint) = endpoint.filter(|it| has_room && self.allowed.contains(it)) else {
            self.record(target, Answer::Denied);
            return refuse(&mut writer, "403 Forbidden", "this host is not on the agent's list");
        };
        let mut server = match self.route.connect(&endpoint) {
            Ok(server) => server,
            Err(error) => {
                self.record(target, Answer::Unreachable);
                return refuse(&mut writer, "502 Bad Gateway", &error.to_string());
            }
        };
        self.record(target, Answer::Allowed);
        match request.and_then(|request| request.plain_head) {
            Some(head) => server.write_all(head.as_bytes())?,
            None => {
                writer.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
                writer.flush()?;
            }
        }
        splice(reader, writer, &server)
    }

    fn record(&self, target: &str, answer: Answer) {
        let mut log = self.log();
        let is_full = log.len() >= MAX_LOG_LINES;
        let is_odd = target.len() > 260;
        let target = if is_odd || is_full && answer == Answer::Denied { "(other)" } else { target };
        let is_same =
            |line: &&mut EgressLine| is_full && line.target == target && line.answer == answer;
        match log.iter_mut().rfind(is_same) {
            Some(line) => line.count += 1,
            None => {
                log.push(EgressLine { time: unix_now(), target: target.into(), answer, count: 1 })
            }
        }
    }
}

struct Request<'a> {
    target: &'a str,
    /// For plain HTTP: the head as the server must get it.
    plain_head: Option<String>,
}

impl<'a> Request<'a> {
    fn parse(head: &'a str) -> Option<Self> {
        let mut lines = head.lines();
        let [method, address, version] = lines.next()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        if method == "CONNECT" {
            return Some(Self { target: address, plain_head: None });
        }
        let address = address.strip_prefix("http://")?;
        let (target, path) = address.split_once('/').unwrap_or((address, ""));
        // The connection is tied to this host, so the client must not use it for another request.
        let is_passed_on = |line: &&str| {
            let line = line.to_ascii_lowercase();
            !line.is_empty() && !line.starts_with("proxy-") && !line.starts_with("connection:")
        };
        let headers: String = lines.filter(is_passed_on).flat_map(|line| [line, "\r\n"]).collect();
        let head = format!("{method} /{path} {version}\r\n{headers}Connection: close\r\n\r\n");
        Some(Self { target, plain_head: Some(head) })
    }

    fn endpoint(&self) -> Option<Endpoint> {
        Endpoint::parse(self.target, if self.plain_head.is_some() { 80 } else { 443 })
    }
}

/// The lines up to and with the first empty one.
fn read_head(reader: impl BufRead) -> io::Result<String> {
    let (mut reader, mut head) = (reader.take(MAX_HEAD_BYTES), String::new());
    while !head.ends_with("\n\r\n") && !head.ends_with("\n\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(head)
}

fn refuse(writer: &mut dyn Write, status: &str, reason: &str) -> io::Result<()> {
    let body = format!("benchproof: {reason}\n");
    let head = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}", body.len());
    writer.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    writer.flush()
}

/// Copies both ways, and passes on the end of each direction.
fn splice(
    mut reader: impl Read + Send,
    mut writer: impl Write,
    server: &TcpStream,
) -> io::Result<()> {
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let sent = io::copy(&mut reader, &mut &*server);
            server.shutdown(if sent.is_ok() { Shutdown::Write } else { Shutdown::Both })
        });
        let received = io::copy(&mut &*server, &mut writer);
        drop(writer);
        received.map(drop)
    })
}
