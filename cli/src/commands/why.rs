use benchproof_analysis::{ChainLink, why};
use benchproof_archive::lookup;

use crate::context::Context;
use crate::failure::Result;

/// Show the chain that an object is part of, from the board down to the patch
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A board, submission, grade or task, or anything that one of them links to
    id: String,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let (id, bytes) = lookup::object(&archive, &args.id)?;
    let top = why(&archive, id, &bytes)?;
    context.ui.result(&top, || tree(&top, ""))
}

fn tree(link: &ChainLink, indent: &str) -> String {
    let id = link.id.map(|id| format!(" {}", id.short())).unwrap_or_default();
    let signed = link.index.zip(link.signer.as_ref());
    let signed = signed.map(|(index, signer)| format!("  [entry {index}, signed by {signer:.15}]"));
    let mut text = format!("{}{id}  {}{}\n", link.kind, link.says, signed.unwrap_or_default());
    for (position, below) in (1..).zip(&link.below) {
        let is_last = position == link.below.len();
        let (branch, stem) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        text += &format!("{indent}{branch}{}", tree(below, &format!("{indent}{stem}")));
    }
    text
}
