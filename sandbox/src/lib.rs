//! Isolated places to run task code (internal to benchproof).
