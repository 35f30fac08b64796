#![allow(clippy::unwrap_used, clippy::panic)]

mod bundle;
mod canonical;
mod disk;
mod files;
mod pack;
mod support;
mod trees;
mod upkeep;
mod with_tools;
