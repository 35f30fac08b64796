#![cfg(test)]

mod records;
mod limits;
mod scrub;
mod tables;
mod task;
mod trial;
