//! Replays evidence and grades it (internal to benchproof).
