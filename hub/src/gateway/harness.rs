//! The agents that dradar can run, and its names for them.

use benchproof_rules::Label;
use benchproof_rules::records::Contestant;

pub(super) struct Harness {
    /// Its name in a benchmark's line-up.
    name: &'static str,
    pub(super) agent: &'static str,
    pub(super) provider: Option<&'static str>,
    /// The prefix of the capability that a client announces if it can run it. With none, its
    /// cells are never suggested.
    ready: Option<&'static str>,
}

const fn harness(
    name: &'static str,
    agent: &'static str,
    provider: Option<&'static str>,
    ready: Option<&'static str>,
) -> Harness {
    Harness { name, agent, provider, ready }
}

const CODEX_DEEPSEEK: &str = "codex-deepseek";
const HARNESSES: [Harness; 7] = [
    harness("codex", "codex", Some("openai"), Some("")),
    harness(CODEX_DEEPSEEK, "codex", Some("deepseek"), None),
    harness("claude-code", "claude-code", None, None),
    harness("dsh-minimal", "dsh-minimal", Some("deepseek"), Some("dsh-minimal-")),
    harness("kimi-code", "kimi-code", Some("kimi-subscription"), Some("kimi-code-")),
    harness("grok-build", "grok-build", Some("xai-subscription"), Some("grok-build-")),
    harness("zcode", "zcode", Some("bigmodel-coding-plan"), Some("zcode-")),
];

/// A contestant as dradar names it.
pub(super) struct Combo<'a> {
    pub(super) harness: &'static Harness,
    pub(super) model: &'a str,
    pub(super) effort: &'a str,
}

impl<'a> Combo<'a> {
    pub(super) fn new(
        agent: &Label,
        model: Option<&'a Label>,
        its_effort: Option<&'a Label>,
    ) -> Option<Self> {
        let harness = HARNESSES.iter().find(|harness| harness.name == &**agent)?;
        Some(Self { harness, model: model?, effort: effort(agent, its_effort?) })
    }

    pub(super) fn of(contestant: &'a Contestant) -> Option<Self> {
        Self::new(&contestant.agent, contestant.model.as_ref(), contestant.effort.as_ref())
    }

    pub(super) fn is_ready(&self, capabilities: &str) -> bool {
        let has = |prefix| capabilities.split(',').any(|it| it.trim().starts_with(prefix));
        self.harness.ready.is_some_and(has)
    }
}

pub(super) fn effort<'a>(agent: &str, effort: &'a str) -> &'a str {
    if (agent, effort) == (CODEX_DEEPSEEK, "none") { "off" } else { effort }
}
