//! Reading strace's text into calls.

use std::collections::BTreeMap;

/// One system call, as strace wrote it.
#[derive(Debug)]
pub(super) struct Call<'a> {
    /// Empty where strace left it out.
    pub(super) process: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: Vec<&'a str>,
    /// What follows `=`, if the call returned.
    result: Option<&'a str>,
}

impl Call<'_> {
    pub(super) fn argument(&self, index: usize) -> &str {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    pub(super) fn succeeded(&self) -> bool {
        self.result.is_some_and(|result| result.starts_with(|first: char| first.is_ascii_digit()))
    }

    /// The file that the returned descriptor is open on, with every link resolved.
    pub(super) fn opened_path(&self) -> Option<String> {
        descriptor_path(self.result?)
    }
}

/// Visits every call. One that another process interrupted is visited whole, when it resumes.
pub(super) fn for_each_call(trace: &str, mut visit: impl FnMut(&Call)) {
    let mut visit = |process: &str, text: &str| {
        if let Some(call) = parse(process, text) {
            visit(&call);
        }
    };
    let mut unfinished = BTreeMap::new();
    for line in trace.trim_start_matches('\u{feff}').lines() {
        let (process, text) = split_prefix(line.trim());
        if let Some(start) = text.strip_suffix("<unfinished ...>") {
            if let Some(abandoned) = unfinished.insert(process, start) {
                visit(process, abandoned);
            }
        } else if let Some(resumed) = text.strip_prefix("<... ") {
            let (_, end) = resumed.split_once("resumed>").unwrap_or_default();
            visit(process, &format!("{}{end}", unfinished.remove(process).unwrap_or_default()));
        } else {
            visit(process, text);
        }
    }
    unfinished.into_iter().for_each(|(process, start)| visit(process, start));
}

/// Takes off `123 ` or `[pid 123] `, and a time if there is one.
fn split_prefix(line: &str) -> (&str, &str) {
    let line = line.strip_prefix("[pid").unwrap_or(line).trim_start();
    let text = line.trim_start_matches(|c: char| c.is_ascii_digit() || ":.] ".contains(c));
    let first = line.strip_suffix(text).and_then(|prefix| prefix.split([' ', ']']).next());
    (first.filter(|word| !word.contains([':', '.'])).unwrap_or_default(), text)
}

/// Commas and brackets count only outside strings and descriptors' paths, which the traced
/// program chooses.
fn parse<'a>(process: &'a str, text: &'a str) -> Option<Call<'a>> {
    let (name, list) = text.split_once('(')?;
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    let mut call = Call { process, name, arguments: Vec::new(), result: None };
    let (mut start, mut depth, mut closer) = (0, 0usize, None);
    let (mut bytes, mut previous) = (list.bytes().enumerate(), b' ');
    while let Some((at, byte)) = bytes.next() {
        match (closer, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(end), _) if byte == end => closer = None,
            (Some(_), _) => {}
            (None, b'"') => closer = Some(b'"'),
            (None, b'<') if previous != b'<' && list.as_bytes().get(at + 1) != Some(&b'<') => {
                closer = Some(b'>');
            }
            (None, b',' | b')') if depth == 0 => {
                call.arguments.push(list.get(start..at)?.trim());
                start = at + 1;
                if byte == b')' {
                    call.result = list.get(start..)?.trim().strip_prefix('=').map(str::trim);
                    return Some(call);
                }
            }
            (None, b'(' | b'[' | b'{') => depth += 1,
            (None, b')' | b']' | b'}') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        previous = byte;
    }
    call.arguments.push(list.get(start..)?.trim());
    Some(call)
}

/// The text of `"a string"`.
pub(super) fn string(argument: &str) -> Option<String> {
    Some(unescape(argument.strip_prefix('"')?.rsplit_once('"')?.0))
}

/// The path in `3</a/path>`. strace escapes `<` and `>` within it.
pub(super) fn descriptor_path(descriptor: &str) -> Option<String> {
    let path = descriptor.split_once('<')?.1.split(['<', '>']).next()?;
    let path = unescape(path.strip_suffix(" (deleted)").unwrap_or(path));
    path.starts_with('/').then_some(path)
}

fn unescape(text: &str) -> String {
    let (mut input, mut bytes) = (text.bytes().peekable(), Vec::with_capacity(text.len()));
    while let Some(byte) = input.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let (radix, most) = if input.next_if_eq(&b'x').is_some() { (16, 2) } else { (8, 3) };
        let value_of = |digit: u8| char::from(digit).to_digit(radix);
        let digits = std::iter::from_fn(|| input.next_if(|digit| value_of(*digit).is_some()));
        let code =
            digits.take(most).filter_map(value_of).reduce(|code, digit| code * radix + digit);
        bytes.extend(code.map(|code| code as u8).or_else(|| {
            input.next().map(|letter| match letter {
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'v' => 0x0b,
                b'f' => 0x0c,
                other => other,
            })
        }));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
