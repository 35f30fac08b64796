//! The hub's own API: each handler reads a request, calls a service and answers.
//!
//! The names of these modules and of their handlers are tags and ids in `/openapi.json`.

pub(crate) mod batches;
pub(crate) mod caching;
pub(crate) mod cells;
pub(crate) mod compression;
pub(crate) mod graders;
pub(crate) mod guard;
pub(crate) mod images;
pub(crate) mod metrics;
pub(crate) mod objects;
pub(crate) mod pages;
pub(crate) mod public_copy;
pub(crate) mod push;
pub(crate) mod status;
pub(crate) mod volunteers;
