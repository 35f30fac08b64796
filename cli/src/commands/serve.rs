use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use benchproof_archive::mirror::Location;
use benchproof_hub::{Options, Server};
use benchproof_signer::{Trust, VerifierKey};
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;
use crate::running::{duration, on_interrupt};

const PATIENCE: Duration = Duration::from_secs(20);

/// Run the hub: take claims and signed work over HTTP, and serve the log
///
/// It needs the store with its log key, and no other key. It logs to standard error as JSON, and
/// stops cleanly on Ctrl-C or SIGTERM.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address and port. It speaks plain HTTP: put TLS in front before you open it to others
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8750")]
    listen: SocketAddr,
    /// Keep a public copy up to date in this folder or s3://BUCKET/PATH
    #[arg(long, value_name = "TARGET")]
    publish: Vec<Location>,
    /// How often to publish, and to ask the witnesses
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "1m")]
    publish_every: Duration,
    /// A C2SP trust policy, with URLs: publish only what a quorum of its witnesses has cosigned
    #[arg(long, value_name = "FILE")]
    witnesses: Option<PathBuf>,
    /// Tell volunteers that a public copy can be read here
    #[arg(long = "mirror", value_name = "URL")]
    mirrors: Vec<Location>,
    /// Requests a second from one address
    #[arg(long, value_name = "N", default_value = "100")]
    rate: NonZeroU32,
    /// Take each client's address from X-Forwarded-For. Only a proxy must be able to connect
    #[arg(long)]
    behind_proxy: bool,
    /// Serve /metrics on this address, which should be private. By default it is not served
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// What all volunteers on probation together may take of the disk, in MiB
    #[arg(long, value_name = "N", default_value = "2048")]
    probation_mib: u32,
    /// The root of GitHub's API, which lists an account's SSH signing keys
    #[arg(long, value_name = "URL", default_value = "https://api.github.com")]
    github: String,
    /// Take the clock as right, although it seems to have leapt ahead
    #[arg(long)]
    accept_clock: bool,
}

#[derive(Serialize)]
struct Serving<'a> {
    url: &'a str,
    trust: &'a VerifierKey,
    #[serde(skip_serializing_if = "Option::is_none")]
    metrics_url: Option<&'a str>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let interrupted = on_interrupt()?;
    let server = Server::open(Options {
        store: context.local_store()?.root().to_owned(),
        home: context.home()?.to_owned(),
        listen: args.listen,
        publish: args.publish,
        publish_every: args.publish_every,
        witnesses: args.witnesses.as_ref().map(Trust::read).transpose()?.unwrap_or_default(),
        mirrors: args.mirrors.iter().map(ToString::to_string).collect(),
        rate: args.rate,
        behind_proxy: args.behind_proxy,
        metrics: args.metrics,
        probation_bytes: u64::from(args.probation_mib) << 20,
        patience: PATIENCE,
        github: args.github,
        accept_clock: args.accept_clock,
    })?;
    let (url, trust) = (format!("http://{}", server.address()), server.trust());
    let metrics_url = server.metrics_address().map(|address| format!("http://{address}/metrics"));
    let serving = Serving { url: &url, trust: &trust, metrics_url: metrics_url.as_deref() };
    context.ui.result(&serving, || {
        let joining = format!("Volunteers join with: benchproof login {url} --trust '{trust}'");
        let metrics = serving.metrics_url.map(|url| format!("\nMetrics are at {url}"));
        let hindrance = server.hindrance().map(|why| format!("\nNote: {why}"));
        let more: String = metrics.into_iter().chain(hindrance).collect();
        format!("Serving {url}\n{joining}{more}")
    })?;
    benchproof_hub::log_as_json();
    Ok(server.run(|| interrupted.load(Ordering::Relaxed))?)
}
