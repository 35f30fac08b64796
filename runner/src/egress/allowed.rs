//! Where an agent may go: its hosts, and the paths on them that get its login.

use std::fmt;

use hyper::Method;
use serde::Deserialize;

/// A host and port, written `host` for port 443.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Endpoint {
    pub(crate) host: String,
    pub(super) port: u16,
}

impl Endpoint {
    pub(super) fn parse(text: &str, default_port: u16) -> Option<Self> {
        let (host, port) = match text.split_once(':') {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (text, default_port),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        (!host.is_empty() && host.chars().all(is_plain)).then_some(Self { host, port })
    }

    /// As 443 and 8443 are. No login is sent there in the clear.
    pub(super) fn is_for_tls(&self) -> bool {
        self.port % 1000 == 443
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

/// `METHOD /path`, where a path that starts with `*` stands for any that ends so.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PathRule {
    method: String,
    path: String,
}

impl TryFrom<String> for PathRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once(' ').map(|(method, path)| (method, path.trim()));
        let is_path =
            |path: &str| path.starts_with(['/', '*']) && path.len() > 1 && !path[1..].contains('*');
        match parts.filter(|(_, path)| is_path(path)) {
            Some((method, path)) => Ok(Self { method: method.to_uppercase(), path: path.into() }),
            None => Err(format!("{text:?} is not like `POST /v1/messages` or `POST */messages`")),
        }
    }
}

impl PathRule {
    fn all(rules: &[&str]) -> Vec<Self> {
        rules.iter().flat_map(|rule| rule.to_string().try_into()).collect()
    }

    /// Those of the four protocols that the proxy reads. A WebSocket begins with a GET.
    pub(crate) fn for_inference() -> Vec<Self> {
        Self::all(&[
            "POST */messages",
            "POST */messages/count_tokens",
            "POST */responses",
            "GET */responses",
            "POST */responses/compact",
            "POST */chat/completions",
            "POST *:generateContent",
            "POST *:streamGenerateContent",
            "POST *:countTokens",
            "GET */models",
        ])
    }

    pub(crate) fn for_refresh() -> Vec<Self> {
        Self::all(&["POST */token"])
    }

    /// A path that a server could read as another one matches no rule.
    pub(super) fn matches(&self, method: &Method, path: &str) -> bool {
        let fits = self.path.strip_prefix('*').map_or(path == self.path, |end| path.ends_with(end));
        is_plain_path(path) && fits && *method == *self.method
    }
}

pub(super) fn is_plain_path(path: &str) -> bool {
    path.bytes().all(|it| it.is_ascii_alphanumeric() || b"/:@._-".contains(&it))
        && !["//", "/./", "/../"].iter().any(|odd| path.contains(odd))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_another_path_passes_for_a_listed_one() {
        let rules = PathRule::for_inference();
        let passes = |path| rules.iter().any(|rule| rule.matches(&Method::POST, path));
        assert!(passes("/v1/messages") && passes("/v1beta/models/m-2.5:streamGenerateContent"));
        for path in [
            "/keys",
            "/keys;/messages",
            "/keys%3F/messages",
            "/keys%23/messages",
            "/keys/../messages",
            "/v1/models",
            "/v1/messages/",
        ] {
            assert!(!passes(path), "{path}");
        }
    }
}
