#![cfg(test)]

mod records;
mod scrub;
mod tables;
mod task;
mod trial;
