//! What an image must not hold, as passages of text to look for.

use std::collections::BTreeSet;

use benchproof_formats::task::TaskFolder;
use benchproof_objects::Files;
use benchproof_rules::patch::{self, Role};
use benchproof_rules::task::ANSWER_KEY_FILE;

/// A shorter text may be anywhere by chance.
const LEAST_BYTES: usize = 32;
const LEAST_PROBE_BYTES: usize = 8;
const MOST_PROBE_BYTES: usize = 120;
const PROBES: usize = 3;
/// A hunk is cut into pieces, so that a later version of its file still has most of them.
const PIECE_LINES: usize = 12;
const TEST_WORDS: [&str; 5] = ["test", "spec", "check", "verif", "expect"];

pub(super) struct Secret {
    pub(super) what: &'static str,
    pub(super) passages: Vec<Passage>,
    /// The share of its weight that gives it away. Less than that is only a doubt.
    pub(super) percent_to_refuse: Option<usize>,
}

pub(super) struct Passage {
    text: String,
    /// Another file may quote a piece of a file innocently, so a file counts only whole.
    is_whole_file: bool,
    pub(super) weight: usize,
    /// A few of its lines, by which the files that may hold it are found.
    pub(super) probes: Vec<String>,
}

impl Passage {
    fn new<'a>(text: &str, telling: impl Iterator<Item = &'a str>, weight: usize) -> Option<Self> {
        let mut lines: Vec<&str> = telling.map(str::trim).collect();
        lines.retain(|line| line.len() >= LEAST_PROBE_BYTES && !line.contains(['\0', '\u{fffd}']));
        lines.sort_by_key(|line| std::cmp::Reverse(line.len()));
        let start = |line: &&str| line[..line.floor_char_boundary(MOST_PROBE_BYTES)].to_owned();
        let probes: Vec<String> = lines.iter().take(PROBES).map(start).collect();
        let text = plain(text);
        (text.len() >= LEAST_BYTES && !probes.is_empty() && weight > 0).then_some(Self {
            text,
            is_whole_file: false,
            weight,
            probes,
        })
    }

    fn of_file(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
        Some(Self { is_whole_file: true, ..Self::new(text, text.lines(), 1)? })
    }

    /// `content` is [`plain`].
    pub(super) fn is_in(&self, content: &str) -> bool {
        if self.is_whole_file { content == self.text } else { content.contains(&self.text) }
    }
}

