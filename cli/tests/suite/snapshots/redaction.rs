//! Replaces what varies in JSON text. It never parses and prints again, since the layout and
//! the spelling of numbers are part of the output.

/// A sentence in one of these is for people, and may be reworded. A single word is a code.
const MESSAGES: &str = "cause changes damaged detail error failures fix hint message outcome \
    reason refusal removed says seen skipped warnings";
/// These are made anew with every log or key.
const FRESH: &str = "checkpoint instance key nonce origin public_key receipt signature token trust";

#[derive(Default)]
pub(super) struct Redactor {
    /// Ids, keys and times come from a fixture, and stay.
    pub(super) is_fixed: bool,
    /// Fields of which only the type is kept.
    pub(super) varying: Vec<&'static str>,
    /// Texts, such as folders and addresses, and what stands for each.
    pub(super) aliases: Vec<(String, String)>,
    /// Numbered as they appear, to show which are equal.
    seen: Vec<(&'static str, String)>,
}

impl Redactor {
    pub(super) fn json(&mut self, mut rest: &str) -> String {
        // For each open object or array, the field that a value there belongs to.
        let (mut redacted, mut fields) = (String::new(), vec![""]);
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest));
            let field = *fields.last().unwrap();
            match token.as_bytes()[0] {
                b'{' | b'[' => fields.push(field),
                b'}' | b']' if fields.len() > 1 => drop(fields.pop()),
                b'"' if rest.starts_with(':') => {
                    *fields.last_mut().unwrap() = token.trim_matches('"');
                }
                b'"' => {
                    redacted += &format!("\"{}\"", self.string(field, &token[1..token.len() - 1]));
                    continue;
                }
                b'0'..=b'9' | b'-' if self.varying.contains(&field) => {
                    redacted += if token.contains(['.', 'e']) { "<float>" } else { "<integer>" };
                    continue;
                }
                _ => {}
            }
            redacted += token;
        }
        redacted
    }

    fn string(&mut self, field: &str, text: &str) -> String {
        let is_among = |fields: &str| fields.split(' ').any(|it| it == field);
        if is_among(MESSAGES) && text.contains(' ') {
            "<message>".to_owned()
        } else if !self.is_fixed && text.parse::<jiff::Timestamp>().is_ok() {
            format!("<time {}>", text.replace(|c: char| c.is_ascii_digit(), "0"))
        } else if self.varying.contains(&field) {
            "<string>".to_owned()
        } else if !self.is_fixed && is_among(FRESH) && !is_id(text) {
            format!("<{field}>")
        } else {
            self.word(text)
        }
    }

    /// A value, or an argument of a command.
    pub(super) fn word(&mut self, text: &str) -> String {
        let aliases = self.aliases.iter();
        let text = aliases.fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
        if self.is_fixed {
            return text;
        }
        if text.starts_with("SHA256:") {
            return self.numbered("fingerprint", &text);
        }
        let part = |part: &str| match part.len() {
            64 if is_id(part) => self.numbered("id", part),
            32 if is_id(part) => self.numbered("half-id", part),
            _ => part.to_owned(),
        };
        text.split('/').map(part).collect::<Vec<_>>().join("/")
    }

    fn numbered(&mut self, kind: &'static str, text: &str) -> String {
        if !self.seen.iter().any(|(_, seen)| seen == text) {
            self.seen.push((kind, text.to_owned()));
        }
        let mut alike = self.seen.iter().filter(|(its_kind, _)| *its_kind == kind);
        format!("<{kind} {}>", alike.position(|(_, seen)| seen == text).unwrap() + 1)
    }
}

fn is_id(text: &str) -> bool {
    matches!(text.len(), 32 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Of the string, the number or else the one character that `text` starts with.
fn token_length(text: &str) -> usize {
    match text.chars().next().unwrap() {
        '"' => {
            let mut at = 1;
            while text.as_bytes()[at] != b'"' {
                at += if text.as_bytes()[at] == b'\\' { 2 } else { 1 };
            }
            at + 1
        }
        '0'..='9' | '-' => text.find(|c| !"0123456789+-.e".contains(c)).unwrap_or(text.len()),
        other => other.len_utf8(),
    }
}
