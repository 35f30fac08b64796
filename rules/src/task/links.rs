//! Symlinks within a task, followed by name alone.

use benchproof_objects::{Entry, Files, RelativePath};

const MAX_HOPS: usize = 40;

/// Where a symlink points, from the top of the task. `None` if that is outside it.
pub(super) fn target_within(link: &str, target: &str) -> Option<String> {
    if target.starts_with('/') {
        return None;
    }
    let mut names: Vec<&str> = link.split('/').collect();
    names.pop();
    for name in target.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            name => names.push(name),
        }
    }
    Some(names.join("/"))
}

/// Every regular file, and every symlink to one, with its bytes.
pub fn followed(files: &Files) -> impl Iterator<Item = (&RelativePath, &[u8])> {
    files.iter().filter_map(|(path, _)| {
        let mut at = path.to_string();
        for _ in 0..MAX_HOPS {
            match files.get(&at)? {
                Entry::File { bytes, .. } => return Some((path, &bytes[..])),
                Entry::Symlink { target } => at = target_within(&at, target)?,
                Entry::Folder => break,
            }
        }
        None
    })
}
