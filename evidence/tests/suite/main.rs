#![cfg(test)]

mod scrub;
mod task;
mod trial;
