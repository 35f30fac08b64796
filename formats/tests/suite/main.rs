#![cfg(test)]

mod compose;
mod layers;
mod limits;
mod scrub;
mod tables;
mod task;
mod trial;
