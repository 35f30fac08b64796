#![cfg(test)]

mod collection;
mod generated;
