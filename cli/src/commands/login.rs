use benchproof_archive::hub::Client;
use benchproof_rules::Label;
use benchproof_signer::VerifierKey;
use serde_json::json;

use super::rename::Names;
use crate::context::Context;
use crate::failure::{About, Failure, Result};
use crate::session::Login;

/// Work with a hub from now on, and pin its log's key
///
/// Your key is your identity, and is made if you have none. Until `logout`, commands read the
/// hub's log and sign into it, unless you pass --store.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The hub's address
    url: String,
    /// The log's key, or a file with it, from somewhere other than the hub [default: the hub's word]
    #[arg(long, value_name = "KEY_OR_FILE")]
    trust: Option<String>,
    /// What the points table calls you
    #[arg(long, value_name = "NAME")]
    nickname: Option<Label>,
    /// Link this GitHub account, which must list your public key among its SSH keys
    #[arg(long, value_name = "NAME")]
    github: Option<Label>,
}

/// Work with your own store again. Your outbox is kept for when you return
#[derive(clap::Args)]
pub(crate) struct LogoutArgs;

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (home, given) = (context.home()?, args.trust.as_deref().map(log_key).transpose()?);
    let offered = Client::meet(&args.url)?.trust;
    let url = Client::new(&args.url, offered.clone(), None)?.url().to_owned();
    let pinned = Login::read(home).ok().flatten().filter(|login| login.url == url);
    match given.or(pinned.map(|login| login.trust)) {
        Some(expected) if expected != offered => {
            return Err(Failure::check(format!("the hub's log key is {offered}, not {expected}"))
                .hint("if its operator has announced that key elsewhere, pass it with --trust"));
        }
        Some(_) => {}
        None => context.ui.warn("the log's key is pinned on the hub's word; --trust checks it"),
    }
    let hub = Client::new(&url, offered.clone(), None)?;
    let (about, key) = (hub.about()?, context.key_or_new()?);
    Login { url: url.clone(), trust: offered.clone() }.write(home)?;
    let names = Names { nickname: args.nickname, github: args.github.map(Some) };
    let profile = names.sign(&hub, &key).about("you are logged in, but not under that name")?;

    let json = json!({
        "url": url, "trust": offered, "fingerprint": key.public().fingerprint(),
        "nickname": profile.nickname, "github": profile.github, "benchmarks": about.benchmarks,
    });
    context.ui.result(&json, || {
        let name = profile.nickname.as_ref().map_or(key.public().to_string(), Label::to_string);
        format!("Logged in to {url} as {name}\nIts log's key: {offered}")
    })
}

pub(super) fn logout(context: &Context) -> Result {
    let home = context.home()?;
    let url = Login::read(home).map(|login| login.map(|login| login.url));
    if matches!(url, Ok(None)) {
        return Err(Failure::input("you are not logged in to a hub"));
    }
    Login::remove(home)?;
    context.ui.result(&json!({"url": url.ok().flatten()}), || "Logged out")
}

fn log_key(text: &str) -> Result<VerifierKey> {
    text.parse().or_else(|_| {
        let content = crate::small_file::read(text).about(format!("--trust {text}"))?;
        content.trim_start_matches('\u{feff}').trim().parse().about(text)
    })
}
