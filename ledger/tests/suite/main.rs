#![cfg(test)]

mod admission;
mod appending;
mod bench;
mod claims;
mod points;
mod standings;
mod tests_scorer;
mod verdicts;
mod withholding;
