#![allow(clippy::unwrap_used, clippy::panic)]

mod beside_writers;
mod bundle;
mod disk;
mod files;
mod pack;
mod support;
mod trees;
mod upkeep;
