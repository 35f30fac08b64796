use benchproof_analysis as analysis;
use benchproof_objects::Id;
use benchproof_rules::Entry;
use benchproof_rules::records::Kind;
use serde::Serialize;

use crate::context::Context;
use crate::failure::Result;
use crate::table::Table;
use crate::ui::timestamp;

/// List the log's entries, oldest first
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only entries of this kind, such as submission or grade
    #[arg(long)]
    kind: Option<String>,
    /// Only the last N
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,
}

#[derive(Serialize)]
struct Listed {
    index: u64,
    kind: Kind,
    id: Id,
    attestation: Id,
    time: String,
    signer: String,
    void: bool,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let ledger = archive.ledger();
    let kind = args.kind.map(|kind| serde_json::from_value(kind.into())).transpose()?;
    let newest_first = (0..ledger.entries().len()).rev().map(|at| (at, ledger.entries()[at]));
    let wanted = newest_first.filter(|(_, entry)| kind.is_none_or(|kind| entry.kind == kind));
    let shown: Vec<_> = wanted.take(args.last.unwrap_or(usize::MAX)).collect();

    let (mut json, mut table) =
        (Vec::new(), Table::new(&[">#", "Time", "Kind", "Id", "Signer", "Says"]));
    for (at, entry) in shown.into_iter().rev() {
        let (Entry { kind, id, .. }, index, leaf) = (entry, at as u64, archive.log().leaves()[at]);
        let (time, signer) = (timestamp(entry.time), entry.signer.fingerprint());
        let (attestation, void) = (leaf.attestation, ledger.is_void(index));
        if context.ui.is_json() {
            json.push(Listed { index, kind, id, attestation, time, signer, void });
        } else {
            let void = if void { " (void)" } else { "" };
            let says = analysis::summary(&archive.entry(index)?.record.body);
            let (kind, signer) = (format!("{kind}{void}"), format!("{signer:.15}"));
            table.row([index.to_string(), time, kind, id.short(), signer, says]);
        }
    }
    context.ui.result(&json, || table)
}
