//! A model server that the user names, in place of the agent's own provider.
//!
//! The sandbox knows it only by a stand-in name, which the proxy leads to it. So a server on the
//! user's loopback does not take the sandbox's own `localhost` from the task.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Endpoint;
use super::allowed::is_plain_path;

const STAND_IN: &str = "model.benchproof.invalid";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct BaseUrl(Url);

impl BaseUrl {
    /// The only key that is sent there. A provider's own key or login never is.
    pub(crate) const KEY_VARIABLE: &str = "BENCHPROOF_API_KEY";

    pub(crate) fn stand_in() -> Endpoint {
        Endpoint { host: STAND_IN.to_owned(), port: 443 }
    }

    pub(crate) fn in_sandbox(&self) -> String {
        let path = Some(self.0.path().trim_end_matches('/')).filter(|path| !path.is_empty());
        format!("https://{STAND_IN}{}", path.unwrap_or("/v1"))
    }

    pub(crate) fn endpoint(&self) -> Endpoint {
        let host = self.0.host_str().unwrap_or_default().to_owned();
        Endpoint { host, port: self.0.port_or_known_default().unwrap_or_default() }
    }

    pub(super) fn is_tls(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// A web proxy is for TLS to other machines, and would not find this server.
    pub(super) fn is_nearby(&self) -> bool {
        let host = self.0.host_str().unwrap_or_default().trim_matches(['[', ']']);
        !self.is_tls()
            || host == "localhost"
            || host.parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }
}

impl FromStr for BaseUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("it is a URL such as http://localhost:8080/v1")?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
            return Err(format!("it takes no login or query; put a key in {}", Self::KEY_VARIABLE));
        } else if !is_plain_path(url.path()) {
            return Err("its path may hold only letters, digits and / : @ . _ -".into());
        }
        let calls = ["/chat/completions", "/responses", "/messages"];
        match calls.iter().find(|call| url.path().trim_end_matches('/').ends_with(**call)) {
            Some(call) => Err(format!("leave out {call}, which the agent adds")),
            None => Ok(Self(url)),
        }
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<BaseUrl> for String {
    fn from(BaseUrl(url): BaseUrl) -> Self {
        url.into()
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_as_people_write_it_or_refused_with_the_reason() {
        for (text, endpoint, path, is_nearby) in [
            ("http://localhost:8080", "localhost:8080", "/v1", true),
            ("HTTP://GPU-Box/v1/", "gpu-box:80", "/v1", true),
            ("https://[::1]:8000/v1", "[::1]:8000", "/v1", true),
            (" https://models.test/api/paas/v4 ", "models.test:443", "/api/paas/v4", false),
        ] {
            let url: BaseUrl = text.parse().unwrap();
            assert_eq!(url.endpoint().to_string(), endpoint);
            assert_eq!(url.in_sandbox(), format!("https://{STAND_IN}{path}"));
            assert_eq!(url.is_nearby(), is_nearby, "{text}");
        }
        for (text, reason) in [
            ("localhost:8080", "such as http://"),
            ("https://me:secret@models.test", "BENCHPROOF_API_KEY"),
            ("https://models.test/v1?key=secret", "BENCHPROOF_API_KEY"),
            ("https://models.test/$(true)'", "only letters"),
            ("https://models.test/v1/chat/completions", "leave out /chat/completions"),
        ] {
            let refusal = text.parse::<BaseUrl>().unwrap_err();
            assert!(refusal.contains(reason), "{text}: {refusal}");
        }
    }
}
