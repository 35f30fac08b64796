#![cfg(test)]

mod limits;
mod scrub;
mod tables;
mod task;
mod trial;
