//! A program written against the first release's documented APIs of `benchproof-store` and
//! `benchproof-verifier`. It must compile unchanged with every later one: add to it, never edit it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use benchproof_store::{
    AnyLink, BlobLink, Bytes, Closure, Entry, Error, Files, Id, Link, Name, Node, NodeError,
    Objects, RelativePath, Result, Source, Store, Tree, TreeEntry, TreeItem, closure,
};
use benchproof_verifier::{
    Audit, Checked, Failure, Flaw, NotReplayed, ProvenGrade, ProvenResult, Report, Trust, Unseen,
    Warning,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    text: BlobLink,
    files: Link<Tree>,
}

impl Node for Note {
    const KIND: &'static str = "note";
    const VERSION: u64 = 1;
}

struct Mine(BTreeMap<Id, Bytes>);

impl Source for Mine {
    fn get(&self, id: Id) -> Result<Bytes> {
        self.0.get(&id).cloned().ok_or(Error::Missing { id })
    }

    fn contains(&self, id: Id) -> Result<bool> {
        Ok(self.0.contains_key(&id))
    }
}

fn files() -> Result<Files> {
    let mut files = Files::new();
    files.add_file("a/text", "text")?;
    files.add_executable("run", "true")?;
    files.insert(RelativePath::new("empty")?, Entry::Folder)?;
    Ok(files)
}

#[test]
fn objects_in_memory() -> Result<()> {
    let (mut objects, files) = (Objects::new(), files()?);
    assert!(objects.is_empty() && !files.is_empty());
    let note = Note { text: objects.put_blob("text"), files: objects.put_files(&files)? };
    let link: Link<Note> = objects.put_node(&note)?;
    let mine = Mine(objects.iter().map(|(id, bytes)| (id, bytes.clone())).collect());
    assert_eq!((mine.node(link)?, mine.files(note.files)?), (objects.node(link)?, files.clone()));
    assert_eq!(mine.blob(BlobLink::new(Id::of(b"text")))?, "text");
    assert_eq!(BlobLink::try_from(AnyLink::from(note.text)).map(BlobLink::id), Ok(Id::of(b"text")));

    let found: Closure = closure(&mine, [AnyLink::from(link)])?;
    let sizes = (found.nodes.len(), found.blobs.len(), found.withheld.len(), found.ids().count());
    assert_eq!(sizes, (4, 2, 0, 6));
    assert!(matches!(files.get("run"), Some(Entry::File { executable: true, bytes: _ })));
    assert!(!files.iter().any(|(_, entry)| matches!(entry, Entry::Symlink { target: _ })));
    assert_eq!(files.iter().next_back().map(|(path, _)| path.as_str()), Some("run"));

    let name = Name::try_from("link".to_owned())?;
    let tree = Tree::from_iter([TreeEntry { name, item: TreeItem::Symlink("run".into()) }]);
    assert_eq!(tree.entries()[0].name.as_str(), "link");
    assert!(matches!(
        mine.node(Link::<Tree>::new(link.id())),
        Err(Error::BadNode { id: _, source: NodeError::WrongKind { expected: "tree", found: _ } })
    ));
    assert_eq!(Id::from_bytes(*link.id().as_bytes()), link.to_string().parse()?);
    Ok(())
}

#[test]
fn a_store_on_disk() -> Result<()> {
    let scratch = tempfile::tempdir().unwrap();
    let [root, from, to] = ["store", "from", "to"].map(|name| scratch.path().join(name));
    assert!(matches!(Store::open(&root), Err(Error::NotAStore { path: _ })));
    std::fs::create_dir(&from).unwrap();
    std::fs::write(from.join("reward.txt"), "1").unwrap();

    let store = Store::open(Store::create(&root)?.root())?;
    let tree = Link::new(store.add_path(&from)?.id());
    store.checkout(tree, &to)?;
    assert_eq!(std::fs::read(to.join("reward.txt")).unwrap(), b"1");
    assert_eq!(store.files(tree)?.file("reward.txt"), Some(&"1".into()));
    let mut bytes = Vec::new();
    store.copy_to(store.resolve(&Id::of(b"1").to_string()[..8])?, &mut bytes)?;
    assert_eq!(bytes, b"1");
    assert!(matches!(store.resolve("not hex"), Err(Error::BadPrefix { prefix: _, .. })));
    Ok(())
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/version-1").join(path)
}

