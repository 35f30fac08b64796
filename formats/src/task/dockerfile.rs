//! What a Dockerfile takes to build: nothing, if it only copies files; or perhaps BuildKit.

use std::sync::LazyLock;

use benchproof_objects::{Entry, Files, RelativePath};
use benchproof_rules::records::Placement;
use benchproof_rules::task::from_root;
use regex::Regex;

use crate::text::text_pattern;

/// Each step looks back over the earlier ones. A longer file is left to Docker.
const MAX_WORDS: usize = 2000;

/// Each on one line, with no comments. `None` if it is long, no text, or has its own escape.
pub fn instructions(dockerfile: &[u8]) -> Option<Vec<String>> {
    let text = std::str::from_utf8(dockerfile).ok().filter(|text| !text.contains("escape="))?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    let lines = lines.filter(|line| !line.is_empty() && !line.trim_start().starts_with('#'));
    let joined = lines.collect::<Vec<_>>().join("\n").replace("\\\n", "");
    let is_short = joined.split_whitespace().nth(MAX_WORDS).is_none();
    is_short.then(|| joined.lines().map(String::from).collect())
}

/// The image in `FROM`, and where the files go. `None` if it does anything else, or anything
/// that Docker might read another way: then only a real build is faithful.
pub(super) fn copies_only(tests: &Files) -> Option<(String, Vec<Placement>)> {
    if tests.get(".dockerignore").is_some() {
        return None;
    }
    let (mut image, mut placements) = (None, Vec::new());
    for line in instructions(tests.file("Dockerfile")?)? {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (instruction, arguments) = words.split_first()?;
        let instruction = instruction.to_ascii_uppercase();
        if matches!(instruction.as_str(), "CMD" | "LABEL") {
            continue;
        }
        if !arguments.iter().all(|word| is_plain(word)) {
            return None;
        }
        match (instruction.as_str(), arguments) {
            ("FROM", [name]) if image.is_none() => image = Some((*name).to_owned()),
            ("COPY", [sources @ .., target]) if !sources.is_empty() => {
                for source in sources {
                    placements.push(copy(tests, source, target, &placements)?);
                }
            }
            ("RUN", ["chmod", "+x" | "a+x" | "755" | "0755", paths @ ..]) => {
                for path in paths {
                    make_executable(tests, &from_root(path)?, &mut placements)?;
                }
            }
            _ => return None,
        }
    }
    Some((image?, placements))
}

/// No flag, variable, wildcard, quote or shell operator.
fn is_plain(word: &str) -> bool {
    !word.starts_with('-') && word.chars().all(|c| c.is_alphanumeric() || "/._-+:@".contains(c))
}

fn copy(tests: &Files, source: &str, target: &str, earlier: &[Placement]) -> Option<Placement> {
    let to = from_root(target)?;
    let source = source.trim_end_matches('/');
    if source == "." {
        return Some(Placement { from: None, to, executable: false });
    }
    let from = RelativePath::new(source.trim_start_matches("./")).ok()?;
    let is_folder = |placed: &Placement| {
        below(&placed.to, &to).is_some() || (placed.to == to && !copies_a_file(tests, placed))
    };
    let to = match tests.get(from.as_str())? {
        Entry::File { .. } if target.ends_with('/') || earlier.iter().any(is_folder) => {
            RelativePath::try_from(format!("{to}/{}", from.file_name())).ok()?
        }
        Entry::File { .. } | Entry::Folder => to,
        Entry::Symlink { .. } => return None,
    };
    Some(Placement { from: Some(from), to, executable: false })
}

fn make_executable(
    tests: &Files,
    path: &RelativePath,
    placements: &mut Vec<Placement>,
) -> Option<()> {
    for placed in placements.iter_mut().rev() {
        if placed.to == *path && copies_a_file(tests, placed) {
            placed.executable = true;
            return Some(());
        }
        let Some(rest) = below(path, &placed.to) else { continue };
        let from = placed.from.as_ref().map_or(rest.to_owned(), |from| format!("{from}/{rest}"));
        if tests.file(&from).is_some() {
            let from = Some(from.try_into().ok()?);
            placements.push(Placement { from, to: path.clone(), executable: true });
            return Some(());
        }
    }
    None
}

fn copies_a_file(tests: &Files, placed: &Placement) -> bool {
    placed.from.as_ref().is_some_and(|from| tests.file(from.as_str()).is_some())
}

fn below<'a>(path: &'a RelativePath, folder: &RelativePath) -> Option<&'a str> {
    path.as_str().strip_prefix(folder.as_str())?.strip_prefix('/')
}

/// The first thing in a Dockerfile that only BuildKit builds rightly. The older builder takes a
/// heredoc for nothing, and makes an empty file.
pub fn needs_buildkit(dockerfile: &[u8]) -> Option<&'static str> {
    static FEATURES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        let features = [
            (
                r#"(?im)^\s*(?:ONBUILD\s+)?(?:RUN|COPY|ADD)(?:\s.*?)?[\s\d]<<-?\s*["']?[A-Za-z_]"#,
                "a heredoc",
            ),
            (r"(?im)^\s*RUN\s+--\w", "a flag of RUN"),
            (
                r"(?im)^\s*(?:COPY|ADD)\s+(?:--\S+\s+)*--(?:chmod|link|parents|exclude|checksum|keep)",
                "a flag of COPY or ADD",
            ),
            (r"\$\{?(?:TARGET|BUILD)(?:PLATFORM|ARCH|OS|VARIANT)\b", "the platform's variables"),
        ];
        features.map(|(pattern, name)| (text_pattern(pattern), name))
    });
    let text = String::from_utf8_lossy(dockerfile);
    let lines = text.lines().map(str::trim_end).filter(|it| !it.trim_start().starts_with('#'));
    let joined = Vec::from_iter(lines).join("\n").replace("\\\n", " ");
    FEATURES.iter().find(|(pattern, _)| pattern.is_match(&joined)).map(|(_, name)| *name)
}
