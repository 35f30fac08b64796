mod tests_scorer;
