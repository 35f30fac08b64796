use std::fs;
use std::path::Path;

use benchproof_archive::Pins;
use benchproof_signer::{Trust, VerifierKey};
use serde::Serialize;

use crate::context::Context;
use crate::failure::{About, Failure, Result};

/// Print this store's verifier key, or pin other logs' keys for `verify`
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Pin a log's key, so that `verify` needs no --trust
    Add {
        /// A verifier key, or a file with one or with a C2SP trust policy
        #[arg(value_name = "KEY_OR_FILE")]
        given: String,
    },
    /// List the pinned keys
    List,
    /// Unpin a log's key. What audits have remembered of the log is kept
    Remove {
        /// The log's name, as `trust list` prints it
        origin: String,
    },
}

#[derive(Serialize)]
struct LogKey<'a> {
    origin: &'a str,
    trust: &'a VerifierKey,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        None => {
            let archive = context.archive()?;
            let key = archive.log().verifier_key();
            context.ui.result(&LogKey { origin: key.name(), trust: key }, || key)
        }
        Some(Command::Add { given }) => add(context, &given),
        Some(Command::List) => list(context),
        Some(Command::Remove { origin }) => {
            pins(context)?.remove(&origin)?;
            list(context)
        }
    }
}

fn add(context: &Context, given: &str) -> Result {
    let trust = read(given)?;
    let [key] = trust.logs() else {
        return Err(Failure::input(format!("{given} must name exactly one log")));
    };
    pins(context)?.add(key, &text_of(given)?)?;
    list(context)
}

fn list(context: &Context) -> Result {
    let pins = pinned(context)?;
    let keys: Vec<&VerifierKey> = pins.iter().flat_map(Trust::logs).collect();
    let json: Vec<_> = keys.iter().map(|key| LogKey { origin: key.name(), trust: key }).collect();
    context.ui.result(&json, || keys.iter().map(|key| format!("{key}\n")).collect::<String>())
}

/// What a `--trust` argument names.
pub(super) fn read(given: &str) -> Result<Trust> {
    let is_key = given.matches('+').count() >= 2 && !Path::new(given).is_file();
    if is_key { given.parse().about("the trusted key") } else { Ok(Trust::read(given)?) }
}

/// What a `--trust` argument names, to be kept.
fn text_of(given: &str) -> Result<String> {
    read(given)?;
    if Path::new(given).is_file() {
        fs::read_to_string(given).about(given)
    } else {
        Ok(format!("{given}\n"))
    }
}

/// The text of a `--trust` argument, or else of each pin.
pub(crate) fn texts(context: &Context, given: Option<&str>) -> Result<Vec<String>> {
    match given {
        Some(given) => Ok(vec![text_of(given)?]),
        None => Ok(pins(context)?.texts()?),
    }
}

pub(super) fn pinned(context: &Context) -> Result<Vec<Trust>> {
    Ok(pins(context)?.all()?)
}

fn pins(context: &Context) -> Result<Pins> {
    Ok(Pins::in_home(context.home()?))
}
