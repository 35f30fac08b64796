//! The order of an object's keys means nothing in JSON, so snapshots hold them sorted.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;

/// Numbers and strings stay as they were spelled.
#[derive(Serialize)]
#[serde(untagged)]
enum Sorted<'a> {
    Object(BTreeMap<String, Sorted<'a>>),
    Array(Vec<Sorted<'a>>),
    Other(&'a RawValue),
}

fn sorted(raw: &RawValue) -> Sorted<'_> {
    if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(raw.get()) {
        Sorted::Object(fields.into_iter().map(|(key, value)| (key, sorted(value))).collect())
    } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(raw.get()) {
        Sorted::Array(items.into_iter().map(sorted).collect())
    } else {
        Sorted::Other(raw)
    }
}

/// Each JSON value at the start of `output`, on one line if it had one. The rest stays as it is.
pub(super) fn with_sorted_keys(output: &str) -> String {
    let mut values = serde_json::Deserializer::from_str(output).into_iter::<&RawValue>();
    let (mut text, mut done) = (String::new(), 0);
    while let Some(Ok(raw)) = values.next() {
        text += &output[done..values.byte_offset() - raw.get().len()];
        let print = if raw.get().contains('\n') {
            serde_json::to_string_pretty
        } else {
            serde_json::to_string
        };
        text += &print(&sorted(raw)).unwrap();
        done = values.byte_offset();
    }
    text + &output[done..]
}
