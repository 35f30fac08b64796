//! CSV that is safe to open in a spreadsheet.

use serde_json::Value;

/// Text that a spreadsheet would run as a formula gets an apostrophe in front. Null is empty.
pub fn write_csv(
    header: &[String],
    rows: impl Iterator<Item = Vec<Value>>,
) -> Result<Vec<u8>, std::io::Error> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;
    for row in rows {
        writer.write_record(row.into_iter().map(|value| match value {
            Value::Null => String::new(),
            Value::String(text) => as_text(text),
            Value::Array(items) => {
                as_text(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "))
            }
            other => other.to_string(),
        }))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn as_text(text: String) -> String {
    let starts_formula = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    if text.trim_start().starts_with(starts_formula) { format!("'{text}") } else { text }
}
