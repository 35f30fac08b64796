use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use benchproof_archive::witness::origin_hash;
use benchproof_signer::{Trust, VerifierKey};
use benchproof_store::durable;
use serde_json::json;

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
        trust: String,
    },
    /// List the pinned keys
    List,
    /// Unpin a log's key. What audits have remembered of the log is kept
    Remove {
        /// The log's name, as `trust list` prints it
        origin: String,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        None => {
            let archive = context.archive()?;
            let key = archive.log().verifier_key();
            context.ui.result(&json!({"origin": key.name(), "trust": key}), || key)
        }
        Some(Command::Add { trust }) => add(context, &trust),
        Some(Command::List) => list(context),
        Some(Command::Remove { origin }) => {
            let path = pin_path(context, &origin)?;
            if !path.exists() {
                return Err(Failure::input(format!("no key is pinned for {origin}")));
            }
            fs::remove_file(&path).about(path.display())?;
            list(context)
        }
    }
}

fn add(context: &Context, given: &str) -> Result {
    let trust = read(given)?;
    let [key] = trust.logs() else {
        return Err(Failure::input(format!("{given} must name exactly one log")));
    };
    let path = pin_path(context, key.name())?;
    if path.exists() && Trust::read(&path)?.logs() != trust.logs() {
        return Err(Failure::check(format!("another key is pinned for {}", key.name())).hint(
            "a log's key never changes; if the pin is wrong, use `benchproof trust remove`",
        ));
    }
    let text = text_of(given)?;
    durable::create_folder(&pins_folder(context)?)?;
    durable::write(&path, text.as_bytes())?;
    list(context)
}

fn list(context: &Context) -> Result {
    let pins = pinned(context)?;
    let keys: Vec<&VerifierKey> = pins.iter().flat_map(Trust::logs).collect();
    let json: Vec<_> = keys.iter().map(|key| json!({"origin": key.name(), "trust": key})).collect();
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
pub(super) fn texts(context: &Context, given: Option<&str>) -> Result<Vec<String>> {
    let read = |path: PathBuf| fs::read_to_string(&path).about(path.display());
    match given {
        Some(given) => Ok(vec![text_of(given)?]),
        None => pin_files(context)?.into_iter().map(read).collect(),
    }
}

pub(super) fn nobody_is_trusted() -> Failure {
    Failure::input("no key is trusted")
        .hint("pass --trust with the key that the log's operator has announced; never take it from the copy itself")
}

pub(super) fn pinned(context: &Context) -> Result<Vec<Trust>> {
    let pins = pin_files(context)?.into_iter().map(Trust::read);
    let mut pins = pins.collect::<benchproof_signer::Result<Vec<_>>>()?;
    pins.sort_by(|one, other| one.logs().cmp(other.logs()));
    Ok(pins)
}

fn pin_files(context: &Context) -> Result<Vec<PathBuf>> {
    let folder = pins_folder(context)?;
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.about(folder.display())?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.about(folder.display())?.path();
        if path.extension().is_some_and(|extension| extension == "policy") {
            files.push(path);
        }
    }
    Ok(files)
}

fn pins_folder(context: &Context) -> Result<PathBuf> {
    Ok(context.home()?.join("trust"))
}

fn pin_path(context: &Context, origin: &str) -> Result<PathBuf> {
    Ok(pins_folder(context)?.join(format!("{}.policy", origin_hash(origin))))
}
