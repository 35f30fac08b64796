//! A page as HTML: its menu, its parts, and the foot that says how to check it.

use askama::Template;

use super::{Block, Cell, Check, Page, Span, Text, link, link_to, plain, styled};
use crate::cache::Cache;
use crate::numbers::grouped;
use crate::paths::{Key, Place, root_from};
use crate::words;

const MENU: [(Place, &str); 5] = [
    (Place::Board, "Leaderboard"),
    (Place::Join, "Take part"),
    (Place::Cells(None), "Cells"),
    (Place::Volunteers, "Volunteers"),
    (Place::Log, "Log"),
];
/// How many parts on each side of this one the pager links to.
const NEIGHBOURS: usize = 3;

/// Where a page stands.
pub(crate) struct Frame<'a, 'b> {
    pub(crate) cache: &'b Cache<'a>,
    pub(crate) place: Place,
    pub(crate) part: usize,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Html<'a> {
    page: &'a Page,
    /// Links are relative, so the site works from a folder, or under any path.
    root: String,
    /// Each link, and whether this page belongs under it.
    menu: Vec<(String, &'static str, bool)>,
    pager: Vec<Span>,
    foot: Option<Foot<'a>>,
}

struct Foot<'a> {
    origin: &'a str,
    as_of: String,
    knows_copy: bool,
    commands: Text,
}

impl Page {
    pub(crate) fn render(&self, frame: &Frame<'_, '_>) -> askama::Result<String> {
        let Frame { cache, place, part } = *frame;
        let latest = cache.ledger.entries().last().map_or(0, |entry| entry.time);
        let as_of = format!(
            "As of {}, when the log had {}",
            words::moment(if self.is_of_now { cache.now } else { latest }),
            match cache.ledger.size() {
                1 => "1 entry".to_owned(),
                size => format!("{} entries", grouped(size)),
            }
        );
        let foot = Foot {
            origin: cache.ledger.origin(),
            as_of,
            knows_copy: cache.copy_address().is_some(),
            commands: commands(cache, &self.check),
        };
        let (root, menu) = (root_from(&place.path_of_part(part)), menu(Some(place.section())));
        Html { page: self, root, menu, pager: pager(place, part, self.parts), foot: Some(foot) }
            .render()
    }
}

/// What stands in for a page that does not exist. `root` is the way from there to the site's root.
pub(crate) fn missing(root: String) -> askama::Result<String> {
    let mut page = Page::new("No such page", Check { commands: Vec::new(), prints: Vec::new() });
    page.say(
        "The address may be mistyped, or of another log, or newer than this copy of the site.",
    );
    page.add(Block::Links(vec![
        link(Place::Board, "See the leaderboard"),
        link(Place::Log, "Look an entry up by its position or id"),
    ]));
    Html { page: &page, root, menu: menu(None), pager: Vec::new(), foot: None }.render()
}

fn menu(section: Option<Place>) -> Vec<(String, &'static str, bool)> {
    MENU.iter().map(|(place, name)| (place.path(), *name, Some(*place) == section)).collect()
}

fn pager(place: Place, part: usize, parts: usize) -> Vec<Span> {
    let mut spans = Vec::new();
    for other in (0..parts).filter(|_| parts > 1) {
        let distance = other.abs_diff(part);
        if distance == 0 {
            spans.push(styled("here", other + 1));
        } else if distance <= NEIGHBOURS || other == 0 || other + 1 == parts {
            spans.push(link_to(place.path_of_part(other), other + 1));
        } else if distance == NEIGHBOURS + 1 {
            spans.push(plain("…"));
        }
    }
    spans
}

fn commands(cache: &Cache<'_>, check: &Check) -> Text {
    // `clone` brings a clone of the same copy up to date, and refuses any other folder.
    let (log, address) = (cache.archive.log().verifier_key().to_string(), cache.copy_address());
    let clone = format!("clone-{}", Key::of(&[&log, address.unwrap_or_default()]).short());
    let copy = cache.copy_span();
    let mut text = vec![
        plain("benchproof verify "),
        copy.clone(),
        plain(" --trust trust.txt --rescore\nbenchproof clone "),
        copy,
        plain(format!(" {clone} --trust trust.txt")),
    ];
    text.extend(
        check.commands.iter().map(|it| plain(format!("\nbenchproof --store {clone} {it}"))),
    );
    text
}
