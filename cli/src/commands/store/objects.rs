use std::io::{self, Write};
use std::path::Path;

use benchproof_archive::lookup::{self, resolve};
use benchproof_formats::layer;
use benchproof_objects::{AnyLink, Error, Files, Id, Link, Source, outline};
use benchproof_rules::records::Body;
use benchproof_store::{FilesIo, Store};
use indicatif::DecimalBytes;
use serde::Serialize;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::count;

#[derive(Serialize)]
struct Pin {
    id: Id,
    kind: &'static str,
}

#[derive(Serialize)]
struct Text {
    id: Id,
    size: usize,
    text: String,
}

#[derive(Serialize)]
struct CheckedOut<'a> {
    id: Id,
    path: &'a str,
}

#[derive(Serialize)]
struct Unpinned {
    id: Id,
}

pub(super) fn link(store: &Store, prefix: &str) -> Result<AnyLink> {
    Ok(store.link_to(resolve(store, prefix)?)?)
}

fn pin(link: AnyLink) -> Pin {
    Pin { id: link.id(), kind: if matches!(link, AnyLink::Node(_)) { "tree" } else { "blob" } }
}

pub(super) fn add(context: &Context, path: &Path) -> Result {
    let link = context.own_store()?.add_path(path)?;
    context.ui.result(&pin(link), || link.id())
}

pub(super) fn cat(context: &Context, prefix: &str, withheld: bool) -> Result {
    let store = context.store()?;
    let id = if withheld { store.withheld().resolve(prefix)? } else { resolve(&store, prefix)? };
    let copy_to = |out: &mut dyn Write| {
        if withheld { store.withheld().copy_to(id, out) } else { store.copy_to(id, out) }
    };
    if context.ui.is_json() {
        let mut bytes = Vec::new();
        copy_to(&mut bytes)?;
        let text = String::from_utf8(bytes).map_err(|_| {
            Failure::input(format!("object {id} is not UTF-8 text")).hint("leave out --json")
        })?;
        return context.ui.result(&Text { id, size: text.len(), text }, || "");
    }
    let mut stdout = io::stdout().lock();
    let flush = |out: &mut dyn Write| out.flush().map_err(|source| Error::Output { id, source });
    match copy_to(&mut stdout).and_then(|()| flush(&mut stdout)) {
        Err(Error::Output { source, .. }) if source.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}

pub(super) fn checkout(context: &Context, name: &str, dir: &Path) -> Result {
    let store = context.store()?;
    let done = |id| context.ui.result(&CheckedOut { id, path: &dir.to_string_lossy() }, || "");
    if name.contains(':') {
        let evidence =
            lookup::trial(&context.archive()?, name)?.and_then(|(_, trial)| trial.evidence);
        let tree = evidence
            .ok_or_else(|| Failure::input(format!("the trial {name} came without files")))?;
        store.checkout(tree, dir)?;
        return done(tree.id());
    }
    let id = match link(&store, name)? {
        AnyLink::Node(id) => id,
        blob => {
            return Err(Failure::input(format!("{} is a blob, not a tree", blob.id()))
                .hint("`benchproof store cat ID > FILE` writes it to a file"));
        }
    };
    if outline(&store.get(id)?)?.kind != "submission" {
        store.checkout(Link::new(id), dir)?;
        return done(id);
    }
    let (archive, mut files) = (context.archive()?, Files::new());
    if let Body::Submission(submission) = lookup::entry(&archive, name)?.1.record.body {
        files.add_folder("artifacts", &archive.files(submission.artifacts)?)?;
        files.add_folder("evidence", &archive.files(submission.evidence)?)?;
        files.write_folder(dir)?;
        layer::write_tars(&archive.bulk(submission.artifacts)?, &dir.join("layers"))?;
    }
    done(id)
}

pub(super) fn size(context: &Context, prefix: &str) -> Result {
    let store = context.store()?;
    let size = store.closure_size(link(&store, prefix)?)?;
    context.ui.result(&size, || {
        let (nodes, blobs) = (count(size.nodes, "node"), count(size.blobs, "blob"));
        let mut text = format!("{} in {nodes} and {blobs}", DecimalBytes(size.bytes));
        for (number, what) in [(size.absent, "absent blob"), (size.withheld, "withheld tree")] {
            text.extend((number > 0).then(|| format!("\nNot counted: {}", count(number, what))));
        }
        text
    })
}

pub(super) fn pins(context: &Context) -> Result {
    let pins: Vec<_> = context.store()?.pins()?.into_iter().map(pin).collect();
    let lines = pins.iter().map(|Pin { id, kind }| format!("{id} {kind}\n"));
    context.ui.result(&pins, || lines.collect::<String>())
}

pub(super) fn unpin(context: &Context, prefix: &str) -> Result {
    let id = context.own_store()?.unpin(prefix)?;
    context.ui.result(&Unpinned { id }, || format!("Unpinned {id}"))
}
