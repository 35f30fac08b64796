//! A layer for people to read.

use std::collections::BTreeMap;
use std::time::Duration;

use similar::TextDiff;

use super::{Change, Kind, Layer, LayerPath, Result};

/// In a grade's output: how the layer's text files differ from the image's.
pub const DIFF_FILE: &str = "layer.diff";
pub const MAX_DIFFED_BYTES: u64 = 256 << 10;
const MAX_DIFFED_FILES: usize = 300;
const MAX_DIFF_BYTES: usize = 2 << 20;
/// After this long, a longer diff will do.
const PATIENCE: Duration = Duration::from_millis(200);
/// What installers and compilers fill.
const TOOLS_FOLDERS: [&str; 10] = [
    ".cache",
    ".cargo",
    ".git",
    ".npm",
    ".venv",
    "__pycache__",
    "dist-packages",
    "node_modules",
    "site-packages",
    "target",
];
const SYSTEM_FOLDERS: [&str; 6] =
    ["usr/include", "usr/lib", "usr/share", "var/cache", "var/lib", "var/log"];

impl Change {
    /// Whether a tool most likely wrote it, and not the agent.
    pub fn is_installed(&self) -> bool {
        SYSTEM_FOLDERS.iter().any(|folder| self.path.is_within(folder))
            || self.path.names().any(|name| TOOLS_FOLDERS.iter().any(|it| it.as_bytes() == name))
    }
}

impl Layer<'_> {
    /// Its changes, but for the folders that only lead to others. The agent's own come first.
    pub fn listed(&self) -> Vec<&Change> {
        let next = self.changes.iter().skip(1).map(Some).chain([None]);
        let leads_on = |(change, next): &(&Change, Option<&Change>)| {
            next.is_some_and(|next| next.path.is_within(change.path.as_bytes()))
        };
        let listed = self.changes.iter().zip(next).filter(|pair| !leads_on(pair));
        let mut listed = Vec::from_iter(listed.map(|(change, _)| change));
        listed.sort_by_key(|change| change.is_installed());
        listed
    }

    /// The paths that [`Self::diff`] shows, if they hold text. Sorted.
    pub fn diffed(&self) -> Vec<&LayerPath> {
        let is_small = |it: &&Change| match it.kind {
            Kind::File(size) => size <= MAX_DIFFED_BYTES,
            _ => it.kind == Kind::Deleted,
        };
        let own = self.changes.iter().filter(|it| !it.is_installed() && !it.path.is_reserved());
        own.filter(is_small).take(MAX_DIFFED_FILES).map(|it| &it.path).collect()
    }

    /// As `git diff` would write it. `before` has the image's files; any other counts as new.
    pub fn diff(&self, before: &BTreeMap<LayerPath, Vec<u8>>) -> Result<String> {
        fn text(bytes: &[u8]) -> Option<&str> {
            str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
        }
        let (paths, mut after, mut diff) = (self.diffed(), BTreeMap::new(), String::new());
        self.read_files(
            |change| paths.binary_search(&&change.path).is_ok(),
            |change, bytes| drop(after.insert(change.path.clone(), bytes)),
        )?;
        for path in paths {
            let (old, new) = (before.get(path), after.get(path));
            let texts = [old, new].map(|side| side.map_or(Some(""), |bytes| text(bytes)));
            let ([Some(old_text), Some(new_text)], true) = (texts, old != new) else { continue };
            let name = |mark: &str, side: Option<_>| {
                side.map_or("/dev/null".to_owned(), |_| format!("{mark}{path}"))
            };
            let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(old_text, new_text);
            let hunks = lines.unified_diff().header(&name("a", old), &name("b", new)).to_string();
            if diff.len() + hunks.len() <= MAX_DIFF_BYTES {
                diff += &format!("diff --git a{path} b{path}\n{hunks}");
            }
        }
        Ok(diff)
    }
}

impl Kind {
    /// In a few words.
    pub fn describe(&self) -> String {
        match self {
            Self::Deleted => "deleted".to_owned(),
            Self::Folder => "folder".to_owned(),
            Self::File(size) => crate::count(*size, "byte"),
            Self::Symlink(target) => format!("link to {target}"),
            Self::HardLink(target) => format!("the same file as {target}"),
            Self::Fifo => "named pipe".to_owned(),
        }
    }
}
