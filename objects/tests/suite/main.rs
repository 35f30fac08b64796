#![cfg(test)]

mod canonical;
mod with_tools;
