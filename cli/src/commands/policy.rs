use std::path::PathBuf;

use benchproof_archive::Draft;
use benchproof_formats::settings::{self, PolicyFile};
use serde_json::json;

use crate::context::Context;
use crate::failure::Result;
use crate::results::{Moment, columns, ledger_at};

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
        #[arg(long, value_name = "SIZE|DATE")]
        at: Option<Moment>,
    },
    /// Sign a policy, which is in force from then on. `board --policy FILE` tries it first
    Set {
        /// A TOML file, such as `policy show` prints
        file: PathBuf,
    },
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let mut archive = context.archive()?;
    match args.command {
        Command::Show { at } => {
            let ledger = ledger_at(&archive, at)?;
            let mut json = columns::object(&columns::of_policy(), &ledger.policy());
            json.insert("index".into(), ledger.policy_entry().into());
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
            context.ui.result(&json!({"id": id, "index": index, "new": new}), || {
                let is = if new { "is" } else { "was already" };
                format!("The policy {} {is} in force (entry {index})", policy.name)
            })
        }
    }
}
