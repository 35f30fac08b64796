#![cfg(test)]

mod tests_scorer;
mod verdicts;