/// With LF after each line, and no blanks at their ends.
pub(super) fn plain(text: &str) -> String {
    text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// `solved` is what the oracle handed in, and `untouched` what an agent that did nothing did.
pub(super) fn of(task: &TaskFolder, solved: &Files, untouched: &Files) -> Vec<Secret> {
    let secret = |what, passages, percent_to_refuse| Secret { what, passages, percent_to_refuse };
    // What the instruction points to is meant to be there.
    let files = |files: &Files, wanted: &dyn Fn(&str) -> bool| -> Vec<Passage> {
        let hidden = files.regular_files().filter(|(path, _)| {
            wanted(&path.file_name().to_lowercase()) && !task.instruction.contains(path.file_name())
        });
        hidden.filter_map(|(_, bytes)| Passage::of_file(bytes)).collect()
    };
    let (solution, tests) = (task.solution_files(), task.tests_files());
    let answer = answer(solved, untouched);
    // An answer that the solution only digs out of the image may be there for the agent to find.
    let is_spelled_out = spells_out(solution, &answer);
    let is_script_or_patch = |name: &str| name == "solve.sh" || is_patch(name);
    let mut secrets = vec![
        secret("the solution", files(solution, &is_script_or_patch), Some(1)),
        secret("the solution's result", answer, is_spelled_out.then_some(80)),
    ];

    let patches = tests.regular_files().filter(|(path, _)| is_patch(path.file_name()));
    let pieces: Vec<Passage> = patches.flat_map(|(_, bytes)| pieces_of(bytes)).collect();
    let code = files(tests, &|name| {
        name != "test.sh" && TEST_WORDS.iter().any(|word| name.contains(word))
    });
    // Tests often bring copies of those that the agent sees, so only all of them prove a leak.
    secrets.push(match (pieces.is_empty(), code.is_empty()) {
        (false, _) => secret("the hidden tests", pieces, Some(80)),
        (true, false) => secret("the hidden tests", code, Some(100)),
        (true, true) => {
            secret("the hidden tests", files(tests, &|name| name == "test.sh"), Some(1))
        }
    });
    secrets.push(secret("the hidden tests", files(tests, &is_patch), Some(100)));
    if !task.is_public_example() {
        let key = files(tests, &|name| name == ANSWER_KEY_FILE);
        secrets.push(secret("the answer key", key, Some(1)));
    }
    secrets
}

fn is_patch(name: &str) -> bool {
    name.ends_with(".patch") || name.ends_with(".diff")
}

/// What the oracle's patches add, and each other file that it made or changed.
fn answer(solved: &Files, untouched: &Files) -> Vec<Passage> {
    let before: BTreeSet<_> = untouched.regular_files().map(|(_, bytes)| bytes).collect();
    let changed = solved.regular_files().filter(|(_, bytes)| !before.contains(bytes));
    let passages = changed.flat_map(|(path, bytes)| match is_patch(path.file_name()) {
        true => pieces_of(bytes),
        false => {
            Vec::from_iter(Passage::of_file(bytes).map(|it| Passage { weight: bytes.len(), ..it }))
        }
    });
    passages.collect()
}

fn spells_out(solution: &Files, answer: &[Passage]) -> bool {
    let texts: Vec<_> = solution.regular_files().map(|it| String::from_utf8_lossy(it.1)).collect();
    let is_spelled = |passage: &&Passage| {
        passage.probes.iter().all(|probe| texts.iter().any(|text| text.contains(probe)))
    };
    let spelled: usize = answer.iter().filter(is_spelled).map(|it| it.weight).sum();
    2 * spelled > answer.iter().map(|it| it.weight).sum()
}

/// Each hunk as it reads once it is applied, weighed by its new lines. A line that is only moved
/// is not new, and the context tells the mended file from others that have the same new lines.
fn pieces_of(patch: &[u8]) -> Vec<Passage> {
    let (mut hunks, mut removed) = (Vec::<Vec<(String, bool)>>::new(), BTreeSet::new());
    for line in patch::lines(patch) {
        let content = String::from_utf8_lossy(line.text.get(1..).unwrap_or_default());
        match (line.role, hunks.last_mut()) {
            (Role::HunkStart, _) => hunks.push(Vec::new()),
            (Role::Removed, _) => drop(removed.insert(content.trim().to_owned())),
            (Role::Added, Some(hunk)) => hunk.push((content.into_owned(), true)),
            (Role::Other, Some(hunk)) if matches!(line.text, [b' ', ..] | b"\n" | b"\r\n") => {
                hunk.push((content.into_owned(), false));
            }
            _ => {}
        }
    }
    let pieces = hunks.iter().flat_map(|hunk| {
        hunk.chunks(hunk.len().div_ceil(hunk.len().div_ceil(PIECE_LINES).max(1)).max(1))
    });
    let passages = pieces.filter_map(|piece| {
        let text: String = piece.iter().flat_map(|(line, _)| [line.trim_end(), "\n"]).collect();
        let added = piece.iter().filter(|(_, is_added)| *is_added).map(|(line, _)| line.trim());
        let new = added.filter(|line| !removed.contains(*line));
        let weight = new.clone().map(str::len).sum();
        let whole = || Passage::new(&text, text.lines(), weight);
        Passage::new(&text, new, weight).or_else(whole)
    });
    passages.collect()
}
