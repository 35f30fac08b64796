#![cfg(test)]

mod scrub;
mod tables;
mod task;
mod trial;
