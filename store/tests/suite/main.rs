#![allow(clippy::unwrap_used, clippy::panic)]

mod bundle;
mod disk;
mod files;
mod pack;
mod support;
mod trees;
mod upkeep;
