use std::path::PathBuf;

use benchproof_analysis::{Field, Moment, ledger_at, policy_fields};
use benchproof_archive::Draft;
use benchproof_formats::settings::{self, PolicyFile};
use benchproof_objects::Id;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;
use crate::results::moment;

/// Show or change the rules by which samples become the board
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the policy in force, as a file that `set` and `board --policy` read
    Show {
        /// As it was at a log size or a date
        #[arg(long, value_name = "SIZE|DATE", value_parser = moment)]
        at: Option<Moment>,
    },
    /// Sign a policy, which is in force from then on. `board --policy FILE` tries it first
    Set {
        /// A TOML file, such as `policy show` prints
        file: PathBuf,
    },
}

#[derive(Serialize)]
struct InForce {
    id: Option<Id>,
    index: u64,
    new: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    match args.command {
        Command::Show { at } => {
            let ledger = ledger_at(&archive, at)?;
            let mut json = policy_fields(&ledger.policy());
            let index = ledger.policy_entry().map_or(Field::Empty, |at| Field::Number(at.into()));
            json.insert("index", index);
            let source =
                ledger.policy_entry().map_or("The default".into(), |at| format!("Entry {at}"));
            context.ui.result(&json, || format!("# {source}\n{}", PolicyFile(ledger.policy())))
        }
        Command::Set { file } => {
            let PolicyFile(policy) = settings::read(&file)?;
            let new =
                policy != archive.ledger().policy() || archive.ledger().policy_entry().is_none();
            if new {
                context.sign(&mut archive, Draft::default(), policy.clone())?;
            }
            let index = archive.ledger().policy_entry().unwrap_or_default();
            let id = archive.ledger().entry(index).map(|entry| entry.id);
            context.ui.result(&InForce { id, index, new }, || {
                let is = if new { "is" } else { "was already" };
                format!("The policy {} {is} in force (entry {index})", policy.name)
            })
        }
    }
}
