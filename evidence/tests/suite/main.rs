#![cfg(test)]

mod limits;
mod records;
mod scrub;
mod tables;
mod task;
mod trial;
