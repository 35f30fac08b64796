//! The shapes of credentials and personal data.
//!
//! One pass finds which rules have a candidate, and only those then search. Each searches by
//! itself, so that none hides a secret from another, and the time stays linear. The patterns hold
//! no counted repeats, which would make the automaton large: each rule checks lengths in code.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

use super::randomness::{is_opaque, is_password, longest_word};
use super::{Finding, Sensitive};

struct Rule {
    kind: Sensitive,
    /// What announces the secret, and is kept.
    head: &'static str,
    /// The secret itself.
    body: &'static str,
    accepts: fn(&[u8]) -> bool,
}

/// Names whose value is a credential, if it looks like one.
macro_rules! secret_name {
    () => {
        r"(?i:api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|token|passw(?:or)?d|authorization)"
    };
}

/// A value that only the name before it marks as a credential.
const NAMED_VALUE: &str = r"[\w.~+/-]+=*";

/// What may stand before a key whose prefix could also end a word, as `sk-` ends `task-`.
const EDGE: &str = r"(?:\b|[_0-9]|\\[nrt]|%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\[[0-9;]*[mK])";
/// A password in a URL may hold any sign. Digits and then a path are a port.
const IN_URL: &str = r#"(?:(?:[^0-9/\s"'<>`\\]|[0-9]+[^0-9/?#\s"'<>`\\])[^\s"'<>`\\]*|[0-9]+)@"#;
/// No terminal breaks its lines sooner.
const NARROWEST_SCREEN: usize = 76;

const RULES: &[Rule] = &[
    Rule {
        kind: Sensitive::Token,
        head: "",
        body: r"(?:sk-(?:ant|proj|svcacct|admin|kimi|or-v1)-|github_pat_|glpat-|xox[abprs]-)[\w-]+",
        accepts: |token| token.len() >= 23,
    },
    Rule {
        kind: Sensitive::Token,
        head: EDGE,
        body: r"(?:sk-|xai-|hf_|npm_|AIza)[\w-]+",
        accepts: |token| token.len() >= 23 && (is_opaque(token) || longest_word(token) >= 20),
    },
    Rule {
        kind: Sensitive::Token,
        head: "",
        body: r"gh[pousr]_[[:alnum:]]+",
        accepts: |token| token.len() >= 24,
    },
    Rule {
        kind: Sensitive::Token,
        head: EDGE,
        body: r"A[KS]IA[0-9A-Z]+\b",
        accepts: |token| token.len() == 20 && !token.ends_with(b"EXAMPLE"),
    },
    Rule {
        kind: Sensitive::Token,
        head: "",
        body: r"eyJ[\w-]+\.[\w-]+\.[\w-]+",
        accepts: |jwt| jwt.split(|byte| *byte == b'.').all(|part| part.len() >= 10),
    },
    // Fernet, which wraps ChatGPT's session data.
    Rule {
        kind: Sensitive::Token,
        head: EDGE,
        body: r"gAAAAAB[\w-]+=*",
        accepts: |token| token.len() >= 46,
    },
    Rule {
        kind: Sensitive::Token,
        head: r#"(?i:bearer|authorization\\*["']?[ \t]*[:=][ \t]*\\*["']?(?:basic|token))[ \t]+"#,
        body: NAMED_VALUE,
        accepts: is_opaque,
    },
    Rule {
        kind: Sensitive::Token,
        head: concat!(secret_name!(), r#"\\*["']?[ \t]*[:=][ \t]*\\*["']?"#),
        body: NAMED_VALUE,
        accepts: is_opaque,
    },
    Rule {
        kind: Sensitive::Token,
        head: concat!(r"--(?:[\w-]*-)?", secret_name!(), r#"[ \t]+\\*["']?"#),
        body: NAMED_VALUE,
        accepts: is_opaque,
    },
    Rule {
        kind: Sensitive::Password,
        head: r#"(?i:passw(?:or)?d\\*["']?[ \t]*[:=]|--password[ \t]|(?:\s-u|--user)[ \t]+["']?[\w.@+-]+:)[ \t]*\\*["']?"#,
        body: r#"[^\s"'`\\]+"#,
        accepts: is_password,
    },
    Rule {
        kind: Sensitive::Password,
        head: r":\\*/\\*/(?:[\w.%+$~!*=-]*|[\w.%+-]+@[\w.-]+\.[a-z]+):",
        body: IN_URL,
        accepts: is_password_in_url,
    },
    Rule {
        kind: Sensitive::PrivateKey,
        head: r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
        body: r"(?:[[:alnum:]+/=\s\\]|\n-\b|\n-[+/])+",
        accepts: |key| key.len() >= 60,
    },
    Rule {
        kind: Sensitive::Image,
        head: r"data:image/[\w.+-]+;base64,",
        body: r"[\w+/=-]+",
        accepts: |_| true,
    },
    // PNG, JPEG, GIF and WebP in bare base64, as Anthropic's API carries them.
    Rule {
        kind: Sensitive::Image,
        head: "",
        body: r"(?:iVBORw0KGgo|/9j/|R0lGOD|UklGR)[[:alnum:]+/=]+",
        accepts: |image| image.len() >= 64,
    },
    Rule {
        kind: Sensitive::HomePath,
        head: r"(?:/home/|/Users/|:\\+Users\\+)",
        body: r"[\w\x80-\xff][\w.\x80-\xff-]*",
        accepts: |_| true,
    },
    // A letter after a backslash is an escape, as in `\n@pytest.mark.skip`, so it starts no name.
    Rule {
        kind: Sensitive::Email,
        head: r"(?:\\[nrt])?",
        body: r"(?:[[:alnum:]][\w.%+-]*)?@[[:alnum:]-]+(?:\.[[:alnum:]-]+)+",
        accepts: is_email,
    },
];

#[expect(clippy::expect_used, reason = "the patterns are constants, which the tests compile")]
pub(super) fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("a valid pattern")
}

impl Rule {
    fn pattern(&self) -> String {
        format!("{}{}", self.head, self.body)
    }
}

#[expect(clippy::expect_used, reason = "the patterns are constants, which the tests compile")]
static ALL_RULES: LazyLock<RegexSet> = LazyLock::new(|| {
    let mut set = RegexSetBuilder::new(RULES.iter().map(Rule::pattern));
    set.unicode(false).build().expect("valid patterns")
});

/// For each rule, the whole of it, and the same with its head as a group. Compiled only if there is a candidate.
static EACH_RULE: [OnceLock<(Regex, Regex)>; RULES.len()] = [const { OnceLock::new() }; _];

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| compile(concat!(secret_name!(), "$")));

