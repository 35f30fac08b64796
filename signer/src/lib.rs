//! Keys, attestations and the transparency log (internal to benchproof).
