use benchproof_rules::Label;
use benchproof_runner::volunteer::{Login, Names, NewNames, Notice, Session};
use benchproof_signer::VerifierKey;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{About, Result};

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
    /// Link this GitHub account, which must list your public key among its SSH signing keys
    #[arg(long, value_name = "NAME")]
    github: Option<Label>,
}

/// Work with your own store again. Your outbox is kept for when you return
#[derive(clap::Args)]
pub(crate) struct LogoutArgs;

#[derive(Serialize)]
struct LoggedIn<'a> {
    #[serde(flatten)]
    login: &'a Login,
    fingerprint: String,
    #[serde(flatten)]
    names: Names,
    probation: bool,
    benchmarks: Vec<Label>,
}

#[derive(Serialize)]
struct LoggedOut {
    url: Option<String>,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let (machine, trust) = (context.machine()?, args.trust.as_deref().map(log_key).transpose()?);
    let (login, about) = Login::meet(&machine.home, &args.url, trust, &|it| context.notify(it))?;
    let key = context.key_or_new()?;
    login.write(&machine.home)?;
    let names = NewNames { nickname: args.nickname, github: args.github.map(Some) };
    let session = Session::new(&machine, login.clone(), None)?;
    let told = |probation: &_| context.notify(Notice::OnProbation(*probation));
    let probation = session.probation(key.public())?.inspect(told).is_some();
    let names = session.rename(&key, names).about("you are logged in, but not under that name")?;

    let name = names.nickname.as_ref().map_or(key.public().to_string(), Label::to_string);
    let (fingerprint, benchmarks) = (key.public().fingerprint(), about.benchmarks);
    context
        .ui
        .result(&LoggedIn { login: &login, fingerprint, names, probation, benchmarks }, || {
            format!("Logged in to {} as {name}\nIts log's key: {}", login.url, login.trust)
        })
}

pub(super) fn logout(context: &Context) -> Result {
    context.ui.result(&LoggedOut { url: Login::remove(context.home()?)? }, || "Logged out")
}

fn log_key(text: &str) -> Result<VerifierKey> {
    text.parse().or_else(|_| {
        let content = crate::small_file::read(text).about(format!("--trust {text}"))?;
        content.trim_start_matches('\u{feff}').trim().parse().about(text)
    })
}