/// Whether a JSON member is a credential by its name, as `"api_key": "..."` is.
pub(super) fn is_named_secret(name: &[u8], value: &[u8]) -> bool {
    let in_token = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.~+/-=".contains(byte);
    value.len() >= 16 && SECRET_NAME.is_match(name) && value.iter().all(in_token)
}

pub(super) fn find(text: &[u8], findings: &mut Vec<Finding>) {
    for index in ALL_RULES.matches(text) {
        let rule = &RULES[index];
        let compiled =
            || (compile(&rule.pattern()), compile(&format!("^({}){}", rule.head, rule.body)));
        let (whole, parts) = EACH_RULE[index].get_or_init(compiled);
        let mut from = 0;
        while let Some(candidate) = whole.find_at(text, from) {
            from = candidate.end();
            let start = candidate.start() + head_length(parts, candidate.as_bytes());
            let span = start..candidate.end() - usize::from(rule.body == IN_URL);
            if rule.kind == Sensitive::Token && rule.body != NAMED_VALUE {
                let parts = with_next_lines(text, span.clone());
                let joined: Vec<u8> =
                    parts.iter().flat_map(|it| &text[it.clone()]).copied().collect();
                if parts.len() > 1 && (rule.accepts)(&joined) {
                    from = parts.last().map_or(from, |last| last.end);
                    findings
                        .extend(parts.into_iter().map(|span| Finding { kind: rule.kind, span }));
                    continue;
                }
            }
            let is_call = text.get(span.end) == Some(&b'(') && rule.body == NAMED_VALUE;
            if is_call || !(rule.accepts)(&text[span.clone()]) {
                // In `secret: api_key=...`, what is no secret is the head of one.
                if rule.body == NAMED_VALUE && span.len() < 64 {
                    from = start;
                }
            } else if rule.kind == Sensitive::PrivateKey {
                findings.extend(key_lines(text, span));
            } else {
                findings.push(Finding { kind: rule.kind, span });
            }
        }
    }
}

fn head_length(parts: &Regex, candidate: &[u8]) -> usize {
    parts.captures(candidate).and_then(|parts| parts.get(1)).map_or(0, |head| head.end())
}

/// A key, and the rest of it if it runs to the edge of a terminal and goes on below.
fn with_next_lines(text: &[u8], key: Range<usize>) -> Vec<Range<usize>> {
    let mut parts = vec![key];
    while let Some(end) = parts.last().map(|last| last.end).filter(|_| parts.len() < 8) {
        let line = end.checked_sub(NARROWEST_SCREEN).map(|start| &text[start..end]);
        let gap = [&b"\n"[..], b"\r\n"].into_iter().find(|gap| text[end..].starts_with(gap));
        let Some((gap, _)) = gap.zip(line.filter(|line| !line.contains(&b'\n'))) else { break };
        let rest = &text[end + gap.len()..];
        let is_of_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let word = &rest[..rest.iter().take(4096).take_while(is_of_key).count()];
        let is_mixed =
            word.iter().skip(1).any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        if !is_mixed || !word.iter().any(u8::is_ascii_lowercase) {
            break;
        }
        parts.push(end + gap.len()..end + gap.len() + word.len());
    }
    parts
}

/// Not a variable, a template, a word that stands for a password, or what has been replaced.
fn is_password_in_url(password: &[u8]) -> bool {
    static STAND_IN: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^(?:\$[A-Za-z_]+|[a-z]{1,11}|\*+|%.*s)$|[{\[]"));
    password.len() >= 6 && !STAND_IN.is_match(password)
}

/// Each line of a PEM body apart, so that a patch keeps its lines and their signs.
pub(super) fn key_lines(text: &[u8], span: Range<usize>) -> impl Iterator<Item = Finding> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\\+[nr]|[[:alnum:]/][[:alnum:]+/=]*"));
    LINE.find_iter(&text[span.clone()]).filter(|line| line.len() >= 16).map(move |line| Finding {
        kind: Sensitive::PrivateKey,
        span: span.start + line.start()..span.start + line.end(),
    })
}

/// Not a decorator, `git@host`, `left@right.T`, `icon@2x.png` or `package@1.2.3`.
fn is_email(address: &[u8]) -> bool {
    let top_level = address.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    let is_file = [&b"png"[..], b"jpg", b"svg", b"js", b"json", b"service"].contains(&top_level);
    let is_domain = top_level.len() >= 2 && top_level.iter().all(u8::is_ascii_alphabetic);
    is_domain && !is_file && !address.starts_with(b"@") && !address.starts_with(b"git@")
}
