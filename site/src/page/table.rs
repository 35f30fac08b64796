//! A table, and what the script may do with it.

use std::fmt::Display;

use super::{DASH, Span, Text};

pub(crate) struct Table {
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<Row>,
    /// What its filter and its order are called in the address. Tables of one name share them.
    /// With none, it can be neither filtered nor sorted.
    pub(super) name: Option<String>,
    pub(super) class: &'static str,
}

pub(super) struct Column {
    pub(super) title: Span,
    pub(super) class: &'static str,
    /// Whether rows can be narrowed to one of its values.
    pub(super) is_facet: bool,
}

pub(super) struct Row {
    /// By which a link or a chart finds it.
    pub(super) id: Option<String>,
    pub(super) cells: Vec<Cell>,
}

pub(crate) enum Cell {
    Text(Text),
    /// Its class is the whole cell's.
    Shaded(&'static str, String),
    Bar(Bar),
    Command {
        summary: Span,
        command: String,
    },
}

/// A value within its interval, each as a percentage of the bar's width.
pub(crate) struct Bar {
    pub(super) colour: &'static str,
    pub(super) low: String,
    pub(super) value: String,
    pub(super) high: String,
}

impl Cell {
    /// Each from 0 to 1.
    pub(crate) fn bar(colour: &'static str, [low, value, high]: [f64; 3]) -> Self {
        let [low, value, high] =
            [low, value, high].map(|share| format!("{:.1}%", 3.0 + share * 94.0));
        Self::Bar(Bar { colour, low, value, high })
    }

    pub(super) fn class<'a>(&'a self, column: &'a Column) -> &'a str {
        if let Self::Shaded(class, _) = self { class } else { column.class }
    }
}

impl From<Span> for Cell {
    fn from(span: Span) -> Self {
        Self::Text(vec![span])
    }
}

impl From<Text> for Cell {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl Table {
    /// A title may start with `~`, to be left out on a phone, and then with `>`, for numbers, or
    /// `=`, for text that must not wrap. It may end in `?`, for a column to narrow by.
    pub(crate) fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| {
            let class = match title.as_bytes() {
                [b'~', b'>', ..] => "wide number",
                [b'~', b'=', ..] => "wide tight",
                [b'~', ..] => "wide",
                [b'>', ..] => "number",
                [b'=', ..] => "tight",
                _ => "",
            };
            let text = title.trim_start_matches(['~', '>', '=']).trim_end_matches('?');
            Column { title: super::plain(text), class, is_facet: title.ends_with('?') }
        };
        let columns = titles.iter().map(column).collect();
        Self { columns, rows: Vec::new(), name: None, class: "" }
    }

    /// Lets it be filtered and sorted.
    pub(crate) fn named(self, name: impl Display) -> Self {
        Self { name: Some(name.to_string()), ..self }
    }

    pub(crate) fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    pub(crate) fn add_column(&mut self, title: Span, class: &'static str) {
        self.columns.push(Column { title, class, is_facet: false });
    }

    /// Leaves out each column that has only dashes.
    pub(crate) fn without_unknown_columns(mut self) -> Self {
        let is_dash =
            |cell: &Cell| matches!(cell, Cell::Text(text) if text.iter().all(|it| it.text == DASH));
        for at in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| is_dash(&row.cells[at])) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.cells.remove(at)));
            }
        }
        self
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push(Row { id: None, cells: cells.into_iter().map(Into::into).collect() });
    }

    pub(crate) fn row_called(
        &mut self,
        id: String,
        cells: impl IntoIterator<Item = impl Into<Cell>>,
    ) {
        self.rows.push(Row { id: Some(id), cells: cells.into_iter().map(Into::into).collect() });
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}
