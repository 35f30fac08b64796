use benchproof_objects::{Node, decode};
use benchproof_rules::records::{Grant, Record, Statement};

#[track_caller]
fn refuses_each<T: Node>(sound: &str, respellings: &[(&str, &str)]) {
    assert!(decode::<T>(sound.as_bytes()).is_ok());
    for (from, to) in respellings {
        let said = decode::<T>(sound.replace(from, to).as_bytes()).err().map(|it| it.to_string());
        assert!(said.is_some_and(|it| it.contains("not spelled in the one way")), "{to}");
    }
}

#[test]
fn a_node_is_read_only_as_it_is_written() {
    let limits = r#"{"memory_mb":null,"millicpus":1,"storage_mb":2,"timeout_ms":3}"#;
    refuses_each::<Statement>(
        &format!(
            r#"{{"files":[],"kind":"statement","limits":{limits},"settings":[],"version":1}}"#
        ),
        &[(limits, "[1,null,2,3]"), (r#""memory_mb":null,"#, "")],
    );

    let (key, nonce) = ("11".repeat(32), "ab".repeat(16));
    let body = format!(r#""body":{{"key":"{key}","roles":["grader"]}}"#);
    let rest = format!(r#""nonce":"{nonce}","origin":"o","signer":"{key}","version":1"#);
    refuses_each::<Record<Grant>>(
        &format!(r#"{{{body},"kind":"grant",{rest}}}"#),
        &[
            (r#""grader""#, r#""grader","grader""#),
            (r#""grader""#, r#"{"grader":null}"#),
            ("abab", "ABAB"),
        ],
    );
}
