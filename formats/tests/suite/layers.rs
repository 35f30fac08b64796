//! Layers as a stranger may write them.

use benchproof_formats::Bulk;
use benchproof_formats::layer::{Layer, check_all};
use serde_json::{Value, json};

fn layer_of(changes: &[(&str, Value)], content: &'static str) -> Bulk<'static> {
    let line = |(path, kind): &(&str, Value)| {
        let is_bare = kind == "deleted" || kind.get("hard_link").is_some();
        let with = (!is_bare).then(|| json!({"mode": 0o644, "uid": 0, "gid": 0, "mtime": [0, 0]}));
        format!("{}\n", json!({"path": path, "is": kind, "with": with}))
    };
    let mut bulk = Bulk::default();
    for (part, bytes) in [
        ("running", r#"{"processes": [], "ports": []}"#.to_owned()),
        ("changes/000000000000", changes.iter().map(line).collect()),
        ("content/000000000000", content.to_owned()),
    ] {
        bulk.add(format!("layers/main/{part}"), bytes.into()).unwrap();
    }
    bulk
}

#[test]
fn no_path_leads_above_the_root_or_through_a_link() {
    let (file, link) = (|| json!({"file": 0}), || json!({"symlink": "/etc"}));
    for (changes, why) in [
        (vec![("../outside", file())], "`..`"),
        (vec![("a", json!("folder")), ("a/%2E%2E/%2e%2e/outside", file())], "`..`"),
        (vec![("/etc/passwd", file())], "empty"),
        (vec![("a%00b", file())], "the path"),
        (vec![("a", link()), ("a/passwd", file())], "does not lie in one of its folders"),
        (vec![("a", link()), ("a/passwd", json!("deleted"))], "does not lie in one"),
        (vec![("lib/passwd", file())], "does not lie in one of its folders"),
        (vec![("a", json!("folder")), ("a", link())], "out of order"),
        (vec![("a", json!({"hard_link": "tests/test.sh"}))], "none of its earlier files"),
        (vec![("a", json!({"file": 5}))], "not as long as its files"),
        (vec![("a", json!("device"))], "unknown variant"),
    ] {
        let said = check_all(&layer_of(&changes, "")).unwrap_err().to_string();
        assert!(said.contains(why), "{changes:?}: {said}");
    }
}

#[test]
fn text_files_are_compared_with_the_images() {
    let changes =
        [("a", json!({"file": 4})), ("b%FF", json!({"file": 2})), ("c", json!("deleted"))];
    let bulk = layer_of(&changes, "new\n\0\n");
    let layer = Layer::read(&bulk, "main").unwrap().unwrap();
    assert_eq!(layer.changes[1].path.as_bytes(), b"b\xff");
    let before = [0, 2].map(|at| (layer.changes[at].path.clone(), b"old\n".to_vec())).into();
    assert_eq!(
        layer.diff(&before).unwrap(),
        "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n\
         diff --git a/c b/c\n--- a/c\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n"
    );
}
