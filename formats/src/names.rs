//! What the names of models and tools say.

use std::sync::LazyLock;

use regex::Regex;

#[expect(clippy::expect_used, reason = "the patterns are constants, which the tests compile")]
fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// Without its provider, its date, `-latest`, or a setting in brackets.
pub fn bare_model(name: &str) -> &str {
    static SUFFIX: LazyLock<Regex> =
        LazyLock::new(|| compile(r"([-@]20[0-9]{2}-?[0-9]{2}-?[0-9]{2}|-latest)?(\[[^\[]*\])?$"));
    let name = name.rsplit('/').next().unwrap_or(name);
    &name[..SUFFIX.find(name).map_or(name.len(), |suffix| suffix.start())]
}

pub fn same_model(a: &str, b: &str) -> bool {
    let letters = |name| {
        let bare = bare_model(name).chars().filter(|it| it.is_alphanumeric());
        bare.flat_map(char::to_lowercase)
    };
    letters(a).eq(letters(b))
}

pub fn same_effort(a: &str, b: &str) -> bool {
    let is_off = |it: &str| matches!(it, "none" | "off" | "disabled");
    a.eq_ignore_ascii_case(b) || is_off(a) && is_off(b)
}

/// The tool itself, and those that its script calls if it is Codex's `exec`.
pub fn tools_called(tool: &str, input: &str) -> Vec<String> {
    static INNER: LazyLock<Regex> =
        LazyLock::new(|| compile(r#"\btools(?:\.|\[["'])([\w.]{1,200})["'\]]*\s*\("#));
    let script = if tool.rsplit('.').next() == Some("exec") { input } else { "" };
    let inner = INNER.captures_iter(script).map(|call| call[1].to_owned());
    [tool.to_owned()].into_iter().chain(inner).collect()
}

/// Whether it searches the web, fetches from it or drives a browser. A bare `search` is of files.
pub fn is_web_tool(name: &str) -> bool {
    static CAPITAL: LazyLock<Regex> = LazyLock::new(|| compile("([a-z0-9])([A-Z])"));
    static WEB: LazyLock<Regex> = LazyLock::new(|| {
        compile(concat!(
            r"(^|_)(web|www|internet|online|urls?|https?|webpage|website|browse|scrape|crawl|curl",
            r"|google|bing|brave|duckduckgo|ddg|tavily|exa|perplexity|serp(api|er)?|searxng|jina",
            r"|firecrawl|playwright|puppeteer|x_search)(_|$)",
            r"|browser|web(search|fetch|run)|searchweb|fetchurl|urlfetch|(^|__)fetch(_(page|html|content))?$",
        ))
    });
    let words = CAPITAL.replace_all(name, "${1}_$2").to_lowercase();
    WEB.is_match(&words.replace(|it: char| !it.is_alphanumeric(), "_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_keeps_its_name_through_prefix_and_date() {
        assert!(same_model("claude-opus-4.6[1m]", "anthropic/claude-opus-4-6-20260101"));
        assert!(same_model("gpt-5.5", "gpt-5.5-2026-04-23"));
        assert!(!same_model("gpt-5", "gpt-5-mini") && !same_model("gpt-5", "gpt-5.5"));
    }

    #[test]
    fn web_tools_are_known_by_any_spelling_and_others_are_not() {
        let web = "web_search WebFetch fetch mcp__fetch__fetch google_search google_web_search \
                   web.run web__run FetchURL SearchWeb browser_navigate $web_search url_context \
                   web_search_call mcp__tavily__search x_search http_request";
        let other = "Bash exec_command tool_search ToolSearch file_search search grep_search \
                     git_fetch webpack example write_stdin view_image apply_patch";
        assert_eq!(web.split(' ').find(|name| !is_web_tool(name)), None);
        assert_eq!(other.split(' ').find(|name| is_web_tool(name)), None);
    }

    #[test]
    fn a_script_for_exec_names_the_tools_that_it_calls() {
        let script = "const r = await tools.web__run({q: 1}); tools['exec_command'] ({})";
        assert_eq!(tools_called("exec", script), ["exec", "web__run", "exec_command"]);
        assert_eq!(tools_called("Write", script), ["Write"]);
    }
}
