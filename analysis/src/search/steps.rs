//! The steps of one ATIF trajectory that match a query.

use benchproof_formats::lenient::parse_json;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::sieve::Sieve;
use crate::error::Result;

/// The bytes shown before a match, and in all.
const LEAD: usize = 60;
const EXCERPT: usize = 200;
const MAX_DEPTH: usize = 16;

pub struct Query {
    pattern: Regex,
    tool: Option<String>,
    sieves: Vec<Sieve>,
}

#[derive(Clone, Serialize)]
pub struct FoundStep {
    /// Its number. That of a subagent's step is like `sub1.3`.
    pub step: String,
    /// `reasoning`, `message`, `call` or `result`.
    pub within: &'static str,
    pub tool: Option<String>,
    pub excerpt: String,
}

/// A step is parsed only if it may match.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    steps: Vec<&'a RawValue>,
    #[serde(borrow)]
    subagent_trajectories: Option<Vec<&'a RawValue>>,
}

impl Query {
    /// With a `tool`, only its calls and their results are searched. Its letter case does not matter.
    pub fn new(
        pattern: &str,
        is_literal: bool,
        ignores_case: bool,
        tool: Option<String>,
    ) -> Result<Self> {
        let pattern = if is_literal { regex::escape(pattern) } else { pattern.to_owned() };
        let pattern = format!("(?m{}){pattern}", if ignores_case { "i" } else { "" });
        let of_tool = tool.iter().map(|tool| Sieve::new(&format!("(?i){}", regex::escape(tool))));
        let sieves = [Sieve::new(&pattern)].into_iter().chain(of_tool).collect();
        Ok(Self { pattern: Regex::new(&pattern)?, tool, sieves })
    }

    fn may_match(&self, json: &[u8]) -> bool {
        self.sieves.iter().all(|sieve| sieve.passes(json))
    }

    /// `None` if it may match, and is not ATIF.
    pub(super) fn steps_in(&self, trajectory: &[u8]) -> Option<Vec<FoundStep>> {
        let mut found = Vec::new();
        if self.may_match(trajectory) {
            let text = String::from_utf8_lossy(trajectory);
            self.add_steps(text.trim_start_matches('\u{feff}'), "", 0, &mut found)?;
        }
        Some(found)
    }

    fn add_steps(
        &self,
        trajectory: &str,
        prefix: &str,
        depth: usize,
        found: &mut Vec<FoundStep>,
    ) -> Option<()> {
        let outline: Outline<'_> =
            serde_json::from_str(trajectory).ok().filter(|_| depth < MAX_DEPTH)?;
        for (number, step) in
            (1..).zip(outline.steps).filter(|(_, it)| self.may_match(it.get().as_bytes()))
        {
            let step = parse_json(step.get().as_bytes()).ok()?;
            found.extend(self.first_in(&step, format!("{prefix}{number}")));
        }
        for (number, subagent) in (1..).zip(outline.subagent_trajectories.unwrap_or_default()) {
            self.add_steps(subagent.get(), &format!("{prefix}sub{number}."), depth + 1, found);
        }
        Some(())
    }

    fn first_in(&self, step: &Value, number: String) -> Option<FoundStep> {
        let calls = items(&step["tool_calls"]);
        let said =
            [("reasoning", None, &step["reasoning_content"]), ("message", None, &step["message"])];
        let called = calls.iter().map(|call| ("call", Some(call), &call["arguments"]));
        let results = items(&step["observation"]["results"]).iter().map(|result| {
            // Some agents give one result for all the calls of a step.
            let id = &result["source_call_id"];
            let mut answered =
                calls.iter().filter(|call| id.is_null() || call["tool_call_id"] == *id);
            ("result", answered.find(|call| self.is_wanted(Some(call))), &result["content"])
        });
        let mut parts =
            said.into_iter().chain(called).chain(results).filter(|it| self.is_wanted(it.1));
        parts.find_map(|(within, call, value)| {
            let is_any_call = within == "call" && self.pattern.is_match("");
            let excerpt = self.excerpt(value, 0).or_else(|| is_any_call.then(String::new))?;
            let tool =
                call.and_then(|call| Some(format!("{:.200}", call["function_name"].as_str()?)));
            Some(FoundStep { step: number.clone(), within, tool, excerpt })
        })
    }

    fn is_wanted(&self, call: Option<&Value>) -> bool {
        let name = call.and_then(|call| call["function_name"].as_str());
        self.tool
            .as_ref()
            .is_none_or(|tool| name.is_some_and(|name| name.eq_ignore_ascii_case(tool)))
    }

    /// Around the first match in any of its texts, on one line.
    fn excerpt(&self, value: &Value, depth: usize) -> Option<String> {
        match value {
            Value::Array(all) => all.iter().find_map(|it| self.excerpt(it, depth)),
            Value::Object(all) => all
                .iter()
                .filter(|(key, _)| *key != "type")
                .find_map(|(_, it)| self.excerpt(it, depth)),
            Value::String(text) => {
                // Many agents keep a call's arguments, or its result, as JSON within a string.
                let may_be_json = depth < 2 && text.starts_with(['{', '[']);
                let inner = may_be_json.then(|| parse_json(text.as_bytes()).ok()).flatten();
                inner.and_then(|inner| self.excerpt(&inner, depth + 1)).or_else(|| {
                    let start = self.pattern.find(text)?.start();
                    let line = text[..start].rfind('\n').map_or(0, |end| end + 1);
                    let shown =
                        &text[text.floor_char_boundary(start.saturating_sub(LEAD).max(line))..];
                    let shown = &shown[..shown.floor_char_boundary(EXCERPT)];
                    Some(
                        shown
                            .lines()
                            .find(|it| !it.trim().is_empty())
                            .unwrap_or_default()
                            .trim()
                            .to_owned(),
                    )
                })
            }
            Value::Null => None,
            scalar => Some(scalar.to_string()).filter(|text| self.pattern.is_match(text)),
        }
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
