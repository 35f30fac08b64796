//! A command that serves on loopback, and plain HTTP requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::text;
use super::transcript::Transcript;
use crate::support::User;

/// Killed when it is dropped.
pub(super) struct Server {
    process: Child,
    pub(super) url: String,
    /// What it printed as it started.
    pub(super) greeting: Value,
}

pub(super) struct Reply {
    /// With the headers that a client acts on.
    pub(super) status: String,
    pub(super) body: String,
}

impl Server {
    /// What it prints as it starts goes into the transcript.
    pub(super) fn start(transcript: &mut Transcript, user: &User, line: &str) -> Self {
        let line = format!("{line} --listen 127.0.0.1:0 --json");
        let mut command = user.command(&Vec::from_iter(line.split_whitespace()));
        let process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut server = Self { process, url: String::new(), greeting: Value::Null };
        let mut printed = String::new();
        let mut stdout = BufReader::new(server.process.stdout.take().unwrap());
        while server.greeting.is_null() {
            assert!(stdout.read_line(&mut printed).unwrap() > 0, "it did not start: {printed}");
            server.greeting = serde_json::from_str(&printed).unwrap_or_default();
        }
        server.url = text(&server.greeting["url"]);
        transcript.alias(server.address(), "address");
        transcript.add(&format!("$ benchproof {line}"), "running", &printed);
        server
    }

    fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// `request` is a method and a path. Each of `headers` ends with its line break.
    pub(super) fn send(&self, request: &str, headers: &str, body: &str) -> Reply {
        Self::send_to(self.address(), request, headers, body)
    }

    /// It must have been started with `--metrics`.
    pub(super) fn metrics(&self) -> Reply {
        let url = text(&self.greeting["metrics_url"]);
        Self::send_to(url.split('/').nth(2).unwrap(), "GET /metrics", "", "")
    }

    fn send_to(address: &str, request: &str, headers: &str, body: &str) -> Reply {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        let head = format!("{request} HTTP/1.0\r\n{headers}content-length: {}", body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        let is_kept =
            |line: &&str| ["content-type:", "retry-after:"].iter().any(|it| line.starts_with(it));
        let mut status = vec![head.split(' ').nth(1).unwrap()];
        status.extend(head.lines().filter(is_kept));
        Reply { status: status.join(", "), body: body.to_owned() }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}

impl Reply {
    /// Adds it to the transcript, and returns its body, or null if that is not JSON.
    pub(super) fn note(self, transcript: &mut Transcript, asked: &str) -> Value {
        let is_message = !self.status.starts_with("200") && self.status.contains("text/plain");
        let shown = if is_message { "<message>" } else { &self.body };
        transcript.add(&format!("> {asked}"), &self.status, &format!("{shown}\n"));
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}
