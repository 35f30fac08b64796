#![allow(clippy::panic, clippy::unwrap_used)]

mod bundles;
mod damage;
mod dishonest;
mod documented_api;
mod publishing;
mod records;
mod remembering;
mod strays;
mod unchecked;
mod unseen;
mod with_tools;
mod world;
