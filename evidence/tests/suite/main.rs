#![cfg(test)]

mod scrub;
mod trial;
