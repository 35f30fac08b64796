//! What a page is made of. Pages hold text and never markup, so one template does all escaping.

use std::fmt::Display;

use askama::Template;
use benchproof_objects::Id;
use benchproof_rules::Ledger;

use crate::chart::Chart;
use crate::diff::DiffRun;

pub(crate) const BOARD: &str = "index.html";
pub(crate) const CELLS: &str = "cells.html";
pub(crate) const VOLUNTEERS: &str = "volunteers.html";
pub(crate) const LOG: &str = "log.html";
const MENU: [(&str, &str); 4] =
    [(BOARD, "Leaderboard"), (CELLS, "Cells"), (VOLUNTEERS, "Volunteers"), (LOG, "Log")];
const DASH: &str = "–";
/// Longer text starts folded.
const FOLD_FROM_BYTES: usize = 1200;

pub(crate) struct Page {
    title: String,
    /// The menu's page that this one belongs under.
    section: &'static str,
    blocks: Vec<Block>,
    /// What to run in a verified clone, after `benchproof`.
    check: String,
}

pub(crate) enum Block {
    Heading(Text),
    Paragraph(Text),
    Facts(Vec<(&'static str, Text)>),
    Passage(Passage),
    Table(Table),
    Charts(Vec<Chart>),
    Diff(Vec<DiffRun>),
    Step(Step),
}

pub(crate) type Text = Vec<Span>;

pub(crate) struct Span {
    text: String,
    /// From the site's root, and made only of our own names and of ids.
    path: Option<String>,
    class: &'static str,
}

pub(crate) fn plain(text: impl Display) -> Span {
    styled("", text)
}

pub(crate) fn styled(class: &'static str, text: impl Display) -> Span {
    Span { text: text.to_string(), path: None, class }
}

pub(crate) fn link(path: impl Into<String>, text: impl Display) -> Span {
    Span { path: Some(path.into()), ..plain(text) }
}

pub(crate) fn short(id: Id) -> Span {
    styled("code", id.short())
}

pub(crate) fn or_dash(value: Option<impl Display>) -> Span {
    value.map_or_else(|| styled("soft", DASH), plain)
}

impl Span {
    pub(crate) fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }
}

/// Text as it stands, such as a log or a message.
pub(crate) struct Passage {
    title: String,
    text: String,
    folded: bool,
}

impl Passage {
    pub(crate) fn new(title: impl Display, text: &str) -> Self {
        let folded = text.len() >= FOLD_FROM_BYTES;
        let mut title = title.to_string();
        if folded && title.is_empty() {
            title = format!("{:.100}…", text.trim_start().lines().next().unwrap_or_default());
        }
        Self { title, text: text.trim_end().to_owned(), folded }
    }

    pub(crate) fn folded(self) -> Self {
        Self { folded: true, ..self }
    }
}

pub(crate) struct Step {
    pub(crate) title: String,
    pub(crate) by_agent: bool,
    pub(crate) passages: Vec<Passage>,
}

pub(crate) struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
    sortable: bool,
}

struct Column {
    title: String,
    class: &'static str,
}

pub(crate) enum Cell {
    Text(Text),
    Bar(Bar),
    Command { summary: Span, command: String },
}

/// A value within its interval, each as a percentage of the bar's width.
pub(crate) struct Bar {
    low: String,
    value: String,
    high: String,
}

impl Cell {
    /// Each from 0 to 1.
    pub(crate) fn bar(low: f64, value: f64, high: f64) -> Self {
        let [low, value, high] =
            [low, value, high].map(|share| format!("{:.1}%", 3.0 + share * 94.0));
        Self::Bar(Bar { low, value, high })
    }
}

impl From<Span> for Cell {
    fn from(span: Span) -> Self {
        Self::Text(vec![span])
    }
}

impl Table {
    /// A title may start with `~`, to be left out on a phone, and then with `>`, for numbers.
    pub(crate) fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| {
            let class = match title.as_bytes() {
                [b'~', b'>', ..] => "wide number",
                [b'~', ..] => "wide",
                [b'>', ..] => "number",
                _ => "",
            };
            Column { title: title.trim_start_matches(['~', '>']).to_owned(), class }
        };
        Self { columns: titles.iter().map(column).collect(), rows: Vec::new(), sortable: true }
    }

    pub(crate) fn add_column(&mut self, title: String, class: &'static str) {
        self.columns.push(Column { title, class });
    }

    /// Leaves out each column that has only dashes.
    pub(crate) fn without_unknown_columns(mut self) -> Self {
        let is_dash =
            |cell: &Cell| matches!(cell, Cell::Text(text) if text.iter().all(|it| it.text == DASH));
        for at in (1..self.columns.len()).rev() {
            if self.rows.iter().all(|row| is_dash(&row[at])) {
                self.columns.remove(at);
                self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
            }
        }
        self
    }

    /// For rows whose order is their meaning.
    pub(crate) fn unsortable(self) -> Self {
        Self { sortable: false, ..self }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl Page {
    pub(crate) fn new(section: &'static str, title: impl Display, check: impl Display) -> Self {
        Self { title: title.to_string(), section, blocks: Vec::new(), check: check.to_string() }
    }

    pub(crate) fn add(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn heading(&mut self, text: impl Display) {
        self.add(Block::Heading(vec![plain(text)]));
    }

    pub(crate) fn note(&mut self, text: impl Display) {
        self.add(Block::Paragraph(vec![styled("soft", text)]));
    }

    /// The table, or `otherwise` if it has no rows.
    pub(crate) fn table_or(&mut self, table: Table, otherwise: &str) {
        if table.is_empty() { self.note(otherwise) } else { self.add(Block::Table(table)) }
    }

    pub(crate) fn render(&self, path: &str, ledger: &Ledger) -> askama::Result<String> {
        let check = format!(
            "benchproof verify COPY --trust KEY --rescore\n\
             benchproof clone COPY clone --trust KEY\nbenchproof --store clone {}",
            self.check
        );
        let root = "../".repeat(path.matches('/').count());
        Html { page: self, root, check, origin: ledger.origin(), size: ledger.size() }.render()
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
    /// Links are relative, so the site works from a folder, or under any path.
    root: String,
    check: String,
    origin: &'a str,
    size: u64,
}
