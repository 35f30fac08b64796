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
mod refusals;
mod reported;
mod scorings;
mod standings;
mod tests_scorer;
mod withholding;
