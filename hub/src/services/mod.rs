//! The hub's parts. Each keeps its own state, and knows of no route.

pub(crate) mod batches;
pub(crate) mod bodies;
pub(crate) mod cells;
pub(crate) mod commit;
pub(crate) mod eraser;
pub(crate) mod github;
pub(crate) mod graders;
pub(crate) mod gzip;
pub(crate) mod intake;
pub(crate) mod large_objects;
pub(crate) mod last_checkpoint;
pub(crate) mod limits;
pub(crate) mod metrics;
pub(crate) mod objects;
pub(crate) mod pages;
pub(crate) mod policy;
pub(crate) mod probation;
pub(crate) mod public_copy;
pub(crate) mod staging;
pub(crate) mod volunteers;
