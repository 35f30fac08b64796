use std::io::{self, Read};
use std::ops::Range;
use std::time::Duration;

use benchproof_verifier::copy::CHECKPOINT;
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{CACHE_CONTROL, CONTENT_RANGE, RANGE};
use url::Url;

use super::{Error, Result, Transport, network_error};
use crate::web::{self, Retries};

/// For a connection, and for each read. A long download is not cut short.
const TIMEOUT: Duration = Duration::from_secs(30);
/// Enough of a body to know a web page by.
const SNIFFED_BYTES: u64 = 512;

pub(super) struct Http {
    base: Url,
    client: Client,
}

impl Http {
    pub(super) fn new(base: Url) -> Result<Self> {
        let client = web::client().https_only(base.scheme() == "https").timeout(TIMEOUT).build();
        Ok(Self { base, client: client.map_err(|error| Error::Client(network_error(error)))? })
    }

    fn get(&self, path: &str, range: Option<&Range<u64>>) -> io::Result<Response> {
        let mut retries = Retries::default();
        loop {
            let mut request = self.client.get(format!("{}{path}", self.base));
            if let Some(Range { start, end }) = range {
                request = request.header(RANGE, format!("bytes={start}-{}", end.saturating_sub(1)));
            }
            if path == CHECKPOINT {
                request = request.header(CACHE_CONTROL, "no-cache");
            }
            match request.send() {
                Ok(it) if web::may_pass(it.status()) && retries.wait(web::retry_after(&it)) => {}
                Err(error) if !error.is_timeout() && retries.wait(None) => {}
                outcome => return outcome.map_err(network_error),
            }
        }
    }
}

/// Where in the file a partial reply starts. A range of compressed bytes is of no use.
fn start_of(reply: &Response) -> Option<u64> {
    let range = web::header(reply, CONTENT_RANGE).filter(|_| !web::is_gzip(reply))?;
    range.split_once(' ')?.1.split_once('-')?.0.trim().parse().ok()
}

impl Transport for Http {
    fn open(&self, path: &str, range: Option<Range<u64>>) -> io::Result<Option<Box<dyn Read>>> {
        let mut reply = self.get(path, range.as_ref())?;
        let (wanted, mut start) = (range.map_or(0, |range| range.start), 0);
        if reply.status() == StatusCode::PARTIAL_CONTENT {
            match start_of(&reply).filter(|start| *start <= wanted) {
                Some(given) => start = given,
                None => reply = self.get(path, None)?,
            }
        }
        match reply.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(None),
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(Some(Box::new(io::empty()))),
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => {}
            status => return Err(network_error(format!("the server answered {status}"))),
        }
        let may_be_page = reply.status() == StatusCode::OK && web::says_html(&reply);
        let (mut body, mut first) = (Body(web::decoded(reply)), Vec::new());
        if may_be_page {
            body.by_ref().take(SNIFFED_BYTES).read_to_end(&mut first)?;
        }
        if web::is_page(may_be_page, &first) {
            return Err(network_error("the server answered with a web page, such as a login"));
        }
        // A server may ignore the range, or widen it.
        let mut body = io::Cursor::new(first).chain(body);
        io::copy(&mut body.by_ref().take(wanted - start), &mut io::sink())?;
        Ok(Some(Box::new(body)))
    }
}

struct Body(Box<dyn Read>);

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(network_error)
    }
}
