use benchproof_analysis::failing;
use benchproof_analysis::object::{Blob, Node, Object, Place, SeenFlag};
use benchproof_archive::lookup;
use benchproof_rules::records::ReportedTrial;

use crate::context::Context;
use crate::failure::Result;

/// Print one object: a record with its place in the log, another node, or a blob
///
/// A grade is shown with each failing test's reason, and a submission with its flags and layers.
/// `store cat` gives exact bytes.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Any unique prefix of an id, or an imported trial's IMPORT:PART
    id: String,
}

#[derive(serde::Serialize)]
struct Trial {
    entry: u64,
    void: bool,
    #[serde(flatten)]
    trial: ReportedTrial,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    if let Some((index, trial)) = lookup::trial(&archive, &args.id)? {
        let shown = Trial { entry: index, void: archive.ledger().is_void(index), trial };
        let text = serde_json::to_string_pretty(&shown)?;
        return context.ui.result(&shown, || text);
    }
    let (id, bytes) = lookup::object(&archive, &args.id)?;
    let object = Object::describe(&archive, id, &bytes)?;
    let text = match &object {
        Object::Node(node) => node_text(node)?,
        Object::Blob(Blob { text: Some(text), .. }) => (*text).to_owned(),
        Object::Blob(Blob { size, .. }) => {
            format!("{size} bytes that are not UTF-8; `benchproof store cat` gives them")
        }
    };
    context.ui.result(&object, || text)
}

fn node_text(node: &Node) -> Result<String> {
    let mut text = format!("{} {}\n", node.kind, node.id);
    if let Some(Place { index, time, void, signer }) = &node.entry {
        let mark = if *void { " (void)" } else { "" };
        text += &format!("entry {index}{mark}, logged {time}, signed by {signer}\n");
    }
    text += &format!("\n{}\n\n", serde_json::to_string_pretty(&node.fields)?);
    if let Some((outcome, explanation)) = &node.grade {
        let reasons = match explanation {
            Ok(explanation) => failing::text(explanation, usize::MAX, usize::MAX),
            Err(error) => format!("Its reports are withheld, or not here: {error}"),
        };
        text += &format!("{outcome}\n{reasons}");
    }
    for SeenFlag { code, seen } in node.flags.iter().flatten() {
        text += &format!("flag {code}: {seen}\n");
    }
    text.extend(node.layers.iter().map(ToString::to_string));
    Ok(text)
}
