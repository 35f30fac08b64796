//! From CSV, JSON Lines or a JSON list to cells of text, by column.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::columns::{Column, Mapping, is_export};
use super::matrix::Matrix;
use super::table_error::{MAX_LINE_BYTES, MAX_TRIALS, TableError};
use crate::lenient::parse_json;

/// What makes a spreadsheet take a cell for a formula.
pub const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows of titles and notes may stand above the header.
const MAX_TITLE_ROWS: usize = 50;

/// A row's cells that are not empty, trimmed.
pub(super) type Cells = BTreeMap<Column, String>;

#[derive(Default)]
pub(super) struct Grid {
    pub(super) columns: BTreeSet<Column>,
    pub(super) headings: Vec<String>,
    pub(super) unknown: BTreeSet<String>,
    pub(super) notes: Vec<String>,
    pub(super) is_export: bool,
    /// Its rows are numbered as a list's items, and not by their lines.
    pub(super) is_list: bool,
    matrix: Option<Matrix>,
    /// Each with its line, or with why it cannot be read.
    pub(super) rows: Vec<(u64, Result<Cells, String>)>,
    /// Whether the file's own syntax suggests that a comma is no decimal mark.
    pub(super) decimal_points: bool,
}

impl Grid {
    pub(super) fn read(text: &str, mappings: &[Mapping]) -> Result<Self, TableError> {
        let text = text.trim_start_matches('\u{feff}');
        let mut grid = Self { decimal_points: true, ..Self::default() };
        let object = |line: &str| parse_json(line.as_bytes()).ok().and_then(into_object);
        let top = text.trim_start();
        if top.is_empty() {
            return Err(TableError::Empty);
        } else if is_json_list(top) {
            let list = parse_json(top.as_bytes()).map_err(TableError::Json)?;
            let items = list.as_array().into_iter().flatten();
            grid.is_list = true;
            grid.read_objects((1..).zip(items.map(|it| it.as_object().cloned())), mappings)?;
        } else if text.lines().take(MAX_TITLE_ROWS + 1).any(|line| object(line).is_some()) {
            let lines = (1..).zip(text.lines()).filter(|(_, json)| !json.trim().is_empty());
            grid.read_objects(lines.map(|(line, json)| (line, object(json))), mappings)?;
        } else if top.starts_with('{') {
            return Err(TableError::NotRows);
        } else {
            grid.read_separated(text, mappings)?;
        }
        if let Some(matrix) = grid.matrix.take() {
            matrix.melt(&mut grid)?;
        }
        Ok(grid)
    }

    pub(super) fn push(&mut self, line: u64, row: Result<Cells, String>) -> Result<(), TableError> {
        self.rows.push((line, row));
        if self.rows.len() > MAX_TRIALS { Err(TableError::TooManyTrials) } else { Ok(()) }
    }

    /// The column under each heading.
    fn head(
        &mut self,
        headings: &[&str],
        mappings: &[Mapping],
    ) -> Result<Vec<Option<Column>>, TableError> {
        let columns = Column::under(headings, mappings)?;
        self.headings = headings.iter().map(|it| it.trim().to_owned()).collect();
        let unread = self.headings.iter().zip(&columns).filter(|(_, column)| column.is_none());
        self.unknown.extend(unread.map(|(name, _)| name.clone()).filter(|it| !it.is_empty()));
        self.columns.extend(columns.iter().flatten());
        (self.is_export, self.matrix) = (is_export(headings), Matrix::headed(headings, &columns));
        Ok(columns)
    }

