use serde::Serialize;
use serde_json::Value;

/// With its keys sorted, so that the order of a type's fields never changes signed bytes.
/// Only for types that always serialize: those whose maps have strings for keys.
pub(crate) fn sorted(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
