//! What proxies and CDNs do to replies, as both the hub's client and a mirror's reader meet it.

use std::io::Read;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};

/// Between tries, where the server names no time.
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
/// How often a request is sent again where it does, and the longest time that is waited for.
const MAX_WAITS: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(30);

pub(crate) fn client() -> ClientBuilder {
    crate::install_tls();
    // With no such header, any encoding may be sent.
    let plain = [(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"))];
    Client::builder()
        .user_agent(concat!("benchproof/", env!("CARGO_PKG_VERSION")))
        .default_headers(HeaderMap::from_iter(plain))
}

/// Whether the status says "not now", rather than "no".
pub(crate) fn may_pass(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status.as_u16(), 408 | 425 | 429)
}

/// Counts the tries of one request.
#[derive(Default)]
pub(crate) struct Retries(usize);

impl Retries {
    /// Waits for the next try, or says that there is to be none.
    pub(crate) fn wait(&mut self, asked: Option<Duration>) -> bool {
        let pause = match asked {
            Some(asked) => (self.0 < MAX_WAITS && asked <= MAX_WAIT).then_some(asked),
            None => PAUSES.get(self.0).copied(),
        };
        self.0 += 1;
        pause.map(std::thread::sleep).is_some()
    }
}

pub(crate) fn header(reply: &Response, name: HeaderName) -> Option<&str> {
    Some(reply.headers().get(name)?.to_str().ok()?.trim())
}

/// A date counts from the reply's own, so a wrong clock here does no harm.
pub(crate) fn retry_after(reply: &Response) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(header(reply, name)?).ok();
    if let Ok(seconds) = header(reply, header::RETRY_AFTER)?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = date(header::DATE).unwrap_or_else(SystemTime::now);
    Some(date(header::RETRY_AFTER)?.duration_since(now).unwrap_or_default())
}

pub(crate) fn says_html(reply: &Response) -> bool {
    header(reply, header::CONTENT_TYPE)
        .is_some_and(|it| it.to_ascii_lowercase().starts_with("text/html"))
}

/// A body that is labelled as HTML and starts so. Some servers give that label to any file.
pub(crate) fn is_page(says_html: bool, body: &[u8]) -> bool {
    let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii_start();
    let starts = |tag: &str| {
        body.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    says_html && ["<!doctype", "<html", "<head", "<body", "<!--"].into_iter().any(starts)
}

pub(crate) fn is_gzip(reply: &Response) -> bool {
    header(reply, header::CONTENT_ENCODING)
        .is_some_and(|it| it.eq_ignore_ascii_case("gzip") || it.eq_ignore_ascii_case("x-gzip"))
}

/// Some servers compress unasked. The caller bounds what it reads.
pub(crate) fn decoded(reply: Response) -> Box<dyn Read> {
    match is_gzip(&reply) {
        true => Box::new(flate2::read::MultiGzDecoder::new(reply)),
        false => Box::new(reply),
    }
}
