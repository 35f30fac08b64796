#![cfg(test)]

mod admission;
mod appending;
mod bench;
mod standings;
mod tests_scorer;
mod verdicts;
mod withholding;
