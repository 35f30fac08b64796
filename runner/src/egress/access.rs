//! Points the programs in a sandbox at the proxy, so that they need no setting of their own.

use std::collections::BTreeMap;
use std::sync::Arc;

use benchproof_formats::layer::APT_SETTINGS;
use benchproof_objects::Files;
use benchproof_rules::records::MAIN_SERVICE;
use benchproof_sandbox::{Forward, Group, Session};

use super::Proxy;
use crate::Result;

/// In the sandbox: the certificate of the proxy's authority.
const AUTHORITY: &str = "benchproof/authority.pem";
const WGET_SETTINGS: &str = "benchproof/wgetrc";
/// What OpenSSL, rustls, Go, Node, Bun, Python's requests, curl, git, pip, npm and cargo look for.
const TRUST_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "npm_config_cafile",
    "CARGO_HTTP_CAINFO",
];
/// A recording is read long after its indexes, and perhaps their keys, have expired.
const APT_IGNORES_DATES: &str = "Acquire::Check-Valid-Until false;\nAcquire::Check-Date false;\n";
/// Only where all comes from the recording, whose signatures apt checked as it was made.
const APT_IGNORES_KEYS: &str =
    "Acquire::AllowInsecureRepositories true;\nAPT::Get::AllowUnauthenticated true;\n";

type Variables = BTreeMap<String, String>;

/// The way out of each of a group's sessions, until it is dropped.
#[derive(Default)]
pub struct Access(BTreeMap<String, (Forward, Variables)>);

impl Access {
    /// The variables for a service's programs.
    pub fn env(&self, service: &str) -> Variables {
        self.0.get(service).map(|(_, env)| env.clone()).unwrap_or_default()
    }
}

impl Proxy {
    /// `neighbours` are the names that need no proxy. Sidecars never reach the agent's hosts.
    pub(crate) fn open(self: &Arc<Self>, group: &Group, neighbours: &[String]) -> Result<Access> {
        let mut access = Access::default();
        for (name, session) in group.sessions() {
            let is_agents = name == MAIN_SERVICE;
            if is_agents || self.shared.reach.is_open() {
                access.0.insert(name.to_owned(), self.open_one(session, is_agents, neighbours)?);
            }
        }
        Ok(access)
    }

    fn open_one(
        self: &Arc<Self>,
        session: &Session,
        is_agents: bool,
        neighbours: &[String],
    ) -> Result<(Forward, Variables)> {
        let (proxy, shared) = (Arc::clone(self), &self.shared);
        let forward = session.forward(move |connection| proxy.serve(connection, is_agents))?;
        let address = format!("http://127.0.0.1:{}", forward.port());
        // Tests start servers on loopback, unless the agent file names it to mean the host's.
        let mut local = vec!["localhost", "127.0.0.1", "::1"];
        local.retain(|name| !is_agents || shared.agent.hosts.iter().all(|it| it.host != *name));
        local.extend(shared.reach.is_open().then_some("0.0.0.0"));
        local.extend(neighbours.iter().map(String::as_str));
        let mut env = Variables::new();
        for (name, value) in
            [("https_proxy", &address), ("http_proxy", &address), ("no_proxy", &local.join(","))]
        {
            env.extend([name.to_uppercase(), name.to_owned()].map(|name| (name, value.clone())));
        }
        if shared.agent.sealed {
            return Ok((forward, env));
        }
        let mut files = Files::new();
        files.add_file(AUTHORITY, shared.authority.certificate())?;
        env.extend(TRUST_VARIABLES.map(|name| (name.to_owned(), format!("/{AUTHORITY}"))));
        if shared.reach.is_open() {
            let mut apt = format!(
                "Acquire::http::Proxy \"{address}\";\nAcquire::https::Proxy \"{address}\";\n\
                 Acquire::https::CAInfo \"/{AUTHORITY}\";\n"
            );
            apt.extend(
                local
                    .iter()
                    .filter(|it| **it != "::1")
                    .map(|it| format!("Acquire::http::Proxy::{it} DIRECT;\n")),
            );
            if let Some(downloads) = &shared.downloads {
                apt += APT_IGNORES_DATES;
                apt.extend((!downloads.may_fetch).then_some(APT_IGNORES_KEYS));
            }
            files.add_file(APT_SETTINGS, apt)?;
            files.add_file(WGET_SETTINGS, format!("ca_certificate = /{AUTHORITY}\n"))?;
            env.insert("WGETRC".into(), format!("/{WGET_SETTINGS}"));
            env.insert("NODE_USE_ENV_PROXY".into(), "1".into());
        }
        session.copy_in_for_root(&files)?;
        Ok((forward, env))
    }
}
