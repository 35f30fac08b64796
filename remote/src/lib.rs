//! Copies over HTTP and S3, and the hub's client (internal to benchproof).
