//! What a volunteer needs in order to run a cell's agent.

/// Those that `go` runs by name. A test holds this to the runner's agent files.
pub const BUILT_IN_AGENTS: [&str; 10] = [
    "claude-code",
    "codex",
    "codex-deepseek",
    "dsh",
    "gemini-cli",
    "grok-build",
    "kimi-code",
    "mini-swe-agent",
    "opencode",
    "zcode",
];
/// They need no file, and no model.
const MODELLESS: [&str; 2] = ["nop", "oracle"];
/// The gateway hands their cells to dradar.
const OF_DRADAR: [&str; 1] = ["dsh-minimal"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Needs {
    Login,
    Nothing,
    Dradar,
    Script,
}

impl Needs {
    pub(super) fn of(agent: &str) -> Self {
        match agent {
            _ if BUILT_IN_AGENTS.contains(&agent) => Self::Login,
            _ if MODELLESS.contains(&agent) => Self::Nothing,
            _ if OF_DRADAR.contains(&agent) => Self::Dradar,
            _ => Self::Script,
        }
    }

    pub(super) fn in_full(self) -> &'static str {
        match self {
            Self::Login => "Your own login or API key for it",
            Self::Nothing => "Nothing more",
            Self::Dradar => "Another client, dradar, since benchproof does not have this agent",
            Self::Script => {
                "A script from the operator, saved as agent.sh, since benchproof does not have this agent"
            }
        }
    }

    /// `None` if the command works as it is.
    pub(super) fn warning(self) -> Option<&'static str> {
        match self {
            Self::Login | Self::Nothing => None,
            Self::Dradar => Some("needs dradar"),
            Self::Script => Some("needs a script"),
        }
    }
}
