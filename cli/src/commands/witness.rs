use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;

use benchproof_archive::witness::{Refusal, Witness};
use benchproof_signer::{SecretKey, Trust, VerifierKey};
use serde::Serialize;

use super::trust;
use crate::context::{Context, new_key};
use crate::failure::{About, Failure, Result, with_causes};
use crate::ui::Ui;

/// Cosign other logs' checkpoints, but only those that extend the last one seen
///
/// It speaks C2SP tlog-witness over plain HTTP, and prints the line for a trust policy.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The witness's name, such as example.org/witness
    #[arg(long)]
    name: String,
    /// A log to witness: its verifier key, or a file with one key to a line
    #[arg(long = "log", required = true, value_name = "KEY_OR_FILE")]
    logs: Vec<String>,
    /// The address and port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7380")]
    listen: SocketAddr,
    /// Where its key and what it has seen are kept [default: `witness` in BENCHPROOF_HOME]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

#[derive(Serialize)]
struct Witnessing<'a> {
    key: &'a VerifierKey,
    url: &'a str,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let given = args.logs.iter().map(|given| trust::read(given)).collect::<Result<Vec<_>>>()?;
    let logs: Trust = given.iter().flat_map(Trust::logs).cloned().collect();
    if logs.logs().is_empty() {
        return Err(Failure::input("--log names no log"));
    }
    let dir = args.dir.map_or_else(|| context.home().map(|home| home.join("witness")), Ok)?;
    // The key is kept with the checkpoints: a witness that forgot them must not sign as before.
    let path = dir.join("key");
    let key = match context.given_key()? {
        Some(key) => key,
        None if path.exists() => SecretKey::read(path)?,
        None => new_key(&path)?,
    };
    let witness = Witness::open(&dir, &args.name, key, logs)?;

    let listener =
        TcpListener::bind(args.listen).about(format!("cannot listen on {}", args.listen))?;
    let (url, key) = (format!("http://{}", listener.local_addr()?), witness.verifier_key());
    let json = Witnessing { key, url: &url };
    context.ui.result(&json, || format!("witness {} {key} {url}", args.name))?;
    let ui = Ui::aside();
    Ok(benchproof_hub::witness::serve(listener, witness, move |refusal| match refusal {
        Refusal::Inconsistent { evidence: Some(path) } => {
            ui.warn(format!("a log has signed two histories; the proof is in {}", path.display()));
        }
        _ => ui.warn(with_causes(refusal)),
    })?)
}
