use std::fmt::Write;

use benchproof_analysis as analysis;
use benchproof_archive::Archive;
use benchproof_objects::outline;
use benchproof_rules::records::{Body, SubmissionId};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Result;
use crate::ui::timestamp;
use crate::{failing, lookup};

/// Print one object: a record with its place in the log, any other node, or a blob's text
///
/// A grade is shown with each failing test's reason, and a submission with its flags.
/// `store cat` gives exact bytes.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Any unique prefix of an id
    id: String,
}

pub(super) fn run(context: &Context, args: Args) -> Result {
    let archive = context.archive()?;
    let (id, bytes) = lookup::object(&archive, &args.id)?;
    let Ok(kind) = outline(&bytes).map(|node| node.kind) else {
        let text = str::from_utf8(&bytes).ok();
        let json = json!({"id": id, "kind": "blob", "size": bytes.len(), "text": text});
        let binary = || {
            format!("{} bytes that are not UTF-8; `benchproof store cat` gives them", bytes.len())
        };
        return context.ui.result(&json, || text.map_or_else(binary, str::to_owned));
    };

    let mut json: Value = serde_json::from_slice(&bytes)?;
    let (mut before, mut after) = (format!("{kind} {id}\n"), String::new());
    let node = serde_json::to_string_pretty(&json)?;
    json["id"] = json!(id);
    let ledger = archive.ledger();
    if let Some((index, entry)) =
        ledger.position(id).and_then(|index| Some((index, ledger.entry(index)?)))
    {
        let (time, void) = (timestamp(entry.time), ledger.is_void(index));
        let mark = if void { " (void)" } else { "" };
        writeln!(before, "entry {index}{mark}, logged {time}, signed by {}", entry.signer)?;
        (json["index"], json["time"], json["void"]) = (json!(index), json!(time), json!(void));
        match archive.entry(index)?.record.body {
            Body::Grade(grade) => {
                writeln!(after, "{}", grade.outcome)?;
                match analysis::explain(&archive, &grade) {
                    Ok(explanation) => {
                        after += &failing::text(&explanation, usize::MAX, usize::MAX);
                        (json["reason"], json["failing"]) =
                            (json!(explanation.reason), json!(explanation.failing));
                    }
                    Err(error) => {
                        writeln!(after, "Its reports are withheld, or not here: {error}")?
                    }
                }
            }
            Body::Submission(_) => {
                let flags = flags(&archive, SubmissionId::new(id))?;
                after.extend(flags.iter().map(|(code, seen)| format!("flag {code}: {seen}\n")));
                json["flags"] =
                    flags.iter().map(|(code, seen)| json!({"code": code, "seen": seen})).collect();
            }
            _ => {}
        }
    }
    context.ui.result(&json, || format!("{before}\n{node}\n\n{after}"))
}

/// Each flag on a submission, with what was seen.
fn flags(archive: &Archive, submission: SubmissionId) -> Result<Vec<(String, String)>> {
    let ledger = archive.ledger();
    let mut flags = Vec::new();
    for (index, code) in
        ledger.submission(submission).into_iter().flat_map(|logged| ledger.flags(logged))
    {
        if let Body::Flag(flag) = archive.entry(index)?.record.body {
            let seen = analysis::flag_detail(archive, &flag, code)
                .unwrap_or_else(|| "(withheld)".to_owned());
            flags.push((code.to_string(), seen));
        }
    }
    Ok(flags)
}
