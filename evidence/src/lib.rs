//! Record types and readers of outside formats (internal to benchproof).
