//! Libraries and weights files that code names.

use std::sync::LazyLock;

use benchproof_objects::RelativePath;
use benchproof_rules::gate::{Rule, Verdict};
use regex::bytes::Regex;

use super::text::{Comments, without_comments};
use crate::gate::settings::SourceRules;
use crate::gate::signature::pattern;

/// Every language's patterns are tried on every file, as a shell script may hold any of them.
pub(super) fn check(path: &RelativePath, text: &[u8], rules: &SourceRules, verdict: &mut Verdict) {
    let extension = path.file_name().rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let comments = match extension.as_str() {
        "md" => return,
        "js" | "mjs" | "cjs" | "jsx" | "ts" | "tsx" | "html" | "c" | "cpp" | "rs" | "go" => {
            Comments::Slashes
        }
        _ => Comments::Hash,
    };
    let code = without_comments(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text), comments);
    for module in python_imports(&code).into_iter().chain(quoted_imports(&code)) {
        if let Some(library) = rules.forbidden_library(&module) {
            verdict.violate(Rule::ForbiddenImport, format!("{path} imports {library}"));
        }
    }
    let has_fields = comments == Comments::Slashes || extension == "py";
    if let Some(name) = weights_name(&code, has_fields, rules) {
        verdict.violate(Rule::ModelWeights, format!("{path} names the weights file {name}"));
    }
}

/// The modules of `import a, b as c` and `from a import b`, wherever a statement can start.
fn python_imports(code: &[u8]) -> Vec<String> {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?mR:^|[;:"']|\\n)[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([\w,\s]*|(?:[\w., \t]|\\\r?\n)*)"#,
        )
    });
    let mut modules = Vec::new();
    for statement in STATEMENT.captures_iter(code) {
        let part =
            |group| statement.get(group).map(|part| String::from_utf8_lossy(part.as_bytes()));
        let (package, list) = (part(1), part(2).unwrap_or_default().replace(['(', '\\'], " "));
        let names = list.split(',').filter_map(|item| {
            match item.split_whitespace().collect::<Vec<_>>().as_slice() {
                [name] | [name, "as", _] => Some(*name),
                _ => None,
            }
        });
        match package {
            None => modules.extend(names.map(str::to_owned)),
            Some(package) => {
                // Only short names can be listed ones, and a long one must not be copied often.
                let start: String = package.chars().take(100).collect();
                modules.extend(names.map(|name| format!("{start}.{name}")));
                modules.push(start);
            }
        }
    }
    modules
}

/// The modules that Python's `__import__` and `import_module`, and JavaScript, name in quotes.
fn quoted_imports(code: &[u8]) -> impl Iterator<Item = String> {
    static LOAD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\b(?:(?:__import__|import_module|require|import)\s*\(\s*(?:name\s*=\s*)?[rfu]?|(?:from|import)\s*)\\?["'`](?:npm:)?([\w@./-]+)"#,
        )
    });
    let modules = LOAD.captures_iter(code).filter_map(|load| load.get(1));
    modules.map(|module| String::from_utf8_lossy(module.as_bytes()).into_owned())
}

/// Where objects have fields, `point.pt` is a file only at the end of a string.
fn weights_name(code: &[u8], has_fields: bool, rules: &SourceRules) -> Option<String> {
    static DOTTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w/-]*(?:\.[\w/-]+)+"));
    DOTTED.find_iter(code).find_map(|found| {
        let name = String::from_utf8_lossy(found.as_bytes());
        let (_, extension) = name.rsplit_once('.')?;
        let is_file = !has_fields
            || name.contains('/') && extension.len() > 3
            || matches!(code.get(found.end()), Some(b'"' | b'\'' | b'`'));
        (is_file && rules.weights_extensions.contains(extension))
            .then(|| name.rsplit('/').next().unwrap_or_default().chars().take(200).collect())
    })
}
