use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{ReportError, Status, TestResult, report_text, trimmed};

const MAX_DEPTH: usize = 256;

type Fault = Box<dyn std::error::Error>;

/// The named test cases of a JUnit report, at any depth. A report that is not well-formed, one
/// cut short for instance, gives none of them. Declared entities are never expanded.
pub fn read_junit(bytes: &[u8]) -> Result<Vec<TestResult>, ReportError> {
    let xml = report_text(bytes)?;
    if let Some((offset, c)) = xml.char_indices().find(|(_, c)| is_forbidden(*c)) {
        return Err(ReportError::Xml { offset: offset as u64, fault: forbidden(c).to_string() });
    }
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut walk = Walk::default();
    match walk.read(&mut reader) {
        Ok(()) => Ok(walk.results),
        Err(fault) => {
            Err(ReportError::Xml { offset: reader.buffer_position(), fault: fault.to_string() })
        }
    }
}

enum Element {
    Case(TestResult),
    /// A case's first `failure` or `error`: its message, then its text.
    Failure(String, String),
    Other,
}

#[derive(Default)]
struct Walk {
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
                Event::GeneralRef(reference) => self.text(&resolve(&reference)?)?,
                Event::Eof if self.has_root && self.open.is_empty() => return Ok(()),
                Event::Eof => return Err("it is empty or cut short".into()),
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Result<(), Fault> {
        if self.open.is_empty() && std::mem::replace(&mut self.has_root, true) {
            return Err("it has a second root element".into());
        }
        if self.open.len() >= MAX_DEPTH {
            return Err(format!("it is nested past the limit of {MAX_DEPTH}").into());
        }
        let [suite, name, message] = attributes(tag, ["classname", "name", "message"])?;
        let element = match (tag.local_name().into_inner(), self.open.last_mut()) {
            ("testcase", _) => {
                let (status, message) = (Status::Passed, String::new());
                Element::Case(TestResult { suite, name, status, message })
            }
            ("failure" | "error", Some(Element::Case(case))) if case.status != Status::Failed => {
                case.status = Status::Failed;
                Element::Failure(message, String::new())
            }
            ("skipped", Some(Element::Case(case))) if case.status == Status::Passed => {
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
            None if !text.trim_ascii().is_empty() => {
                return Err("it has text outside the root element".into());
            }
            _ => {}
        }
        Ok(())
    }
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
