//! The volunteer's side (internal to benchproof).
