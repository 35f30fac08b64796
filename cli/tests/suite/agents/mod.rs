//! The real Codex, Claude Code and OpenCode, against a scripted provider on loopback.

mod eval;
mod model;
mod with_docker;
