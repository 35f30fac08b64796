//! Which calls try to reach beyond loopback.

use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line::{self, Call};
use crate::gate::signature::pattern;

const DNS_PORT: u16 = 53;

/// Describes each attempt that `call` makes, whether or not it succeeds.
pub(super) fn attempts(call: &Call, allowed: &[SocketAddr]) -> Vec<String> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        // Strings come first, so that nothing in one is taken for an address. No part may run
        // far and then fail, or the text would be read again for each address.
        pattern(
            r#""(?:[^"\\]|\\.)*"?|\{sa_family=(\w+)(?:, sin6?_port=htons\((\d+)\)[^"{}]*("[^"]*")|, sun_path=@?("(?:[^"\\]|\\.)*"))?"#,
        )
    });
    let argument = match call.name {
        "connect" | "sendmsg" | "sendmmsg" => call.argument(1),
        "sendto" => call.argument(4),
        _ => return Vec::new(),
    };
    let attempts = ADDRESS.captures_iter(argument.as_bytes()).filter_map(|address| {
        let part = |group| str::from_utf8(address.get(group)?.as_bytes()).ok();
        match part(1)? {
            "AF_UNSPEC" | "AF_NETLINK" => None,
            "AF_UNIX" | "AF_LOCAL" => {
                let is_resolver = part(4)?.contains("io.systemd.Resolve");
                is_resolver.then(|| "look up a name, through systemd-resolved".to_owned())
            }
            family => {
                let ip = part(3).and_then(line::string).and_then(|ip| ip.parse().ok());
                match ip.zip(part(2).and_then(|port| port.parse().ok())) {
                    Some((ip, port)) => internet_attempt(ip, port, allowed),
                    None => Some(format!("reach an address of the family {family}")),
                }
            }
        }
    });
    attempts.collect()
}

fn internet_attempt(ip: IpAddr, port: u16, allowed: &[SocketAddr]) -> Option<String> {
    let address = SocketAddr::new(ip.to_canonical(), port);
    // Linux takes the unspecified address to mean this machine.
    let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
    if allowed.contains(&address) {
        None
    } else if port == DNS_PORT {
        // The resolver's address is the grader's own business, and is often on loopback.
        Some("look up a name".to_owned())
    } else {
        (!is_local).then(|| format!("reach {address}"))
    }
}
