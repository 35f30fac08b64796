//! A board as a paper shows it: a short table for each benchmark, in Markdown or LaTeX.

use benchproof_formats::count;
use benchproof_formats::reported::NO_AGENT;
use benchproof_rules::Fraction;

use crate::board::Board;
use crate::figures::Figures;
use crate::number::unit;
use crate::view::View;
use crate::words::{self, Scale};

pub struct Paper<'a> {
    pub(super) sheets: Vec<Sheet<'a>>,
    /// Which board it is, and how to read it, in sentences.
    pub(super) notes: Vec<String>,
}

/// One benchmark. It has a row.
pub(super) struct Sheet<'a> {
    pub(super) title: String,
    pub(super) measure: &'static str,
    pub(super) scale: Scale,
    pub(super) full_marks: f64,
    pub(super) rows: &'a [Figures<'a>],
}

struct Column {
    heading: &'static str,
    is_number: bool,
    cells: Vec<Option<String>>,
}

impl<'a> Paper<'a> {
    /// `figures` and `board` are the view's.
    pub fn new(view: &View<'_>, figures: &'a [Figures<'a>], board: &Board) -> Self {
        let policy = &view.tally.policy;
        let sheet = |rows: &'a [Figures<'a>]| Sheet {
            title: format!(
                "{} ({})",
                rows[0].row.benchmark,
                count(rows[0].benchmark_tasks, "task")
            ),
            measure: words::measure(rows[0].row.measure),
            scale: Scale::new(rows[0].row.measure, policy),
            full_marks: unit(&view.tally, rows[0].row).to_f64(),
            rows,
        };
        let mut notes = vec!["Intervals are 95%, over tasks.".to_owned()];
        let mut note_if = |holds: fn(&Figures<'_>) -> bool, note: &str| {
            notes.extend(figures.iter().any(holds).then(|| note.to_owned()));
        };
        note_if(
            |it| it.ranked.pairs > 0,
            "Rank ranges hold together at 95%, by paired t-tests with Holm's correction.",
        );
        note_if(|it| it.rank.is_none(), "A row with no rank is provisional.");
        note_if(|it| it.ranked.common_tasks < it.ranked.tasks, "Rows cover different tasks.");
        notes.extend(view.tally.selection.as_ref().map(|it| format!("Selection: {it}.")));
        let (size, name, tier) = (board.node.log_size, &policy.name, policy.tier);
        notes.push(format!(
            "From {} at log size {size}, policy {name} ({tier}).",
            view.tally.ledger.origin()
        ));
        notes.push(format!("Board {}.", board.id));
        Self {
            sheets: figures
                .chunk_by(|a, b| a.row.benchmark == b.row.benchmark)
                .map(sheet)
                .collect(),
            notes,
        }
    }

    pub fn markdown(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let mut text = String::new();
        for sheet in &self.sheets {
            let (columns, mut lines) = sheet.table(in_markdown);
            lines.insert(
                1,
                columns.iter().map(|it| if it.is_number { "---:" } else { "---" }.into()).collect(),
            );
            text += &format!(
                "**{}**\n\n{}\n",
                in_markdown(&sheet.title),
                String::from_iter(lines.into_iter().map(line))
            );
        }
        text + &in_markdown(&self.notes.join(" ")) + "\n"
    }

    pub fn latex(&self) -> String {
        let line = |cells: &Vec<String>| format!("    {{}}{} \\\\\n", cells.join(" & "));
        // An id is one word, and longer than a line of two-column text.
        let breakable = |word: &str| match word.as_bytes().chunks(16) {
            parts if word.len() > 40 && word.is_ascii() => {
                Vec::from_iter(parts.map(|it| in_latex(&String::from_utf8_lossy(it))))
                    .join("\\allowbreak{}")
            }
            _ => in_latex(word),
        };
        let notes = self.notes.join(" ");
        let caption = Vec::from_iter(notes.split(' ').map(breakable)).join(" ");
        let mut text = format!(
            "% Needs \\usepackage{{booktabs}}. {}\n",
            self.notes.last().map_or("", |it| it)
        );
        for sheet in &self.sheets {
            let (columns, lines) = sheet.table(in_latex);
            let layout =
                String::from_iter(columns.iter().map(|it| if it.is_number { 'r' } else { 'l' }));
            let (title, head, body) = (
                in_latex(&sheet.title),
                line(&lines[0]),
                String::from_iter(lines[1..].iter().map(line)),
            );
            text += &format!(
                "\\begin{{table}}\n  \\centering\\small\n  \\caption{{{title}. {caption}}}\n  \\begin{{tabular}}{{{layout}}}\n    \
                 \\toprule\n{head}    \\midrule\n{body}    \\bottomrule\n  \\end{{tabular}}\n\\end{{table}}\n"
            );
        }
        text
    }
}

impl Sheet<'_> {
    /// The headings, then each row. A column with nothing to say is left out.
    fn table(&self, escaped: fn(&str) -> String) -> (Vec<Column>, Vec<Vec<String>>) {
        let column = |heading, is_number, cell: &dyn Fn(&Figures<'_>) -> Option<String>| Column {
            heading,
            is_number,
            cells: self.rows.iter().map(cell).collect(),
        };
        let (scale, usd) = (self.scale, |usd: &Fraction| usd.rounded(3));
        let mut columns = vec![
            column("Rank", true, &|it| Some(it.rank?.to_string())),
            column("Range", true, &|it| {
                it.rank_range.filter(|_| it.ranked.pairs > 0).map(words::rank_range)
            }),
            column("Agent", false, &|it| {
                Some(it.row.contestant.agent.to_string()).filter(|it| it != NO_AGENT)
            }),
            column("Model", false, &|it| it.row.contestant.model.as_ref().map(ToString::to_string)),
            column("Effort", false, &|it| {
                it.row.contestant.effort.as_ref().map(ToString::to_string)
            }),
            column(self.measure, true, &|it| it.score.as_ref().map(|score| scale.exact(score))),
            column("95% interval", true, &|it| {
                it.interval.map(|it| format!("{}–{}", scale.float(it.low), scale.float(it.high)))
            }),
            column("Samples", true, &|it| Some(it.row.samples.to_string())),
            column("USD", true, &|it| it.spending.usd.as_ref().map(usd)),
            column("USD as stated", true, &|it| it.spending.stated_usd.as_ref().map(usd)),
        ];
        columns.retain(|column| column.cells.iter().any(Option::is_some));
        let row = |at: usize| {
            columns.iter().map(|it| escaped(it.cells[at].as_deref().unwrap_or("–"))).collect()
        };
        let headings = columns.iter().map(|it| escaped(it.heading)).collect();
        let lines = [headings].into_iter().chain((0..self.rows.len()).map(row)).collect();
        (columns, lines)
    }
}

fn in_markdown(text: &str) -> String {
    let escaped =
        |c: char| if r"\`*_[]<>|&~$!#@".contains(c) { format!("\\{c}") } else { c.to_string() };
    text.chars().map(escaped).collect::<String>().replace("://", r"\://").replace("www.", r"www\.")
}

fn in_latex(text: &str) -> String {
    let escaped = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => r"\textbackslash{}".into(),
        '^' => r"\textasciicircum{}".into(),
        '~' => r"\textasciitilde{}".into(),
        '<' => r"\textless{}".into(),
        '>' => r"\textgreater{}".into(),
        '|' => r"\textbar{}".into(),
        '–' => "--".into(),
        _ => c.to_string(),
    };
    text.replace("--", "-\0-").chars().map(escaped).collect::<String>().replace('\0', "{}")
}