#[test]
fn an_audit() -> benchproof_verifier::Result<()> {
    let (trust, memory) = (Trust::read(fixture("trust.txt"))?, tempfile::tempdir().unwrap());
    let audit = || Audit::new(&trust).remember_in(memory.path()).incremental(true).rescore(true);
    let report: Report = audit().run(fixture("public"))?;
    let board: Option<benchproof_verifier::Id> = report.board;
    assert!(report.ok() && report.board_signed && report.witnesses.is_empty());
    assert!(report.origin.is_some() && board.map(|id: Id| id.to_string()).is_some());
    let Checked { entries, objects, bytes, tasks, rescored, replayed: 0, .. } = report.checked
    else {
        panic!("nothing is replayed");
    };
    assert_eq!(Some(entries), report.log_size);
    assert!([objects, bytes, tasks, rescored].iter().all(|count| *count > 0));

    let Unseen { earlier_entries, not_replayed, .. } = audit().run(fixture("public"))?.unseen;
    assert_eq!(earlier_entries, entries);
    assert!(!matches!(not_replayed[..], [NotReplayed { grade: _, reason: _, .. }, ..]));

    let proof = audit().run(fixture("result.bundle"))?;
    let ProvenResult { task: _, submission, model: _, grades, .. } = proof.result.unwrap();
    assert!(matches!(&grades[..], [ProvenGrade { id, outcome: _, .. }, ..] if *id != submission));
    assert!(proof.warnings.contains(&Warning::OnlyOneResult));

    std::fs::create_dir(memory.path().join("tile")).unwrap();
    let failures = audit().run(memory.path())?.failures;
    assert!(matches!(failures[..], [Failure::File { source: Flaw::Missing, .. }]));
    let nothing = audit().run(fixture("nothing"));
    assert!(matches!(nothing, Err(benchproof_verifier::Error::NotATarget { .. })));
    Ok(())
}

/// Variants and fields that no quick test reaches.
#[allow(dead_code)]
fn names(
    store: Error,
    node: NodeError,
    item: TreeItem,
    audit: benchproof_verifier::Error,
    report: Report,
) -> [bool; 6] {
    use benchproof_verifier::Error as AuditError;
    let Unseen {
        entries_without_blobs: _, tasks: _, withheld: _, removed: _, not_rescored: _, ..
    } = report.unseen;
    [
        matches!(
            store,
            Error::Io { action: _, path: _, source: _ }
                | Error::BadId { text: _, .. }
                | Error::Encode { kind: _, source: _, .. }
                | Error::BadPath { path: _, reason: _ }
                | Error::PastLimit { what: _, limit: _, unit: _ }
                | Error::NewerStore { path: _, version: _, .. }
                | Error::StoreExists { path: _ }
                | Error::NotEmpty { path: _ }
                | Error::Index { path: _, source: _, .. }
                | Error::Damaged { id: _, path: _ }
                | Error::BadPack { path: _, reason: _ }
                | Error::Removed { id: _ }
                | Error::Output { id: _, source: _ }
                | Error::UnknownPrefix { prefix: _ }
                | Error::AmbiguousPrefix { prefix: _, candidates: _, .. }
        ),
        matches!(
            node,
            NodeError::TooLarge(_)
                | NodeError::NotCanonical { offset: _, expected: _ }
                | NodeError::NoHeader
                | NodeError::Unknown { kind: _, version: _ }
        ),
        matches!(item, TreeItem::File(_) | TreeItem::Executable(_) | TreeItem::Folder(_)),
        matches!(
            audit,
            AuditError::Io { action: _, file: _, source: _, .. }
                | AuditError::Unreadable { index: _, source: _, .. }
                | AuditError::Store(Error::Missing { .. })
        ),
        matches!(
            report.failures[0],
            Failure::Fork { size: _, proof: _, .. }
                | Failure::Entry { index: _, source: _, .. }
                | Failure::Statement { index: _, task: _, .. }
                | Failure::Rescore { grade: _, signed: _, found: _, .. }
                | Failure::Replay { grade: _, signed: _, found: _, .. }
                | Failure::NotRemoved { blob: _, .. }
                | Failure::NoResult { reason: _, .. }
                | Failure::File {
                    file: _,
                    source: Flaw::WrongSize { expected: _, found: _, .. }
                        | Flaw::TooLarge { limit: _ }
                        | Flaw::Changed
                        | Flaw::NotOfCheckpoint
                        | Flaw::NoReceipt
                        | Flaw::Node(NodeError::NoHeader)
                        | Flaw::Store(Error::Missing { .. }),
                    ..
                }
        ),
        matches!(
            report.warnings[0],
            Warning::Behind { size: _, seen: _, .. }
                | Warning::Ahead { size: _, seen: _, .. }
                | Warning::Strays { count: _, example: _, .. }
        ),
    ]
}
