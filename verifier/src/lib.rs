//! The offline audit of a benchproof log.
