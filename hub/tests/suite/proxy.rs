//! A small HTTP proxy on loopback, which does to each request whatever a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use benchproof_archive::hub::Client;

use crate::bench::key;
use crate::support::Hub;

type Headers = Vec<(String, String)>;

pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    /// Names are in lower case.
    pub(crate) headers: Headers,
    pub(crate) body: Vec<u8>,
    hub: String,
}

#[derive(Clone)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Headers,
    pub(crate) body: Vec<u8>,
    pub(crate) framing: Framing,
}

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    Length,
    Chunks,
    /// The connection is dropped half-way through the body.
    CutShort,
    /// The connection is dropped before any reply.
    Dropped,
}

impl Request {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it == name).map(|(_, value)| &value[..])
    }

    pub(crate) fn forward(&self) -> Reply {
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build();
        let url = format!("{}{}", self.hub, self.path);
        let mut request = http.unwrap().request(self.method.parse().unwrap(), url);
        for (name, value) in self.headers.iter().filter(|(name, _)| name != "host") {
            request = request.header(name, value);
        }
        let reply = request.body(self.body.clone()).send().unwrap();
        let headers = reply.headers().iter().filter(|(name, _)| *name != "content-length");
        let headers = headers.map(|(name, it)| (name.to_string(), it.to_str().unwrap().into()));
        let (status, headers) = (reply.status().as_u16(), headers.collect());
        Reply { status, headers, body: reply.bytes().unwrap().into(), framing: Framing::Length }
    }
}

impl Reply {
    pub(crate) fn page(status: u16) -> Self {
        let body = b"<!DOCTYPE html>\n<html><body>From the proxy</body></html>".into();
        Self { status, headers: Vec::new(), body, framing: Framing::Length }
            .with("content-type", "text/html; charset=utf-8")
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub(crate) fn framed(self, framing: Framing) -> Self {
        Self { framing, ..self }
    }

    pub(crate) fn gzipped(self) -> Self {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&self.body).unwrap();
        Self { body: gzip.finish().unwrap(), ..self }.with("content-encoding", "gzip")
    }

    /// Headers go out in capitals, which no client may mind.
    fn write(&self, mut to: &TcpStream) -> std::io::Result<()> {
        let mut out = format!("HTTP/1.1 {} -\r\nCONNECTION: close\r\n", self.status).into_bytes();
        for (name, value) in &self.headers {
            write!(out, "{}: {value}\r\n", name.to_uppercase())?;
        }
        let length = self.body.len();
        match self.framing {
            Framing::Dropped => return Ok(()),
            Framing::Length | Framing::CutShort => {
                write!(out, "CONTENT-LENGTH: {length}\r\n\r\n")?;
                let is_whole = matches!(self.framing, Framing::Length);
                out.extend(&self.body[..if is_whole { length } else { length / 2 }]);
            }
            Framing::Chunks => {
                out.extend(b"TRANSFER-ENCODING: chunked\r\n\r\n");
                for chunk in self.body.chunks(100).chain([&[][..]]) {
                    write!(out, "{:x}\r\n", chunk.len())?;
                    out.extend([chunk, b"\r\n"].concat());
                }
            }
        }
        to.write_all(&out)
    }
}

pub(crate) struct Proxy {
    pub(crate) url: String,
    address: SocketAddr,
    trust: benchproof_signer::VerifierKey,
    seen: Arc<Mutex<Vec<Exchange>>>,
    stop: Arc<AtomicBool>,
}

#[derive(Clone, Debug)]
pub(crate) struct Exchange {
    pub(crate) path: String,
    pub(crate) status: u16,
    pub(crate) reply_bytes: usize,
}

impl Proxy {
    pub(crate) fn before(
        hub: &Hub,
        mut handle: impl FnMut(Request) -> Reply + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (url, trust) = (format!("http://{address}"), hub.client().trust().clone());
        let proxy = Self { url, address, trust, seen: Arc::default(), stop: Arc::default() };
        let (hub, seen, stop) = (hub.url.clone(), proxy.seen.clone(), proxy.stop.clone());
        std::thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for stream in streams.take_while(|_| !stop.load(Ordering::SeqCst)) {
                let Some(request) = read(&stream, &hub) else { continue };
                let (path, reply) = (request.path.clone(), handle(request));
                let (status, reply_bytes) = (reply.status, reply.body.len());
                seen.lock().unwrap().push(Exchange { path, status, reply_bytes });
                drop(reply.write(&stream));
            }
        });
        proxy
    }

    pub(crate) fn client_of(&self, who: u8) -> Client {
        Client::new(&self.url, self.trust.clone(), Some(key(who))).unwrap()
    }

    pub(crate) fn seen(&self) -> Vec<Exchange> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn answered(&self, status: u16) -> usize {
        self.seen().iter().filter(|it| it.status == status).count()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.address));
    }
}

fn read(stream: &TcpStream, hub: &str) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let [method, path, _] = head.first()?.split(' ').collect::<Vec<_>>()[..] else { return None };
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    let (method, path, hub) = (method.into(), path.into(), hub.into());
    let mut request = Request { method, path, headers, body: Vec::new(), hub };
    let length = request.header("content-length").map_or(0, |it| it.parse().unwrap());
    reader.take(length).read_to_end(&mut request.body).ok()?;
    Some(request)
}
