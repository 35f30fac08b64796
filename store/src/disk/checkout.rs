use std::fs;
use std::path::Path;

use benchproof_objects::{
    Error, FilesLimit, Id, Link, RelativePath, Result, Tree, TreeItem, flatten,
};

use super::Store;
use crate::folder::{create_file, creation_error, destination, symlink};

/// The files' content streams, so only symlinks' targets count as bytes.
const LIMIT: FilesLimit = FilesLimit { bytes: 1 << 30, entries: 2_000_000 };

impl Store {
    /// Writes a tree into a new or empty folder, which is left empty if that fails. Nothing is
    /// overwritten, so two names that the file system folds into one are refused.
    pub fn checkout(&self, tree: Link<Tree>, root: &Path) -> Result<()> {
        let items = flatten(self, tree, LIMIT)?;
        fs::create_dir_all(root).map_err(Error::io("create", root))?;
        if fs::read_dir(root).map_err(Error::io("list", root))?.next().is_some() {
            return Err(Error::NotEmpty { path: root.to_owned() });
        }
        self.write_items(&items, root).inspect_err(|_| {
            for (path, _) in items.iter().filter(|(path, _)| path.parent().is_none()) {
                let Ok(top) = destination(root, path) else { continue };
                let _ = fs::remove_file(&top).or_else(|_| fs::remove_dir_all(&top));
            }
        })
    }

    fn write_items(&self, items: &[(RelativePath, TreeItem)], root: &Path) -> Result<()> {
        let mut files: Vec<(_, Id, _, bool)> = Vec::new();
        for (path, item) in items {
            let on_disk = destination(root, path)?;
            match item {
                TreeItem::Folder(_) => {
                    fs::create_dir(&on_disk).map_err(creation_error(&on_disk))?
                }
                TreeItem::Symlink(to) => symlink(to, &on_disk).map_err(creation_error(&on_disk))?,
                TreeItem::File(blob) | TreeItem::Executable(blob) => {
                    let place = self.public.index.locate(blob.id())?.first().map(|at| at.order());
                    let executable = matches!(item, TreeItem::Executable(_));
                    files.push((place, blob.id(), on_disk, executable));
                }
            }
        }
        files.sort_unstable();
        for (_, id, on_disk, executable) in files {
            let mut file = create_file(&on_disk, executable).map_err(creation_error(&on_disk))?;
            self.copy_to(id, &mut file).map_err(|error| match error {
                Error::Output { source, .. } => Error::io("write", &on_disk)(source),
                other => other,
            })?;
        }
        Ok(())
    }
}
