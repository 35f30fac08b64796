//! From CSV or JSON Lines to cells of text, by column.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::columns::Column;
use super::table_error::{MAX_LINE_BYTES, MAX_TRIALS, TableError};
use crate::lenient::parse_json;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 50;

/// A row's cells that are not empty, trimmed.
pub(super) type Cells = BTreeMap<Column, String>;

#[derive(Default)]
pub(super) struct Grid {
    pub(super) columns: BTreeSet<Column>,
    pub(super) unknown: BTreeSet<String>,
    /// Each with its line, or with why it cannot be read.
    pub(super) rows: Vec<(u64, Result<Cells, String>)>,
    /// Whether the file's own syntax suggests that a comma is no decimal mark.
    pub(super) decimal_points: bool,
}

impl Grid {
    pub(super) fn read(text: &str) -> Result<Self, TableError> {
        let text = text.trim_start_matches('\u{feff}');
        let mut grid = Self { decimal_points: true, ..Self::default() };
        let is_object = |line: &str| parse_json(line.as_bytes()).is_ok_and(|it| it.is_object());
        let top = text.trim_start();
        if text.lines().take(MAX_TITLE_ROWS + 1).any(is_object) && !is_json_list(top) {
            grid.read_json_lines(text)?;
        } else if top.starts_with('{') || is_json_list(top) {
            return Err(TableError::NotJsonLines);
        } else {
            grid.read_separated(text)?;
        }
        Ok(grid)
    }

    fn push(&mut self, line: u64, row: Result<Cells, String>) -> Result<(), TableError> {
        self.rows.push((line, row));
        if self.rows.len() > MAX_TRIALS { Err(TableError::TooManyTrials) } else { Ok(()) }
    }

    /// The column under each heading.
    fn head<'a>(
        &mut self,
        headings: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Option<Column>>, TableError> {
        let mut columns = Vec::new();
        for heading in headings {
            let column = Column::headed(heading);
            match column {
                Some(it) if columns.contains(&column) => return Err(TableError::Twice(it.name())),
                Some(it) => drop(self.columns.insert(it)),
                None if heading.trim().is_empty() => {}
                None => drop(self.unknown.insert(heading.trim().chars().take(40).collect())),
            }
            columns.push(column);
        }
        Ok(columns)
    }

    fn read_json_lines(&mut self, text: &str) -> Result<(), TableError> {
        for (line, json) in (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty()) {
            let row = match parse_json(json.as_bytes()) {
                Ok(Value::Object(fields)) => {
                    let columns = self.head(fields.keys().map(String::as_str))?;
                    let texts = fields.values().map(|value| match value {
                        Value::Null => String::new(),
                        Value::String(text) => text.clone(),
                        other => other.to_string(),
                    });
                    Ok(cells(&columns, texts))
                }
                _ => Err("it is not one JSON object".to_owned()),
            };
            self.push(line, row)?;
        }
        Ok(())
    }

    fn read_separated(&mut self, text: &str) -> Result<(), TableError> {
        if text.split(['\n', '\r']).any(|line| line.len() > MAX_LINE_BYTES) {
            return Err(TableError::LongLine);
        }
        let records = |separator| {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(separator).has_headers(false).flexible(true);
            // Text in memory, in rows of any length, gives no errors.
            reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
        };
        let known = |record: &csv::StringRecord| record.iter().filter_map(Column::headed).count();
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            (records(separator).enumerate().take(MAX_TITLE_ROWS + 1))
                .map(move |(above, header)| (separator, above, header))
        });
        let (separator, above, header) = candidates
            .filter(|(.., header)| known(header) >= 2)
            .min_by_key(|(_, above, header)| (std::cmp::Reverse(known(header)), *above))
            .ok_or(TableError::NoHeader)?;
        self.decimal_points = separator == b',';
        let columns = self.head(header.iter())?;
        let needed = |column: &Option<Column>| column.is_some_and(|it| it <= Column::Attempted);
        let least = columns.iter().rposition(needed).map_or(0, |last| last + 1);

        let mut lines = Lines { text, counted: 0, line: 1 };
        let mut records = records(separator).skip(above + 1).peekable();
        while let Some(record) = records.next() {
            let start = |record: &csv::StringRecord| record.position().map(|at| at.byte() as usize);
            let (from, to) = (start(&record).unwrap_or(0), records.peek().and_then(start));
            let line = lines.of_row_at(from);
            let written = text.get(from..to.unwrap_or(text.len())).unwrap_or_default();
            if record.as_slice().contains(['\n', '\r']) && written.matches('"').count() % 2 == 1 {
                return Err(TableError::OpenQuote { line });
            }
            if record.as_slice().trim().is_empty() || record == header {
                continue;
            }
            let is_long = record.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty());
            let row = match is_long || record.len() < least {
                true => {
                    Err(format!("it has {} cells, and the header {}", record.len(), header.len()))
                }
                false => Ok(cells(&columns, record.iter())),
            };
            self.push(line, row)?;
        }
        Ok(())
    }
}

fn is_json_list(text: &str) -> bool {
    text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
}

/// Counts lines as an editor does. The reader's own count is of where the row before ended.
struct Lines<'a> {
    text: &'a str,
    counted: usize,
    line: u64,
}

impl Lines<'_> {
    fn of_row_at(&mut self, byte: usize) -> u64 {
        let rest = self.text.get(byte..).unwrap_or_default().trim_start_matches(['\r', '\n']);
        let start = self.text.len() - rest.len();
        let passed = self.text.get(self.counted..start).unwrap_or_default();
        self.line += (passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count()) as u64;
        self.counted = start;
        self.line
    }
}

fn cells(columns: &[Option<Column>], texts: impl Iterator<Item = impl AsRef<str>>) -> Cells {
    let cell = |(column, text): (&Option<Column>, _)| {
        let text: &str = AsRef::<str>::as_ref(&text).trim();
        column.filter(|_| !text.is_empty()).map(|column| (column, text.to_owned()))
    };
    columns.iter().zip(texts).filter_map(cell).collect()
}
