//! How the host reaches a server: directly, or through the volunteer's own proxy.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use benchproof_archive::tls_provider;
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls_platform_verifier::Verifier;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::OnceCell;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tower_service::Service;
use url::Url;

use super::reach::is_public;
use super::{BaseUrl, Endpoint};
use crate::error::Cause;
use crate::{Error, Machine, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const PROXY_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
const PLAIN_PROXY_VARIABLES: [&str; 4] = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
const AUTHORITY_VARIABLES: [&str; 3] =
    ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];

/// It has no `Debug`, as it may hold the proxy's password.
#[derive(Default)]
pub(crate) struct Route {
    proxy: Option<Upstream>,
    /// For a task's own plain HTTP.
    plain_proxy: Option<Upstream>,
    /// `NO_PROXY`: hosts and domains that are reached directly.
    exempt: Vec<String>,
    authorities: Vec<CertificateDer<'static>>,
    tls: OnceCell<TlsConnector>,
}

pub(super) struct Upstream {
    variable: &'static str,
    address: Uri,
    pub(super) authorization: Option<HeaderValue>,
}

#[derive(Debug, thiserror::Error)]
#[error("its address is not a public one")]
pub(super) struct NotPublic;

/// It connects to the very addresses that were checked, so a second answer cannot lead elsewhere.
async fn to_a_public_address(endpoint: &Endpoint) -> Result<TcpStream, Cause> {
    let found = timeout(CONNECT_TIMEOUT, lookup_host((&*endpoint.host, endpoint.port))).await??;
    let mut addresses = Vec::from_iter(found.filter(|address| is_public(address.ip())));
    addresses.sort_by_key(|address| address.is_ipv6());
    if addresses.is_empty() {
        return Err(NotPublic.into());
    }
    let stream = timeout(CONNECT_TIMEOUT, TcpStream::connect(&addresses[..])).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl Route {
    pub(crate) fn of(machine: &Machine) -> Result<Self> {
        let proxy = Upstream::first(machine, PROXY_VARIABLES)?;
        let exempt = machine.variable("no_proxy").or(machine.variable("NO_PROXY")).unwrap_or("");
        let exempt = exempt.split([',', ' ']).filter(|name| !name.is_empty());
        let exempt = exempt.map(str::to_ascii_lowercase).collect();
        Ok(Self { proxy, exempt, authorities: authorities(machine)?, ..Self::default() })
    }

    pub(super) fn directly_to<'a>(mut self, servers: impl Iterator<Item = &'a BaseUrl>) -> Self {
        self.exempt.extend(servers.map(|server| server.endpoint().to_string()));
        self
    }

    pub(super) fn for_tasks_too(self, machine: &Machine) -> Result<Self> {
        Ok(Self { plain_proxy: Upstream::first(machine, PLAIN_PROXY_VARIABLES)?, ..self })
    }

    /// The variable that names the proxy for this endpoint, if one is used.
    pub(crate) fn via(&self, endpoint: &Endpoint) -> Option<&'static str> {
        self.proxy_for(endpoint).map(|proxy| proxy.variable)
    }

    fn proxy_for(&self, endpoint: &Endpoint) -> Option<&Upstream> {
        self.proxy.as_ref().filter(|_| !self.is_exempt(endpoint))
    }

    fn is_exempt(&self, endpoint: &Endpoint) -> bool {
        let covers = |entry: &String| {
            let entry = entry.strip_suffix(&format!(":{}", endpoint.port)).unwrap_or(entry);
            let domain = entry.trim_start_matches(['*', '.']);
            entry == "*"
                || endpoint.host == domain
                || endpoint.host.ends_with(&format!(".{domain}"))
        };
        self.exempt.iter().any(covers)
    }

    /// Plain HTTP is tunnelled too: a proxy that saw the requests would serve any host they named.
    pub(super) async fn connect(&self, endpoint: &Endpoint) -> Result<TcpStream, Cause> {
        let (mut direct, target) = (HttpConnector::new(), format!("http://{endpoint}").parse()?);
        direct.set_nodelay(true);
        let connecting = async {
            let Some(Upstream { address, authorization, .. }) = self.proxy_for(endpoint) else {
                return Ok(direct.call(target).await?.into_inner());
            };
            let tunnel = Tunnel::new(address.clone(), direct);
            let mut tunnel = authorization.iter().cloned().fold(tunnel, Tunnel::with_auth);
            Ok(tunnel.call(target).await?.into_inner())
        };
        timeout(CONNECT_TIMEOUT, connecting).await?
    }

    /// For a task's own code. A name is the proxy's to resolve, if there is one.
    pub(super) async fn connect_publicly(&self, endpoint: &Endpoint) -> Result<TcpStream, Cause> {
        match self.proxy_for(endpoint) {
            Some(_) => self.connect(endpoint).await,
            None => to_a_public_address(endpoint).await,
        }
    }

    /// For a task's plain HTTP. If it leads to a proxy, that comes with it.
    pub(super) async fn connect_plainly(
        &self,
        endpoint: &Endpoint,
    ) -> Result<(TcpStream, Option<&Upstream>), Cause> {
        let Some(proxy) = self.plain_proxy.as_ref().filter(|_| !self.is_exempt(endpoint)) else {
            return Ok((to_a_public_address(endpoint).await?, None));
        };
        let connecting = HttpConnector::new().call(proxy.address.clone());
        Ok((timeout(CONNECT_TIMEOUT, connecting).await??.into_inner(), Some(proxy)))
    }

    pub(super) async fn connect_securely(
        &self,
        endpoint: &Endpoint,
    ) -> Result<TlsStream<TcpStream>, Cause> {
        self.secure(endpoint, self.connect(endpoint).await?).await
    }

    /// Checks the server's certificate, as any client on this machine would.
    pub(super) async fn secure(
        &self,
        endpoint: &Endpoint,
        stream: TcpStream,
    ) -> Result<TlsStream<TcpStream>, Cause> {
        let connector = self.tls.get_or_try_init(async || self.connector()).await?;
        let name = ServerName::try_from(endpoint.host.trim_matches(['[', ']']).to_owned())?;
        Ok(timeout(CONNECT_TIMEOUT, connector.connect(name, stream)).await??)
    }

    fn connector(&self) -> Result<TlsConnector, Cause> {
        let provider = Arc::new(tls_provider());
        let verifier =
            Verifier::new_with_extra_roots(self.authorities.clone(), Arc::clone(&provider))?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(Arc::new(config.with_no_client_auth()).into())
    }

    /// Connects, and completes a TLS handshake on a port that is for TLS. It sends no request.
    pub(crate) fn try_out(&self, endpoint: &Endpoint) -> Result<(), Cause> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        match endpoint.is_for_tls() {
            true => runtime.block_on(self.connect_securely(endpoint)).map(drop),
            false => runtime.block_on(self.connect(endpoint)).map(drop),
        }
    }
}

