//! A board's rows or runs as a table, for other tools.

mod chart;
mod columns;
mod every_eval_ever;
mod field;
mod paper;

use std::collections::BTreeMap;

use benchproof_rules::RowTally;
use benchproof_rules::records::Policy;
use serde::{Serialize, Serializer};

use self::columns::Column;
pub use self::every_eval_ever::every_eval_ever;
pub use self::field::Field;
use self::field::{decimal, integer, maybe, text};
pub use self::paper::Paper;
use crate::board::Board;
use crate::error::{Error, Result};
use crate::figures::Figures;
use crate::view::View;

/// Rows are made as they are written, since a log may hold millions of trials.
pub struct Export<'a> {
    header: Vec<String>,
    rows: Box<dyn ExactSizeIterator<Item = Vec<Field>> + 'a>,
}

impl<'a> Export<'a> {
    /// A row for each of the board's, with all its figures. `board` is the view's.
    pub fn of_rows(view: &'a View<'_>, board: &'a Board) -> Self {
        let (columns, node) = (columns::of_rows(), &board.node);
        let header = names(&columns).chain(["composite_iq"]).collect();
        let rows = view.figures(None).into_iter().map(move |it| {
            let combined = node.combined.contains(&it.row.benchmark);
            let composite = node.composite.iter().find(|row| row.contestant == it.row.contestant);
            let iq = maybe(composite.filter(|_| combined), |row| decimal(&row.iq));
            values(&columns, &it).chain([iq]).collect()
        });
        Self::new(view, board, header, rows)
    }

    /// A row for each run, sample or not, in the log's order.
    pub fn of_runs(view: &'a View<'_>, board: &Board) -> Self {
        let mut runs: Vec<_> = view.rows().flat_map(RowTally::runs).collect();
        runs.sort_by_key(|run| run.place());
        let columns = columns::of_runs();
        let header = names(&columns).collect();
        let rows =
            runs.into_iter().map(move |run| values(&columns, &(run, view.tally.ledger)).collect());
        Self::new(view, board, header, rows)
    }

    /// Every row ends with what reproduces it, so that it still says so once it is copied.
    fn new(
        view: &View<'_>,
        board: &Board,
        header: Vec<&str>,
        rows: impl ExactSizeIterator<Item = Vec<Field>> + 'a,
    ) -> Self {
        let policy = columns::of_policy();
        let header = header.into_iter().chain(["board", "log_size", "policy"]).map(String::from);
        let keys = names(&policy).skip(1).map(|key| format!("policy_{key}"));
        let mut origin = vec![text(board.id), integer(board.node.log_size)];
        origin.extend(values(&policy, &board.node.policy));
        origin.extend(view.tally.selection.as_ref().map(text));
        let keys = keys.chain(view.tally.selection.as_ref().map(|_| "selection".to_owned()));
        let rows = rows.map(move |mut row| {
            row.extend_from_slice(&origin);
            row
        });
        Self { header: header.chain(keys).collect(), rows: Box::new(rows) }
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn into_objects(self) -> impl Iterator<Item = BTreeMap<String, Field>> + 'a {
        self.rows.map(move |row| self.header.iter().cloned().zip(row).collect())
    }

    pub fn into_json_lines(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for object in self.into_objects() {
            serde_json::to_writer(&mut bytes, &object).map_err(Error::JsonLines)?;
            bytes.push(b'\n');
        }
        Ok(bytes)
    }

    /// It is safe to open in a spreadsheet.
    pub fn into_csv(self, separator: u8) -> Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(&self.header)?;
        for row in self.rows {
            writer.write_record(row.into_iter().map(Field::into_csv))?;
        }
        writer.into_inner().map_err(|error| Error::Csv(error.into_error().into()))
    }
}

/// As a policy file spells its keys.
pub fn policy_fields(policy: &Policy) -> BTreeMap<&'static str, Field> {
    let columns = columns::of_policy();
    names(&columns).zip(values(&columns, policy)).collect()
}

/// A row has the same fields in JSON as in an export.
impl Serialize for Figures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let columns = columns::of_rows();
        serializer.collect_map(names(&columns).zip(values(&columns, self)))
    }
}

fn names<T>(columns: &[Column<T>]) -> impl Iterator<Item = &'static str> {
    columns.iter().map(|(name, _)| *name)
}

fn values<T>(columns: &[Column<T>], item: &T) -> impl Iterator<Item = Field> {
    columns.iter().map(|(_, get)| get(item))
}
