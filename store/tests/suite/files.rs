use benchproof_objects::{
    Bundle, Entry, Files, FilesLimit, Objects, RelativePath, Source, Tree, TreeEntry, TreeItem,
    decode,
};
use benchproof_store::FilesIo;
use tar::{EntryType, Header};

use crate::support::{assert_refused, files};

pub(crate) fn every_kind() -> Files {
    let mut all = files(&[("a/b/c.txt", "text"), ("a-b", ""), ("é ü/\n", "odd")]);
    all.add_executable(&["long"; 30].join("/"), "#!/bin/sh").unwrap();
    all.insert(RelativePath::new("empty").unwrap(), Entry::Folder).unwrap();
    let link = Entry::Symlink { target: "../outside".to_owned() };
    all.insert(RelativePath::new("a/link").unwrap(), link).unwrap();
    all
}

/// Members as a careless or hostile writer might name them: kind, name, and content or target.
pub(crate) fn raw_tar(members: &[(EntryType, &str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(kind, name, mut content) in members {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if kind.is_symlink() || kind.is_hard_link() {
            header.set_link_name_literal(std::mem::take(&mut content)).unwrap();
        }
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn files_survive_a_tree_a_tar_and_a_folder() {
    let (all, limit, mut objects) = (every_kind(), FilesLimit::default(), Objects::new());
    let tree = objects.put_files(&all).unwrap();
    assert_eq!(objects.files(tree).unwrap(), all);
    assert_eq!(Files::from_tar(&all.to_tar().unwrap()[..], limit).unwrap(), all);
    let folder = tempfile::tempdir().unwrap();
    all.write_folder(folder.path()).unwrap();
    assert_eq!(Files::read_folder(folder.path(), limit).unwrap(), all);
}

#[test]
fn a_name_cannot_run_into_its_content() {
    let id = |entry| Objects::new().put_files(&files(&[entry])).unwrap();
    assert_ne!(id(("a", "bc")), id(("ab", "c")));
}

#[test]
fn paths_cannot_leave_their_folder() {
    for path in ["", "/etc/passwd", "..", "a/../..", "a//b", "./a", "a\0", &"a/".repeat(200)] {
        assert_refused(RelativePath::new(path), "is refused");
    }
    for name in ["..", "a/b", ""] {
        let entry = format!(r#"{{"item":{{"symlink":"x"}},"name":"{name}"}}"#);
        let tree = format!(r#"{{"entries":[{entry}],"kind":"tree","version":1}}"#);
        assert!(decode::<Tree>(tree.as_bytes()).is_err(), "{name}");
    }
}

#[test]
fn a_tar_cannot_reach_outside() {
    let read = |members: &[_]| Files::from_tar(&raw_tar(members)[..], FilesLimit::default());
    assert_refused(read(&[(EntryType::Regular, "../up", b"")]), "../up");
    assert_refused(read(&[(EntryType::Regular, "/abs", b"")]), "/abs");
    assert_refused(read(&[(EntryType::Link, "copy", b"elsewhere")]), "hard link");
    let through = [(EntryType::Symlink, "in", &b"/tmp"[..]), (EntryType::Regular, "in/x", b"")];
    assert_refused(read(&through), "both a folder and");
}

#[test]
fn a_tar_past_a_limit_is_refused() {
    let tar = files(&[("a", "123"), ("b", "456")]).to_tar().unwrap();
    assert_refused(Files::from_tar(&tar[..], FilesLimit { bytes: 5, entries: 9 }), "5 bytes");
    assert_refused(Files::from_tar(&tar[..], FilesLimit { bytes: 9, entries: 1 }), "1 entries");
}

#[test]
fn the_folders_and_the_length_of_a_path_count_against_the_limits() {
    let (mut archive, path) = (tar::Builder::new(Vec::new()), vec!["n".repeat(90); 40].join("/"));
    let mut header = Header::new_gnu();
    header.set_size(0);
    archive.append_data(&mut header, path, &b""[..]).unwrap();
    let tar = archive.into_inner().unwrap();
    let bundle = zstd::encode_all(&tar[..], 1).unwrap();
    for (entries, words) in [(3, "1536 bytes of paths"), (50, "25600 bytes of paths")] {
        let limit = FilesLimit { bytes: 0, entries };
        assert_refused(Files::from_tar(&tar[..], limit), words);
        assert_refused(Bundle::read_within(&bundle[..], limit), words);
    }
    let short = raw_tar(&[(EntryType::Regular, "a/b/c/d", b"")]);
    assert_refused(Files::from_tar(&short[..], FilesLimit { bytes: 0, entries: 3 }), "3 entries");
}

#[test]
fn a_tree_that_doubles_at_each_level_is_refused() {
    let mut objects = Objects::new();
    let mut tree = objects.put_files(&Files::new()).unwrap();
    for _ in 0..6 {
        let entry = |n: u8| TreeEntry {
            name: n.to_string().try_into().unwrap(),
            item: TreeItem::Folder(tree),
        };
        tree = objects.put_node(&(0..100).map(entry).collect::<Tree>()).unwrap();
    }
    assert_refused(objects.files(tree), "past the limit");
}

/// On a file system that folds case, the second of two such names meets just this.
#[test]
fn a_name_that_is_taken_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("readme"), "first").unwrap();
    assert_refused(files(&[("readme", "second")]).write_folder(folder.path()), "only in case");
    assert_eq!(std::fs::read(folder.path().join("readme")).unwrap(), b"first");
}
