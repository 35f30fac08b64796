#![cfg(test)]

mod admission;
mod appending;
mod bench;
mod boards;
mod claims;
mod costs;
mod points;
mod quarantine;
mod records;
mod reported;
mod standings;
mod tests_scorer;
mod verdicts;
mod withholding;
