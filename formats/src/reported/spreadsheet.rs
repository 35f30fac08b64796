//! A sheet of an .xlsx workbook, as CSV.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use calamine::{DataRef, Reader, Xlsx};
use zip::ZipArchive;

use super::error::CollectError;
use super::listed;
use super::options::Options;
use super::table_error::{MAX_BYTES, TableError};

/// The sheet that has the benchmark's name, or else the first with content. With it comes a
/// warning, if there are others.
pub(super) fn as_csv(
    path: &Path,
    zip: &mut ZipArchive<File>,
    options: &Options,
) -> Result<(String, Option<String>), CollectError> {
    // The reader holds all shared text in memory, and the size that a zip file states may be false.
    if let Some(index) = zip.index_for_name("xl/sharedStrings.xml")
        && io::copy(&mut zip.by_index(index)?.take(MAX_BYTES + 1), &mut io::sink())? > MAX_BYTES
    {
        return Err(TableError::TooLarge.into());
    }
    let mut workbook = Xlsx::new(BufReader::new(File::open(path)?))?;
    let mut names = workbook.sheet_names();
    names.sort_by_key(|name| !options.picks(name));
    for (at, name) in names.iter().enumerate() {
        let text = sheet(&mut workbook, name)?;
        if text.contains(char::is_alphanumeric) {
            let others = Some(&names[at + 1..]).filter(|others| !others.is_empty());
            let warning =
                others.map(|it| format!("only the sheet {name:?} is read, not {}", listed(it)));
            return Ok((text, warning));
        }
    }
    Err(TableError::Empty.into())
}

/// Cell by cell, since one stray cell far away would make a whole range vast.
fn sheet(workbook: &mut Xlsx<BufReader<File>>, name: &str) -> Result<String, CollectError> {
    let mut cells = workbook.worksheet_cells_reader(name)?;
    let mut rows: Vec<(u32, u32, String)> = Vec::new();
    let mut size = 0;
    while let Some(cell) = cells.next_cell()? {
        let ((row, column), value) = (cell.get_position(), text(cell.get_value()));
        if value.is_empty() {
            continue;
        }
        if rows.last().is_none_or(|(last, ..)| *last != row) {
            rows.push((row, 0, String::new()));
        }
        let Some((_, last, line)) = rows.last_mut() else { continue };
        let gap = column.saturating_sub(*last).max(u32::from(!line.is_empty()));
        size += u64::from(gap) + value.len() as u64;
        if size > MAX_BYTES {
            return Err(TableError::TooLarge.into());
        }
        line.extend((0..gap).map(|_| ','));
        line.push_str(&format!("\"{}\"", value.replace('"', "\"\"")));
        *last = column;
    }
    let width = rows.iter().map(|(_, last, _)| *last).max().unwrap_or(0);
    let height = rows.iter().map(|(row, ..)| *row).max().unwrap_or(0);
    if u64::from(width) * rows.len() as u64 + u64::from(height) > MAX_BYTES {
        return Err(TableError::TooLarge.into());
    }
    let (mut csv, mut at) = (String::new(), 0);
    for (row, last, line) in rows {
        csv.extend((at..row).map(|_| '\n'));
        csv.push_str(&line);
        csv.extend((last..width).map(|_| ','));
        csv.push('\n');
        at = row.saturating_add(1);
    }
    Ok(csv)
}

fn text(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
        DataRef::Error(error) => error.to_string(),
    }
}
