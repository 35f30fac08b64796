//! The shapes of credentials and personal data.
//!
//! One pass finds which rules have a candidate, and only those then search. Each searches by
//! itself, so that none hides a secret from another, and the time stays linear. The patterns hold
//! no counted repeats, which would make the automaton large: each rule checks lengths in code.

use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};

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

const RULES: &[Rule] = &[
    Rule {
        kind: Sensitive::Token,
        head: "",
        body: r"(?:sk-(?:ant|proj|svcacct|admin|kimi|or-v1)-|github_pat_|glpat-|xox[abprs]-)[\w-]+",
        accepts: |token| token.len() >= 23,
    },
    Rule {
        kind: Sensitive::Token,
        head: r"(?:\b|\\[nrt])",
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
        head: r"\b",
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
        head: r"\b",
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
        kind: Sensitive::Password,
        head: r"://[\w.%-]*:",
        body: r"[\w.%~!*+=-]+@",
        accepts: |password| password.len() >= 8 && !password.iter().all(u8::is_ascii_lowercase),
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
fn compile(pattern: &str) -> Regex {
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

/// For each rule, the whole of it and its head alone. Compiled only if there is a candidate.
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
        let compiled = || (compile(&rule.pattern()), compile(&format!("^{}", rule.head)));
        let (whole, head) = EACH_RULE[index].get_or_init(compiled);
        let mut from = 0;
        while let Some(candidate) = whole.find_at(text, from) {
            from = candidate.end();
            let start =
                candidate.start() + head.find(candidate.as_bytes()).map_or(0, |it| it.end());
            let span = start..candidate.end() - usize::from(rule.kind == Sensitive::Password);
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

/// Each line of a PEM body apart, so that a patch keeps its lines and their signs.
fn key_lines(text: &[u8], span: std::ops::Range<usize>) -> impl Iterator<Item = Finding> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"\\+[nr]|[[:alnum:]/][[:alnum:]+/=]*"));
    LINE.find_iter(&text[span.clone()]).filter(|line| line.len() >= 16).map(move |line| Finding {
        kind: Sensitive::PrivateKey,
        span: span.start + line.start()..span.start + line.end(),
    })
}

/// Random text changes between digits, capitals and small letters far more often than names do.
fn is_opaque(value: &[u8]) -> bool {
    let pairs = || value.windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let changes = |class: fn(&u8) -> bool| pairs().filter(|p| class(&p[0]) != class(&p[1])).count();
    let has_number = value.windows(4).any(|run| run.iter().all(u8::is_ascii_digit));
    value.len() >= 16
        && value.iter().any(u8::is_ascii_digit)
        && (changes(u8::is_ascii_digit) >= 4
            || changes(u8::is_ascii_lowercase) * 2 >= value.len()
            || has_number && longest_word(value) >= 16)
}

fn longest_word(value: &[u8]) -> usize {
    value.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0)
}

/// Not a decorator, `git@host`, `left@right.T`, `icon@2x.png` or `package@1.2.3`.
fn is_email(address: &[u8]) -> bool {
    let top_level = address.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    let is_file = [&b"png"[..], b"jpg", b"svg", b"js", b"json", b"service"].contains(&top_level);
    let is_domain = top_level.len() >= 2 && top_level.iter().all(u8::is_ascii_alphabetic);
    is_domain && !is_file && !address.starts_with(b"@") && !address.starts_with(b"git@")
}
