//! Real runs in the built-in sandbox, with scripts for agents.
#![cfg(test)]
#![cfg(target_os = "linux")]

mod builds;
mod checkpoints;
mod egress;
mod login;
mod running;
mod sealing;
mod support;
