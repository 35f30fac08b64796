//! Real runs in the built-in sandbox, with scripts for agents.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod builds;
mod checkpoints;
mod collecting;
mod egress;
mod endings;
mod login;
mod running;
mod sealing;
mod support;
mod vault;