/// Those that the user has told their agents to trust, beside the system's.
fn authorities(machine: &Machine) -> Result<Vec<CertificateDer<'static>>> {
    let mut all = Vec::new();
    for path in AUTHORITY_VARIABLES.iter().filter_map(|name| machine.variable(name)) {
        let read =
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        all.extend(read.map_err(Error::input(path.as_ref()))?);
    }
    Ok(all)
}

impl Upstream {
    fn first(machine: &Machine, variables: [&'static str; 4]) -> Result<Option<Self>> {
        let mut set =
            variables.into_iter().filter_map(|name| Some((name, machine.variable(name)?)));
        set.next().map(|(variable, url)| Self::parse(variable, url)).transpose()
    }

    fn parse(variable: &'static str, text: &str) -> Result<Self> {
        let refused = |reason| Error::Proxy { variable, reason };
        let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let url = Url::parse(&url).map_err(|_| refused("it is not a URL"))?;
        let (Some(host), "http") = (url.host_str(), url.scheme()) else {
            return Err(refused(
                "only an http:// proxy is supported; put one in HTTPS_PROXY and HTTP_PROXY",
            ));
        };
        let user = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let user: Vec<u8> = percent_encoding::percent_decode_str(&user).collect();
        let mut authorization =
            HeaderValue::try_from(format!("Basic {}", STANDARD.encode(&user))).ok();
        authorization.take_if(|_| user == b":");
        let address = format!("http://{host}:{}", url.port().unwrap_or(80)).parse();
        Ok(Self {
            variable,
            address: address.map_err(|_| refused("it is not a URL"))?,
            authorization,
        })
    }
}
