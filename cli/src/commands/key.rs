use std::path::{Path, PathBuf};

use benchproof_analysis::desk::Volunteer;
use benchproof_analysis::{Named, annulled_entries, roles_by_key, words};
use benchproof_archive::{Archive, Draft, Logged};
use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::{Enrolment, Grant, Kind, Revoke, Role};
use benchproof_signer::SecretKey;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use crate::context::{Context, new_key};
use crate::failure::Result;
use crate::named_key;
use crate::table::{Table, or_dash};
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
    /// List the keys that have been granted roles, or are banned
    List,
    /// Give a key roles. Giving `volunteer` vouches for it, which a reviewer may do too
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
        /// Why, in one line. It is published
        #[arg(long)]
        reason: Option<Label>,
    },
    /// Show or change whether a key may volunteer, on probation, without a grant
    Enrolment {
        /// What it is to be from now on
        #[arg(value_parser = ["open", "closed"])]
        state: Option<String>,
    },
}

#[derive(clap::Args)]
struct Holder {
    /// A nickname or fingerprint in the log, a key's file, or its `ssh-ed25519` line
    public_key: String,
}

#[derive(Serialize)]
struct KeyFile<'a> {
    public_key: &'a str,
    fingerprint: String,
    file: &'a str,
}

#[derive(Serialize)]
struct Signed {
    id: Id,
    index: u64,
    #[serde(flatten)]
    holder: Named,
}

#[derive(Serialize)]
struct Enrolling {
    open: bool,
    /// The entry that was signed, if one was.
    index: Option<u64>,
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
            let holder = named_key::find(&context.ui, &archive, &holder.public_key)?;
            let grant = Grant { key: holder.key, roles: roles.into_iter().collect() };
            let said = format!("Granted {} to {holder:#}", words::roles(&grant.roles));
            let logged = context.sign(&mut archive, Draft::default(), grant)?;
            report(context, &archive, logged, holder, &said)
        }
        Command::Revoke { holder, roles, since, reason } => {
            let mut archive = context.archive()?;
            let key = named_key::find(&context.ui, &archive, &holder.public_key)?.key;
            let roles =
                if roles.is_empty() { Role::ALL.into() } else { roles.into_iter().collect() };
            revoke(context, &mut archive, Revoke { key, roles, since, reason })
        }
        Command::Enrolment { state } => enrolment(context, state.map(|state| state == "open")),
    }
}

fn show(context: &Context, key: &SecretKey, path: &Path) -> Result {
    let (public_key, file) = (&key.public().to_openssh(), &path.to_string_lossy());
    let fingerprint = key.public().fingerprint();
    context.ui.note(format!("{fingerprint}, in {file}"));
    context.ui.result(&KeyFile { public_key, fingerprint, file }, || public_key)
}

fn list(context: &Context) -> Result {
    let keys = roles_by_key(&context.archive()?)?;
    let mut table = Table::new(&["Key", "Nickname", "Roles", "Ban"]);
    for it in &keys {
        let (nickname, ban) = (or_dash(it.holder.nickname.as_ref()), or_dash(it.ban.as_ref()));
        table.row([it.holder.key.to_string(), nickname, words::roles(&it.roles), ban]);
    }
    context.ui.result(&keys, || table)
}

fn enrolment(context: &Context, wanted: Option<bool>) -> Result {
    let mut archive = context.archive()?;
    let change = wanted.filter(|open| *open != archive.ledger().is_enrolment_open());
    let sign = |open| context.sign(&mut archive, Draft::default(), Enrolment { open });
    let index = change.map(sign).transpose()?.map(|logged| logged.index);
    let open = archive.ledger().is_enrolment_open();
    let entry = index.map(|index| format!(" (entry {index})")).unwrap_or_default();
    let state = if open { "open" } else { "closed" };
    context.ui.result(&Enrolling { open, index }, || format!("Enrolment is {state}{entry}"))
}

fn revoke(context: &Context, archive: &mut Archive, revoke: Revoke) -> Result {
    let (holder, since) = (Named::of(archive.ledger(), revoke.key), revoke.since);
    let roles = match revoke.roles.len() == Role::ALL.len() {
        true => "every role".to_owned(),
        false => words::roles(&revoke.roles),
    };
    if !revoke.roles.iter().any(|role| archive.ledger().holds(revoke.key, *role)) {
        context.ui.warn(format!("{holder} does not hold that now; check the name and the role"));
    }
    let logged = context.sign(archive, Draft::default(), revoke)?;

    let annulled = annulled_entries(archive.ledger(), holder.key, since.unwrap_or(0));
    for (index, entry) in annulled.iter().filter(|(_, entry)| entry.kind == Kind::Grant) {
        context.ui.warn(format!(
            "the grant {} (entry {index}) is annulled, but what its key signed stands until you revoke that too",
            entry.id.short()
        ));
    }
    let reach = since.map(|_| format!(", annulling {}", count(annulled.len(), "entry")));
    let said = format!("Revoked {roles} from {holder:#}{}", reach.unwrap_or_default());
    report(context, archive, logged, holder, &said)
}

/// It also says where that leaves the key as a volunteer.
fn report(
    context: &Context,
    archive: &Archive,
    logged: Logged,
    holder: Named,
    said: &str,
) -> Result {
    let (Logged { id, index, .. }, it) = (logged, Volunteer::of(archive, holder.key)?);
    let mut text = format!("{said} (entry {index})");
    if it.ban.is_some() || !it.runs.is_empty() {
        text += &format!("\n{it}");
    }
    if it.ban.is_some() && it.samples > 0 {
        text += "\nIts samples still count. `benchproof review ID --cheating` voids them";
    }
    context.ui.result(&Signed { id, index, holder }, || text)
}

fn role(name: &str) -> std::result::Result<Role, serde::de::value::Error> {
    Role::deserialize(name.into_deserializer())
}
