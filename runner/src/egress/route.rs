//! How the host reaches a provider: directly, or through the volunteer's own proxy.

use std::io::{self, BufReader, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use url::Url;

use super::{Endpoint, read_head};
use crate::{Error, Machine, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const PROXY_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];

/// It has no `Debug`, as it may hold the proxy's password.
#[derive(Default)]
pub(crate) struct Route {
    proxy: Option<Upstream>,
    /// `NO_PROXY`: hosts and domains that are reached directly.
    exempt: Vec<String>,
}

struct Upstream {
    variable: &'static str,
    address: String,
    /// A whole header line, or nothing.
    authorization: String,
}

impl Route {
    pub(crate) fn of(machine: &Machine) -> Result<Self> {
        let mut set =
            PROXY_VARIABLES.iter().filter_map(|name| Some((name, machine.variable(name)?)));
        let proxy = set.next().map(|(variable, url)| Upstream::parse(variable, url)).transpose()?;
        let exempt = machine.variable("no_proxy").or(machine.variable("NO_PROXY")).unwrap_or("");
        let exempt = exempt.split([',', ' ']).filter(|name| !name.is_empty());
        Ok(Self { proxy, exempt: exempt.map(str::to_ascii_lowercase).collect() })
    }

    /// The variable that names the proxy for this endpoint, if one is used.
    pub(crate) fn via(&self, endpoint: &Endpoint) -> Option<&'static str> {
        self.proxy_for(endpoint).map(|proxy| proxy.variable)
    }

    fn proxy_for(&self, endpoint: &Endpoint) -> Option<&Upstream> {
        let covers = |entry: &String| {
            let entry = entry.strip_suffix(&format!(":{}", endpoint.port)).unwrap_or(entry);
            let domain = entry.trim_start_matches(['*', '.']);
            entry == "*"
                || endpoint.host == domain
                || endpoint.host.ends_with(&format!(".{domain}"))
        };
        self.proxy.as_ref().filter(|_| !self.exempt.iter().any(covers))
    }

    /// Plain HTTP is tunnelled too: a proxy that saw the requests would serve any host they named.
    pub(crate) fn connect(&self, endpoint: &Endpoint) -> io::Result<TcpStream> {
        let Some(Upstream { address, authorization, .. }) = self.proxy_for(endpoint) else {
            return dial(&endpoint.to_string());
        };
        let mut stream = dial(address)?;
        let head =
            format!("CONNECT {endpoint} HTTP/1.1\r\nHost: {endpoint}\r\n{authorization}\r\n");
        stream.write_all(head.as_bytes())?;
        stream.set_read_timeout(Some(CONNECT_TIMEOUT))?;
        // A byte at a time, so that nothing of the tunnel is read with the reply.
        let reply = read_head(BufReader::with_capacity(1, &stream))?;
        stream.set_read_timeout(None)?;
        match reply.split_whitespace().nth(1).and_then(|status| status.parse::<u16>().ok()) {
            Some(200..300) => Ok(stream),
            status => Err(io::Error::other(format!("the proxy answered {}", status.unwrap_or(0)))),
        }
    }
}

impl Upstream {
    fn parse(variable: &'static str, text: &str) -> Result<Self> {
        let refused = |reason| Error::Proxy { variable, reason };
        let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url = Url::parse(&url).map_err(|_| refused("it is not a URL"))?;
        let (Some(host), "http") = (url.host_str(), url.scheme()) else {
            return Err(refused("only an http:// proxy is supported; put one in HTTPS_PROXY"));
        };
        let user = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let user: Vec<u8> = percent_encoding::percent_decode_str(&user).collect();
        let authorization = match &user[..] {
            b":" => String::new(),
            _ => format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(user)),
        };
        Ok(Self {
            variable,
            address: format!("{host}:{}", url.port().unwrap_or(80)),
            authorization,
        })
    }
}

fn dial(address: &str) -> io::Result<TcpStream> {
    let mut failure = io::ErrorKind::NotFound.into();
    for address in address.to_socket_addrs()? {
        match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
            Ok(stream) => return stream.set_nodelay(true).map(|()| stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
