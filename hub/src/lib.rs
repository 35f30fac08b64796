//! The HTTP server (internal to benchproof).