    /// Takes a row's cells, each with its place among the headings.
    fn take<'a>(
        &mut self,
        line: u64,
        columns: &[Option<Column>],
        texts: impl Iterator<Item = (usize, &'a str)>,
    ) -> Result<(), TableError> {
        let texts = texts.map(|(at, text)| (at, text.trim())).filter(|(_, text)| !text.is_empty());
        let (mut cells, mut all) = (Cells::new(), BTreeMap::new());
        for (at, text) in texts {
            if self.headings.get(at).is_some_and(String::is_empty) && columns[at].is_none() {
                self.unknown.insert(format!("number {}, which has no heading", at + 1));
            }
            match columns.get(at) {
                _ if self.matrix.is_some() => _ = all.insert(at, text.to_owned()),
                Some(Some(column)) => _ = cells.insert(*column, text.to_owned()),
                _ => {}
            }
        }
        match &mut self.matrix {
            Some(matrix) => matrix.push(line, all),
            None => self.push(line, Ok(cells)),
        }
    }

    /// They are read twice, since any of them may bring a key that the others lack.
    fn read_objects(
        &mut self,
        objects: impl Iterator<Item = (u64, Option<Map<String, Value>>)> + Clone,
        mappings: &[Mapping],
    ) -> Result<(), TableError> {
        let fields = objects.clone().take(MAX_TRIALS + 1).filter_map(|(_, it)| it).flatten();
        let mut keys = BTreeSet::new();
        fields.for_each(|(key, _)| _ = keys.insert(key));
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let columns = self.head(&keys, mappings)?;
        if self.columns.is_empty() && !self.is_list && objects.clone().nth(1).is_none() {
            return Err(TableError::NotRows);
        }
        for (line, object) in objects {
            let Some(object) = object else {
                self.push(line, Err("it is not one JSON object".to_owned()))?;
                continue;
            };
            let texts = object.into_iter().filter_map(|(key, value)| {
                let text = match value {
                    Value::Null => return None,
                    Value::String(text) => text,
                    other => other.to_string(),
                };
                Some((keys.binary_search(&&*key).ok()?, text))
            });
            let texts: Vec<_> = texts.collect();
            self.take(line, &columns, texts.iter().map(|(at, text)| (*at, &**text)))?;
        }
        Ok(())
    }

    fn read_separated(&mut self, text: &str, mappings: &[Mapping]) -> Result<(), TableError> {
        if text.split(['\n', '\r']).any(|line| line.len() > MAX_LINE_BYTES) {
            return Err(TableError::LongLine);
        }
        let records = |separator| {
            let mut reader = csv::ReaderBuilder::new();
            reader.delimiter(separator).has_headers(false).flexible(true);
            // Text in memory, in rows of any length, gives no errors.
            reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok)
        };
        let known = |record: &csv::StringRecord| -> BTreeSet<Column> {
            record.iter().filter_map(|heading| Some(Column::headed(heading, mappings)?.0)).collect()
        };
        let is_header = |record: &csv::StringRecord| {
            let known = known(record);
            let has_names = known.contains(&Column::Task) || known.contains(&Column::Model);
            record.len() >= 2 && (has_names || known.len() >= 2)
        };
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            (records(separator).enumerate().take(MAX_TITLE_ROWS + 1))
                .map(move |(above, header)| (separator, above, header))
        });
        let (separator, above, header) = candidates
            .filter(|(.., header)| is_header(header))
            .min_by_key(|(_, above, header)| (Reverse((known(header).len(), header.len())), *above))
            .ok_or(TableError::NoHeader)?;
        self.decimal_points = separator == b',';
        let columns = self.head(&header.iter().collect::<Vec<_>>(), mappings)?;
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
            if is_long || record.len() < least {
                let why = format!("it has {} cells, and the header {}", record.len(), header.len());
                self.push(line, Err(why))?;
            } else {
                let is_export = self.is_export;
                let texts =
                    record.iter().map(|text| if is_export { unguarded(text) } else { text });
                self.take(line, &columns, texts.enumerate())?;
            }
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

fn into_object(value: Value) -> Option<Map<String, Value>> {
    if let Value::Object(fields) = value { Some(fields) } else { None }
}

/// An export puts an apostrophe before text that a spreadsheet would run.
fn unguarded(text: &str) -> &str {
    let is_guarded = |rest: &&str| rest.trim_start_matches(['\'', ' ']).starts_with(FORMULA_STARTS);
    text.strip_prefix('\'').filter(is_guarded).unwrap_or(text)
}
