use benchproof_store::{Change, Side, diff};

use super::objects::link;
use crate::context::Context;
use crate::failure::Result;

pub(super) fn run(context: &Context, before: &str, after: &str) -> Result {
    let store = context.store()?;
    let mut changes = diff(&store, link(&store, before)?, link(&store, after)?)?;
    // Any two records have different nonces.
    changes.retain(|change| {
        !matches!((&*change.path, &change.after), ("nonce", Some(Side::Value(_))))
    });
    context.ui.result(&changes, || changes.iter().map(line).collect::<String>())
}

fn line(Change { path, before, after, .. }: &Change) -> String {
    let path = if path.is_empty() { "." } else { path }.escape_debug();
    match (before.as_ref().map(describe), after.as_ref().map(describe)) {
        (Some(before), Some(after)) => format!("M {path}: {before} -> {after}\n"),
        (Some(before), None) => format!("D {path}: {before}\n"),
        (None, after) => format!("A {path}: {}\n", after.unwrap_or_default()),
    }
}

fn describe(side: &Side) -> String {
    match side {
        Side::File(id) => id.short(),
        Side::Executable(id) => format!("{} (executable)", id.short()),
        Side::Symlink(target) => format!("symlink to {target:?}"),
        Side::Node(id) => format!("node {}", id.short()),
        Side::Withheld(id) => format!("withheld {}", id.short()),
        Side::Value(value) => format!("{:.200}", value.to_string()),
    }
}
