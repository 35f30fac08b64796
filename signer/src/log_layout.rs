//! The files in a log's folder, which is the same in a store and in an auditor's memory.

/// The log's private key. Only its operator has it.
pub const KEY: &str = "key";
pub const VERIFIER_KEY: &str = "vkey";
/// The encoded leaves, one after another. Only those under the checkpoint count.
pub const LEAVES: &str = "leaves";
pub const CHECKPOINT: &str = "checkpoint";
/// A writer holds an exclusive lock on this file.
pub const LOCK: &str = "lock";
