//! The rules of admission and scoring (internal to benchproof).

pub mod scorers;
