#![cfg(test)]

mod tests_scorer;
