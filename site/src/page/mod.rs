//! What a page is made of. Pages hold text and never markup, so one template does all escaping.

pub(crate) mod diff;
mod html;
mod table;

use std::fmt::Display;
use std::ops::Range;

use benchproof_objects::Id;
use benchproof_rules::records::Tier;

use self::diff::DiffRun;
pub(crate) use self::html::{Frame, missing};
pub(crate) use self::table::{Cell, Table};
use crate::chart::{Scatter, Trends};
use crate::paths::Place;
use crate::terms::{self, Term};

const DASH: &str = "–";
/// Longer text starts folded.
const FOLD_FROM_BYTES: usize = 1200;

pub(crate) struct Page {
    title: String,
    /// The pages above this one.
    trail: Text,
    blocks: Vec<Block>,
    check: Check,
    /// How many parts it has.
    parts: usize,
    /// Whether it shows the state at the time of writing, which the log alone does not decide.
    pub(crate) is_of_now: bool,
    /// It lacks something that the store may have later.
    pub(crate) is_incomplete: bool,
}

/// How a reader derives what a page shows.
pub(crate) struct Check {
    /// What to run in a verified clone, after `benchproof`.
    pub(crate) commands: Vec<String>,
    /// What they print, such as `board`, with its id.
    pub(crate) prints: Vec<(&'static str, Id)>,
}

pub(crate) enum Block {
    /// With the name by which a link finds it, if any.
    Heading(Text, Option<String>),
    Paragraph(Text),
    /// The first thing to know, with its class.
    Verdict(&'static str, Text),
    Links(Vec<Span>),
    /// Many links, in columns.
    Choices(Vec<Text>),
    /// Likewise, folded under a title.
    Index(&'static str, Vec<Text>),
    Facts(Vec<(String, Text)>),
    Terms(Vec<Term>),
    Passage(Passage),
    Commands(Text),
    Table(Table),
    /// The links to the page's other parts.
    Pager,
    Scatter(Scatter),
    Trends(Trends),
    Pictures(Vec<Picture>),
    Diff(Vec<DiffRun>),
    Steps(Vec<Step>),
    /// The box that finds an entry, with how many digits of an id choose its part of the index.
    LookUp {
        size: u64,
        per_part: usize,
        digits: usize,
    },
}

pub(crate) type Text = Vec<Span>;

#[derive(Clone)]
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

pub(crate) fn link(place: Place, text: impl Display) -> Span {
    link_to(place.path(), text)
}

pub(crate) fn link_to(path: String, text: impl Display) -> Span {
    Span { path: Some(path), ..plain(text) }
}

pub(crate) fn short(id: Id) -> Span {
    styled("code", id.short())
}

pub(crate) fn or_dash(value: Option<impl Display>) -> Span {
    value.map_or_else(|| styled("soft", DASH), plain)
}

pub(crate) fn tier_tag(tier: Tier) -> Span {
    styled(if tier == Tier::Regraded { "tag good" } else { "tag warn" }, tier)
}

pub(crate) fn with_code(class: &'static str, text: &str) -> Text {
    text.split('`')
        .zip([class, "code"].into_iter().cycle())
        .map(|(it, class)| styled(class, it))
        .collect()
}

/// With a space between each two.
pub(crate) fn spaced_out(spans: impl IntoIterator<Item = Span>) -> Text {
    spans.into_iter().flat_map(|span| [plain(" "), span]).skip(1).collect()
}

/// How many parts hold `count` things. Even nothing takes one.
pub(crate) fn parts(count: usize, per_part: usize) -> usize {
    count.div_ceil(per_part).max(1)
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
    /// `prose` for what is neither code nor its output.
    class: &'static str,
}

impl Passage {
    pub(crate) fn new(title: impl Display, text: &str) -> Self {
        Self {
            title: title.to_string(),
            text: text.trim_end().to_owned(),
            folded: false,
            class: "",
        }
    }

    pub(crate) fn folded(self) -> Self {
        Self { folded: !self.text.is_empty(), ..self }
    }

    pub(crate) fn folded_if_long(self) -> Self {
        Self { folded: self.text.len() >= FOLD_FROM_BYTES, ..self }
    }

    pub(crate) fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }
}

pub(crate) struct Picture {
    pub(crate) caption: String,
    /// A path from the site's root, or a `data:` address.
    pub(crate) source: String,
}

pub(crate) struct Step {
    /// Such as `7`, or `2.7` in a subagent.
    pub(crate) number: String,
    /// The tool that it calls, or else who speaks.
    pub(crate) kind: String,
    pub(crate) title: String,
    pub(crate) time: String,
    pub(crate) class: &'static str,
    pub(crate) passages: Vec<Passage>,
}

impl Page {
    pub(crate) fn new(title: impl Display, check: Check) -> Self {
        let (title, trail, blocks) = (title.to_string(), Vec::new(), Vec::new());
        Self { title, trail, blocks, check, parts: 1, is_of_now: false, is_incomplete: false }
    }

    pub(crate) fn under(self, trail: Text) -> Self {
        Self { trail, ..self }
    }

    /// Which of `count` things this part holds. `None` if there is no such part.
    pub(crate) fn part(
        &mut self,
        count: usize,
        per_part: usize,
        part: usize,
    ) -> Option<Range<usize>> {
        self.parts = parts(count, per_part);
        (part < self.parts).then(|| part * per_part..count.min((part + 1) * per_part))
    }

    pub(crate) fn parts(&self) -> usize {
        self.parts
    }

    pub(crate) fn add(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub(crate) fn heading(&mut self, text: impl Display) {
        self.add(Block::Heading(vec![plain(text)], None));
    }

    /// A heading that a link can lead to.
    pub(crate) fn section(&mut self, name: impl Display, text: impl Display) {
        self.add(Block::Heading(vec![plain(text)], Some(name.to_string())));
    }

    /// For our own words, in which backquotes mark code.
    pub(crate) fn say(&mut self, text: impl Display) {
        self.add(Block::Paragraph(with_code("", &text.to_string())));
    }

    pub(crate) fn note(&mut self, text: impl Display) {
        self.add(Block::Paragraph(with_code("soft", &text.to_string())));
    }

    pub(crate) fn note_tier(&mut self, tier: Tier) {
        let meaning = if tier == Tier::Regraded { terms::REGRADED } else { terms::REPORTED };
        self.add(Block::Paragraph(vec![tier_tag(tier), styled("soft", format!(" {meaning}"))]));
    }

    /// Those that are known.
    pub(crate) fn facts(&mut self, facts: impl IntoIterator<Item = (impl Display, Option<Span>)>) {
        let known = facts.into_iter().filter_map(|(name, it)| Some((name.to_string(), vec![it?])));
        self.add(Block::Facts(known.collect()));
    }

    pub(crate) fn table(&mut self, table: Table) {
        self.add(Block::Table(table));
    }

    /// The table, or `otherwise` if it has no rows.
    pub(crate) fn table_or(&mut self, table: Table, otherwise: &str) {
        if table.is_empty() { self.note(otherwise) } else { self.table(table) }
    }
}
