use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use benchproof_analysis::{annulled_entries, key_with_fingerprint, roles_by_key, words};
use benchproof_archive::{Draft, Logged};
use benchproof_objects::Id;
use benchproof_rules::Ledger;
use benchproof_rules::records::{Grant, Kind, Revoke, Role};
use benchproof_signer::{PublicKey, SecretKey};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::context::{Context, new_key};
use crate::failure::{About, Failure, Result};
use crate::table::Table;
use crate::ui::count;

/// Make keys, and give or take their roles
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make an OpenSSH Ed25519 key, and its .pub file
    New {
        /// Where to write it [default: your own key's place]
        file: Option<PathBuf>,
    },
    /// Print your public key
    Show,
    /// List the keys that have been granted roles
    List,
    /// Give a key roles
    Grant {
        #[command(flatten)]
        holder: Holder,
        /// operator, grader, reviewer, gateway or volunteer
        #[arg(long = "role", required = true, value_delimiter = ',', value_parser = role)]
        roles: Vec<Role>,
    },
    /// Take roles from a key. Taking `volunteer` bans it
    Revoke {
        #[command(flatten)]
        holder: Holder,
        /// operator, grader, reviewer, gateway or volunteer [default: all]
        #[arg(long = "role", value_delimiter = ',', value_parser = role)]
        roles: Vec<Role>,
        /// Also annul what it signed in those roles, from this entry on
        #[arg(long, value_name = "INDEX")]
        since: Option<u64>,
    },
}

#[derive(clap::Args)]
struct Holder {
    /// A key's file, its `ssh-ed25519` line, or the fingerprint of a key in the log
    public_key: String,
}

#[derive(Serialize)]
struct KeyNames {
    public_key: String,
    fingerprint: String,
}

impl KeyNames {
    fn of(key: PublicKey) -> Self {
        Self { public_key: key.to_openssh(), fingerprint: key.fingerprint() }
    }
}

#[derive(Serialize)]
struct KeyFile<'a> {
    #[serde(flatten)]
    key: &'a KeyNames,
    file: &'a str,
}

#[derive(Serialize)]
struct KeyRoles {
    #[serde(flatten)]
    key: KeyNames,
    roles: BTreeSet<Role>,
}

#[derive(Serialize)]
struct Signed {
    id: Id,
    index: u64,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    match args.command {
        Command::New { file } => {
            let path = file.map_or_else(|| context.key_path(), Ok)?;
            show(context, &new_key(&path)?, &path)
        }
        Command::Show => show(context, &context.key()?, &context.key_path()?),
        Command::List => list(context),
        Command::Grant { holder, roles } => {
            let mut archive = context.archive()?;
            let grant =
                Grant { key: holder.find(archive.ledger())?, roles: roles.into_iter().collect() };
            let said = format!("Granted {} to {}", words::roles(&grant.roles), grant.key);
            report(context, context.sign(&mut archive, Draft::default(), grant)?, &said)
        }
        Command::Revoke { holder, roles, since } => revoke(context, &holder, roles, since),
    }
}

fn show(context: &Context, key: &SecretKey, path: &Path) -> Result {
    let (key, file) = (KeyNames::of(key.public()), &path.to_string_lossy());
    context.ui.note(format!("{}, in {file}", key.fingerprint));
    context.ui.result(&KeyFile { key: &key, file }, || &key.public_key)
}

fn list(context: &Context) -> Result {
    let (mut json, mut table) = (Vec::new(), Table::new(&["Key", "Roles"]));
    for (key, roles) in roles_by_key(context.archive()?.ledger()) {
        table.row([key.to_string(), words::roles(&roles)]);
        json.push(KeyRoles { key: KeyNames::of(key), roles });
    }
    context.ui.result(&json, || table)
}

fn revoke(context: &Context, holder: &Holder, roles: Vec<Role>, since: Option<u64>) -> Result {
    let mut archive = context.archive()?;
    let key = holder.find(archive.ledger())?;
    let roles = if roles.is_empty() { Role::ALL.into() } else { roles.into_iter().collect() };
    let said = format!("Revoked {} from {key}", words::roles(&roles));
    let logged =
        context.sign(&mut archive, Draft::default(), Revoke { key, roles, since, reason: None })?;

    let annulled = annulled_entries(archive.ledger(), key, since.unwrap_or(0));
    for (index, entry) in annulled.iter().filter(|(_, entry)| entry.kind == Kind::Grant) {
        context.ui.warn(format!(
            "the grant {} (entry {index}) is annulled, but what its key signed stands until you revoke that too",
            entry.id.short()
        ));
    }
    let reach = since.map(|_| format!(", annulling {}", count(annulled.len(), "entry")));
    report(context, logged, &format!("{said}{}", reach.unwrap_or_default()))
}

fn report(context: &Context, Logged { id, index, .. }: Logged, said: &str) -> Result {
    context.ui.result(&Signed { id, index }, || format!("{said} (entry {index})"))
}

impl Holder {
    fn find(&self, ledger: &Ledger) -> Result<PublicKey> {
        let text = &self.public_key;
        if !text.starts_with("SHA256:") {
            return public_key(text);
        }
        key_with_fingerprint(ledger, text)
            .ok_or_else(|| Failure::input(format!("no key in the log has the fingerprint {text}")))
    }
}

/// From an `ssh-ed25519` line, or the path of a public or private key.
pub(super) fn public_key(text: &str) -> Result<PublicKey> {
    if text.starts_with("ssh-") && text.contains(' ') {
        return Ok(PublicKey::from_openssh(text)?);
    }
    let content = crate::small_file::read(text).about(text)?;
    if content.starts_with("-----BEGIN") {
        Ok(SecretKey::read(text)?.public())
    } else {
        PublicKey::from_openssh(content.trim()).about(text)
    }
}

fn role(name: &str) -> std::result::Result<Role, serde::de::value::Error> {
    Role::deserialize(name.into_deserializer())
}
