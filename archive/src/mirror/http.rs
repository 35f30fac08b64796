use std::io::{self, Read};
use std::ops::Range;
use std::thread;
use std::time::Duration;

use benchproof_verifier::copy::CHECKPOINT;
use reqwest::StatusCode;
use reqwest::blocking::{Client, Response};
use reqwest::header::{CACHE_CONTROL, RANGE};
use url::Url;

use super::{Error, Result, Transport, network_error};

/// For a connection, and for each read. A long download is not cut short.
const TIMEOUT: Duration = Duration::from_secs(30);
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub(super) struct Http {
    base: Url,
    client: Client,
}

impl Http {
    pub(super) fn new(base: Url) -> Result<Self> {
        crate::install_tls();
        let client = Client::builder()
            .user_agent(concat!("benchproof/", env!("CARGO_PKG_VERSION")))
            .https_only(base.scheme() == "https")
            .timeout(TIMEOUT)
            .build();
        Ok(Self { base, client: client.map_err(|error| Error::Client(network_error(error)))? })
    }

    fn get(&self, path: &str, range: Option<&Range<u64>>) -> reqwest::Result<Response> {
        let mut request = self.client.get(format!("{}{path}", self.base));
        if let Some(Range { start, end }) = range {
            request = request.header(RANGE, format!("bytes={start}-{}", end.saturating_sub(1)));
        }
        if path == CHECKPOINT {
            request = request.header(CACHE_CONTROL, "no-cache");
        }
        request.send()
    }
}

fn may_pass(outcome: &reqwest::Result<Response>) -> bool {
    match outcome {
        Ok(reply) => reply.status().is_server_error() || reply.status() == 429,
        Err(error) => !error.is_timeout(),
    }
}

impl Transport for Http {
    fn open(&self, path: &str, range: Option<Range<u64>>) -> io::Result<Option<Box<dyn Read>>> {
        let mut outcome = self.get(path, range.as_ref());
        for pause in PAUSES {
            if may_pass(&outcome) {
                thread::sleep(pause);
                outcome = self.get(path, range.as_ref());
            }
        }
        let mut body = Body(outcome.map_err(network_error)?);
        match body.0.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(None),
            StatusCode::RANGE_NOT_SATISFIABLE => return Ok(Some(Box::new(io::empty()))),
            StatusCode::PARTIAL_CONTENT => {}
            // A server may ignore the range.
            StatusCode::OK => {
                let unwanted = range.map_or(0, |range| range.start);
                io::copy(&mut body.by_ref().take(unwanted), &mut io::sink())?;
            }
            status => return Err(network_error(format!("the server answered {status}"))),
        }
        Ok(Some(Box::new(body)))
    }
}

struct Body(Response);

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(network_error)
    }
}
