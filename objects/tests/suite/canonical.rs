use benchproof_objects::{AnyLink, Id, canonical_json, outline};
use proptest::prelude::*;
use serde_json::{Map, Value, json};

const MAX_INTEGER: i64 = (1 << 53) - 1;

fn node() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-20..20_i64).prop_map(Value::from),
        (-MAX_INTEGER..=MAX_INTEGER).prop_map(Value::from),
        prop::collection::vec(any::<char>(), 0..6).prop_map(|it| String::from_iter(it).into()),
        "[\\x00-\\x22\\x5c\\x7f/]{0,4}".prop_map(Value::from),
        any::<[u8; 32]>().prop_map(|id| json!({"$blob": Id::from_bytes(id)})),
    ];
    let fields = |value| prop::collection::btree_map("[ab0_z]{1,2}", value, 0..4);
    let value = leaf.prop_recursive(3, 16, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            fields(inner).prop_map(|it| Value::Object(Map::from_iter(it))),
        ]
    });
    fields(value.boxed()).prop_map(|fields| {
        let mut node = Value::Object(Map::from_iter(fields));
        (node["kind"], node["version"]) = (json!("test"), json!(1));
        node
    })
}

/// The rules, stated on parsed values. Returns the links in order.
fn allowed(value: &Value) -> Option<Vec<AnyLink>> {
    let all = |values: Vec<&Value>| {
        values.into_iter().map(allowed).collect::<Option<Vec<_>>>().map(|links| links.concat())
    };
    let is_name = |key: &String| {
        !key.is_empty() && key.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    };
    match value {
        Value::Number(number) => number.as_i64().filter(|n| n.abs() <= MAX_INTEGER).map(|_| vec![]),
        Value::Array(items) => all(items.iter().collect()),
        Value::Object(fields) if fields.keys().all(is_name) => all(fields.values().collect()),
        Value::Object(_) => serde_json::from_value(value.clone()).ok().map(|link| vec![link]),
        _ => Some(vec![]),
    }
}

/// The definition: parse, encode again, and demand the same bytes.
fn links_by_reencoding(bytes: &[u8]) -> Option<Vec<AnyLink>> {
    let value: Value = serde_json::from_slice(bytes).ok()?;
    let has_header = value["kind"].is_string() && value["version"].is_u64();
    allowed(&value).filter(|_| has_header && canonical_json(&value).unwrap() == bytes)
}

const PIECES: &[&str] = &[
    "",
    " ",
    "0",
    "-",
    "9",
    ".0",
    "e1",
    ",",
    ":",
    "\"",
    "\\",
    "\\/",
    "\\u0041",
    "\\u000a",
    "\\u001F",
    "\\u001f",
    "\\u007f",
    "\\ud800",
    "\n",
    "A",
    "$",
    "{",
    "}",
    "[",
    "]",
    "\"a\":1,",
    "\"kind\":\"x\",",
    "null",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_one_pass_check_equals_reencoding(
        node in node(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3_usize, prop::sample::select(PIECES)), 40),
    ) {
        let bytes = canonical_json(&node).unwrap();
        prop_assert_eq!(Some(outline(&bytes).unwrap().links), allowed(&node));
        for (place, cut, piece) in edits {
            let (mut edited, start) = (bytes.clone(), place.index(bytes.len()));
            edited.splice(start..(start + cut).min(bytes.len()), piece.bytes());
            let links = outline(&edited).ok().map(|node| node.links);
            prop_assert_eq!(links, links_by_reencoding(&edited), "{}", edited.escape_ascii());
        }
    }
}

#[test]
fn other_spellings_are_refused() {
    let with = |value: &str| format!(r#"{{"a":{value},"kind":"x","version":1}}"#);
    let upper_case = format!(r#"{{"$blob":"{}"}}"#, "A".repeat(64));
    let too_deep = "[".repeat(100_000);
    for value in
        ["1.0", "1e2", "-0", "01", "9007199254740992", r#"{"b":1,"b":1}"#, &upper_case, &too_deep]
    {
        assert!(outline(with(value).as_bytes()).is_err(), "{value:.40}");
    }
    assert!(outline(with("-9007199254740991").as_bytes()).is_ok());
}

#[test]
fn text_that_looks_like_a_link_is_not_one() {
    let text = json!({"$node": Id::of(b"")}).to_string();
    let bytes = canonical_json(&json!({"kind": "x", "text": text, "version": 1})).unwrap();
    assert_eq!(outline(&bytes).unwrap().links, []);
}
