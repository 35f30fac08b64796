//! An ATIF trajectory, step by step, with commands and code as they were typed.

use benchproof_formats::lenient::parse_json;
use serde_json::Value;

use super::evidence::{MOST_VALUES, values_in};
use crate::page::{Passage, Step};
use crate::words::clipped;

/// The arguments that say most about a call, best first.
const TELLING: [&str; 12] = [
    "command",
    "cmd",
    "keystrokes",
    "file_path",
    "filePath",
    "path",
    "query",
    "pattern",
    "url",
    "description",
    "summary",
    "task",
];
const TITLE_CHARACTERS: usize = 160;
const NAME_CHARACTERS: usize = 60;
/// Text this long gets a block of its own, like text of several lines.
const BLOCK_FROM_BYTES: usize = 100;

struct Reader {
    steps: Vec<Step>,
    /// How many more values may be unpacked from JSON within strings.
    allowance: usize,
}

/// `None` if it is not ATIF. The steps of embedded subagents follow their parent's.
pub(super) fn steps(bytes: &[u8]) -> Option<Vec<Step>> {
    let root = parse_json(bytes).ok()?;
    root["steps"].as_array()?;
    let mut reader = Reader { steps: Vec::new(), allowance: MOST_VALUES };
    reader.add_steps(&root, "");
    Some(reader.steps)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Reader {
    fn add_steps(&mut self, trajectory: &Value, prefix: &str) {
        for (number, step) in (1..).zip(list(&trajectory["steps"])) {
            let step = self.step(format!("{prefix}{number}"), step);
            self.steps.push(step);
        }
        for (number, subagent) in (1..).zip(list(&trajectory["subagent_trajectories"])) {
            self.add_steps(subagent, &format!("{prefix}sub{number}."));
        }
    }

    fn step(&mut self, number: String, step: &Value) -> Step {
        let (reasoning, message) = (text(&step["reasoning_content"]), text(&step["message"]));
        let mut passages = Vec::new();
        for (title, words) in [("Reasoning", &reasoning), ("", &message)] {
            passages.extend(
                (!words.trim().is_empty()).then(|| Passage::new(title, words).class("prose")),
            );
        }
        let (calls, source) = (list(&step["tool_calls"]), text(&step["source"]));
        let mut titles = Vec::new();
        for call in calls {
            let unpacked = self.unpacked(&call["arguments"]);
            let arguments = unpacked.as_ref().unwrap_or(&call["arguments"]);
            titles.push(gist(arguments));
            let name = clipped(&text(&call["function_name"]), NAME_CHARACTERS);
            add_fields(&mut passages, &name, arguments, "call");
        }
        for result in list(&step["observation"]["results"]) {
            // A file of JSON that a tool printed stays as it is, unless its text would be lost in escapes.
            let content = Value::String(text(&result["content"]));
            let is_escaped =
                content.as_str().is_some_and(|it| it.contains("\\n") || it.contains("\"stdout\""));
            let unpacked = is_escaped.then(|| self.unpacked(&content)).flatten();
            add_fields(&mut passages, "Result", unpacked.as_ref().unwrap_or(&content), "");
        }

        titles.retain(|title| !title.is_empty());
        let (kind, class) = match calls {
            [] => (source.clone(), if source == "agent" { "says" } else { "told" }),
            [call] => (text(&call["function_name"]), "calls"),
            [call, more @ ..] => {
                (format!("{:.20} +{}", text(&call["function_name"]), more.len()), "calls")
            }
        };
        let said = if message.trim().is_empty() { &reasoning } else { &message };
        let title = if titles.is_empty() { one_line(said) } else { titles.join(" ; ") };
        let time = text(&step["timestamp"])
            .chars()
            .skip("2026-05-10T".len())
            .take("03:07:43".len())
            .collect();
        Step {
            number,
            kind: clipped(&kind, 30),
            title: clipped(&title, TITLE_CHARACTERS),
            time,
            class,
            passages,
        }
    }

    /// Many agents keep a call's arguments, or its result, as JSON within a string.
    fn unpacked(&mut self, value: &Value) -> Option<Value> {
        let json = value.as_str().filter(|it| it.trim_start().starts_with(['{', '[']))?;
        self.allowance = self.allowance.checked_sub(values_in(json.as_bytes()))?;
        parse_json(json.as_bytes()).ok()
    }
}

/// A message is a string, or a list of parts.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        _ if value["text"].is_string() => text(&value["text"]),
        _ => value.to_string(),
    }
}

fn one_line(text: &str) -> String {
    let words =
        text.split_whitespace().take(TITLE_CHARACTERS).map(|word| clipped(word, TITLE_CHARACTERS));
    words.collect::<Vec<_>>().join(" ")
}

/// A command that is given as a list of words, as it would be typed.
fn command_line(value: &Value) -> Option<String> {
    let words: Vec<&str> = value.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    match words[..] {
        [shell, "-c" | "-lc", script] if shell.ends_with("sh") => Some(script.to_owned()),
        _ => shlex::try_join(words).ok(),
    }
}

fn gist(arguments: &Value) -> String {
    let typed = |value: &Value| command_line(value).or_else(|| Some(value.as_str()?.to_owned()));
    let first = || arguments.as_object()?.values().find_map(typed);
    let telling = TELLING.iter().find_map(|name| typed(&arguments[name]));
    one_line(&telling.or_else(first).or_else(|| typed(arguments)).unwrap_or_default())
}

/// The short fields share a block, a line for each. Commands and longer texts have their own.
fn add_fields(passages: &mut Vec<Passage>, title: &str, value: &Value, class: &'static str) {
    let (mut fields, mut lines, mut blocks) = (Vec::new(), String::new(), Vec::new());
    flatten(value, "", &mut fields);
    for (name, text) in fields.iter().filter(|(_, text)| !text.trim().is_empty()) {
        if name.is_empty() {
            blocks.push(Passage::new(title, text));
        } else if text.contains('\n')
            || text.len() >= BLOCK_FROM_BYTES
            || (class == "call" && is_command(name))
        {
            blocks.push(Passage::new(format!("{title}: {name}"), text));
        } else {
            lines += &format!("{name}: {text}\n");
        }
    }
    let short = (!lines.is_empty() || blocks.is_empty())
        .then(|| Passage::new(title, if lines.is_empty() { "(nothing)" } else { &lines }));
    passages.extend(short.into_iter().chain(blocks).map(|passage| passage.class(class)));
}

fn is_command(name: &str) -> bool {
    TELLING[..3].contains(&name)
}

fn flatten(value: &Value, name: &str, fields: &mut Vec<(String, String)>) {
    let below = |part: &str| match name {
        "" => clipped(part, NAME_CHARACTERS),
        _ => clipped(&format!("{name}.{part:.NAME_CHARACTERS$}"), NAME_CHARACTERS),
    };
    if let Some(line) = is_command(name).then(|| command_line(value)).flatten() {
        return fields.push((name.to_owned(), line));
    }
    match value {
        Value::Object(all) => all.iter().for_each(|(key, it)| flatten(it, &below(key), fields)),
        Value::Array(all) => (1..)
            .zip(all)
            .for_each(|(at, it): (u64, _)| flatten(it, &below(&at.to_string()), fields)),
        other => fields.push((name.to_owned(), text(other))),
    }
}
