//! Where a task's own code may go: public addresses that its network allows, and not its hub.

use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs, UdpSocket};

use benchproof_rules::records::Network;
use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::Endpoint;

/// IANA's special-purpose ranges, multicast, and the address of Azure's agent for a machine.
const NOT_PUBLIC: [&str; 19] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "168.63.129.16/32",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.88.99.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
    "3fff::/20",
];

fn is_in(range: &str, address: IpAddr) -> bool {
    range.parse::<IpNet>().is_ok_and(|range| range.contains(&address))
}

/// The machine's own addresses are not, even if the world can reach them.
pub(super) fn is_public(address: IpAddr) -> bool {
    let address = match address.to_canonical() {
        // A network with only IPv6 reaches the rest so.
        IpAddr::V6(it) if is_in("64:ff9b::/96", it.into()) => {
            Ipv4Addr::from(it.to_bits() as u32).into()
        }
        address => address,
    };
    (address.is_ipv4() || is_in("2000::/3", address))
        && !NOT_PUBLIC.iter().any(|range| is_in(range, address))
        && UdpSocket::bind((address, 0)).is_err()
}

/// In any of the spellings that resolvers take, such as `0x7f.1`.
fn written_out(host: &str) -> Option<IpAddr> {
    if let Ok(Host::Ipv4(address)) = Host::parse(host) { Some(address.into()) } else { None }
}

pub(crate) struct Reach {
    network: Network,
    /// Hosts that hold passing answers, each with the folders that they are in.
    barred: Vec<(String, Vec<String>)>,
}

fn names_in(path: &str) -> Vec<String> {
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    path.split(['/', '\\']).filter(|name| !name.is_empty()).map(String::from).collect()
}

impl Reach {
    /// `barred` are the addresses of a hub and its mirrors.
    pub(crate) fn new(network: Network, barred: &[String]) -> Self {
        let mut hosts = Vec::new();
        for url in barred.iter().flat_map(|url| Url::parse(url)) {
            let host = url.host_str().unwrap_or_default().trim_end_matches('.');
            let addresses = (host, 0).to_socket_addrs().into_iter().flatten();
            hosts.extend(addresses.map(|it| (it.ip().to_string(), Vec::new())));
            hosts.push((host.to_owned(), names_in(url.path())));
        }
        Self { network, barred: hosts }
    }

    pub(super) fn is_open(&self) -> bool {
        self.network != Network::Closed
    }

    /// As far as its name tells. What that resolves to is checked on connecting.
    pub(super) fn allows(&self, Endpoint { host, .. }: &Endpoint) -> bool {
        let address = written_out(host);
        let covers = |entry: &String| match entry.strip_prefix('*') {
            Some(domain) => domain.starts_with('.') && host.ends_with(domain),
            None => entry == host || address.is_some_and(|it| is_in(entry, it)),
        };
        let is_local = host == "localhost" || host.ends_with(".localhost");
        let is_listed = match &self.network {
            Network::Closed => false,
            Network::Public => true,
            Network::Allowlist(entries) => entries.iter().any(covers),
        };
        is_listed && !is_local && address.is_none_or(is_public) && !self.bars(host, Some("/"))
    }

    /// A mirror may share its host with other sites. With no `path`, it is whether any is barred.
    pub(super) fn bars(&self, host: &str, path: Option<&str>) -> bool {
        let host = written_out(host).map_or(host.to_owned(), |address| address.to_string());
        let asked = path.map(names_in);
        let covers = |folders: &[String]| {
            asked.as_ref().is_none_or(|asked| folders.iter().all(|it| asked.contains(it)))
        };
        self.barred.iter().any(|(barred, folders)| *barred == host && covers(folders))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(reach: &Reach, host: &str) -> bool {
        reach.allows(&Endpoint::parse(host, 443).unwrap())
    }

    #[test]
    fn no_spelling_of_a_private_address_is_allowed() {
        let reach = Reach::new(Network::Public, &[]);
        for host in
            ["127.0.0.1", "2130706433", "0x7f.1", "017700000001", "0", "10.1", "a.localhost"]
        {
            assert!(!allows(&reach, host), "{host}");
        }
        for range in NOT_PUBLIC.map(|range| range.parse::<IpNet>().unwrap()) {
            assert!(!is_public(range.network()) && !is_public(range.broadcast()), "{range}");
        }
        for address in
            ["::1", "::", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::7f00:1", "ff02::1"]
        {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        assert!(allows(&reach, "pypi.example"));
    }

    #[test]
    fn an_allowlist_has_names_and_domains() {
        let reach =
            Reach::new(Network::Allowlist(vec!["a.example".into(), "*.b.example".into()]), &[]);
        let hosts = ["a.example", "x.a.example", "x.y.b.example", "b.example", "xb.example"];
        assert_eq!(hosts.map(|host| allows(&reach, host)), [true, false, true, false, false]);
    }

    #[test]
    fn a_mirror_is_barred_and_the_rest_of_its_host_is_not() {
        let barred =
            vec![("hub.example".into(), vec![]), ("pages.example".into(), names_in("/us/Board/"))];
        let reach = Reach { network: Network::Public, barred };
        assert!(!allows(&reach, "HUB.example.:8080") && allows(&reach, "pages.example"));
        for path in ["/us/Board/packs/1", "//us/x/../%42oard/"] {
            assert!(reach.bars("pages.example", Some(path)), "{path}");
        }
        assert!(
            !reach.bars("pages.example", Some("/them/board")) && reach.bars("pages.example", None)
        );
    }
}
