use quick_xml::errors::SyntaxError;
use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{ReportError, Status, TestResult, decoded, repair, trimmed};
use crate::ScorerVersion;

const MAX_DEPTH: usize = 256;

type Fault = Box<dyn std::error::Error>;

/// The named test cases of a JUnit report, at any depth. A report that cannot be read, one cut
/// short for instance, gives none of them. Declared entities are never expanded.
pub fn read_junit(version: ScorerVersion, bytes: &[u8]) -> Result<Vec<TestResult>, ReportError> {
    let (xml, mends) = (decoded(version, bytes)?, version.mends_reports());
    if !mends && let Some((offset, c)) = xml.char_indices().find(|(_, c)| is_forbidden(*c)) {
        return Err(ReportError::Xml { offset: offset as u64, fault: forbidden(c).to_string() });
    }
    let mut reader = Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = mends;
    let mut walk = Walk { version, open: Vec::new(), has_root: false, results: Vec::new() };
    match walk.read(&mut reader) {
        Ok(()) => Ok(walk.results),
        Err(fault) if mends && is_at_an_early_end(&fault) => Err(ReportError::Unfinished),
        Err(fault) => {
            Err(ReportError::Xml { offset: reader.buffer_position(), fault: fault.to_string() })
        }
    }
}

fn is_at_an_early_end(fault: &Fault) -> bool {
    let is_unclosed = |error: &SyntaxError| *error != SyntaxError::InvalidBangMarkup;
    fault.is::<ReportError>()
        || matches!(fault.downcast_ref(), Some(quick_xml::Error::Syntax(it)) if is_unclosed(it))
}

enum Element {
    Case(TestResult),
    /// A case's first `failure` or `error`: its message, then its text.
    Failure(String, String),
    Other,
}

struct Walk {
    version: ScorerVersion,
    open: Vec<Element>,
    has_root: bool,
    results: Vec<TestResult>,
}

impl Walk {
    fn read(&mut self, reader: &mut Reader<&[u8]>) -> Result<(), Fault> {
        loop {
            match reader.read_event()? {
                Event::Start(tag) => self.start(&tag)?,
                Event::End(_) => self.end(),
                Event::Text(text) => self.text(&text.xml10_content())?,
                Event::CData(text) => self.text(&text.xml10_content())?,
                Event::GeneralRef(reference) if self.version.mends_reports() => {
                    self.text(&repair::unescaped(&format!("&{};", &*reference)))?;
                }
                Event::GeneralRef(reference) => self.text(&resolve(&reference)?)?,
                Event::Eof if self.has_root && self.open.is_empty() => return Ok(()),
                Event::Eof => return Err(ReportError::Unfinished.into()),
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Result<(), Fault> {
        let mends = self.version.mends_reports();
        if self.open.is_empty() && std::mem::replace(&mut self.has_root, true) && !mends {
            return Err("it has a second root element".into());
        }
        if self.open.len() >= MAX_DEPTH {
            return Err(format!("it is nested past the limit of {MAX_DEPTH}").into());
        }
        let wanted = ["classname", "name", "message", "status", "result"];
        let [suite, name, message, status, result] =
            if mends { mended_attributes(tag, wanted) } else { attributes(tag, wanted)? };
        let element = match (tag.local_name().into_inner(), self.open.last_mut()) {
            ("testcase", _) => {
                let status = match self.version.reads_case_attributes() {
                    true => stated_status(&status).max(stated_status(&result)),
                    false => Status::Passed,
                };
                Element::Case(TestResult { suite, name, status, message: String::new() })
            }
            ("failure" | "error", Some(Element::Case(case)))
                if case.status != Status::Failed || mends && case.message.is_empty() =>
            {
                case.status = Status::Failed;
                Element::Failure(message, String::new())
            }
            ("skipped", Some(Element::Case(case)))
                if case.status == Status::Passed || mends && case.status == Status::Skipped =>
            {
                (case.status, case.message) = (Status::Skipped, message);
                Element::Other
            }
            _ => Element::Other,
        };
        self.open.push(element);
        Ok(())
    }

    fn end(&mut self) {
        match (self.open.pop(), self.open.last_mut()) {
            (Some(Element::Case(case)), _) if !case.name.is_empty() => self.results.push(case),
            (Some(Element::Failure(message, text)), Some(Element::Case(case))) => {
                case.message = trimmed(&format!("{message}\n{}", trimmed(&text)));
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &str) -> Result<(), Fault> {
        match self.open.last_mut() {
            Some(Element::Failure(_, so_far)) => so_far.push_str(text),
            None if !text.trim_ascii().is_empty() && !self.version.mends_reports() => {
                return Err("it has text outside the root element".into());
            }
            _ => {}
        }
        Ok(())
    }
}

/// What a case's `status` or `result` says, as GoogleTest, CTest and Ginkgo write them.
fn stated_status(word: &str) -> Status {
    match word.to_ascii_lowercase().as_str() {
        "notrun" | "disabled" | "suppressed" | "skipped" | "pending" => Status::Skipped,
        "fail" | "failed" | "failure" | "error" => Status::Failed,
        _ => Status::Passed,
    }
}

/// The first value of each `wanted` attribute. What is no attribute is passed over.
fn mended_attributes<const N: usize>(tag: &BytesStart<'_>, wanted: [&str; N]) -> [String; N] {
    wanted.map(|key| {
        let mut all = tag.attributes();
        let found = all.with_checks(false).flatten().find(|it| it.key.into_inner() == key);
        let spaced = found.map(|it| it.value.replace("\r\n", " ").replace(['\t', '\n', '\r'], " "));
        trimmed(&repair::unescaped(&spaced.unwrap_or_default()))
    })
}

/// The values of the `wanted` attributes. All the others are checked too.
fn attributes<const N: usize>(
    tag: &BytesStart<'_>,
    wanted: [&str; N],
) -> Result<[String; N], Fault> {
    let mut values = wanted.map(|_| String::new());
    for attribute in tag.attributes() {
        let attribute = attribute?;
        if attribute.value.contains('<') {
            return Err("an attribute holds a bare `<`".into());
        }
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        if let Some(c) = value.chars().find(|c| is_forbidden(*c)) {
            return Err(forbidden(c));
        }
        let mut slots = wanted.iter().zip(&mut values);
        if let Some((_, slot)) = slots.find(|(key, _)| **key == attribute.key.into_inner()) {
            *slot = trimmed(&value);
        }
    }
    Ok(values)
}

fn resolve(reference: &BytesRef<'_>) -> Result<String, Fault> {
    match (reference.resolve_char_ref()?, resolve_predefined_entity(reference)) {
        (Some(c), _) if is_forbidden(c) => Err(forbidden(c)),
        (Some(c), _) => Ok(c.into()),
        (None, Some(text)) => Ok(text.to_owned()),
        (None, None) => Err(format!("the entity {:?} is not predefined", &**reference).into()),
    }
}

fn is_forbidden(c: char) -> bool {
    matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}')
}

fn forbidden(c: char) -> Fault {
    format!("XML forbids the character {c:?}").into()
}
