//! The volunteer's side: runs an agent on a task, and signs what came of it. It never runs the
//! tests and never states a reward.
//!
//! [`run`] and [`seal_trial`] give [`Evidence`], and [`Evidence::sign`] makes that a bundle.
//! With a [`RunFolder`], a run also leaves checkpoints, and its work is kept until there is a
//! receipt. [`volunteer`] has the services that are built on these.
//!
//! Internal to benchproof: this API may change in any release.

mod agent;
mod calls;
mod checkpoint;
mod doctor;
mod egress;
mod error;
mod evidence;
mod fitting;
mod json;
mod logs;
mod machine;
mod plan;
mod run;
mod runs;
mod seal;
mod unused_builds;
pub mod volunteer;
mod workers;

pub use agent::{Agent, AgentChoice};
#[doc(hidden)]
pub use calls::read_call;
pub use checkpoint::Checkpoint;
pub use doctor::{Diagnosis, diagnose};
pub use egress::{Access, BaseUrl, EGRESS_FILE, TestsNetwork, Traffic, has_apt_index};
pub use error::{Error, Fault, Result};
pub use evidence::{Destination, Evidence, Sealed};
pub use machine::Machine;
pub use plan::{Plan, Tracing};
pub use run::{Budget, CostLimit, Event, Expected, Job, SharedBudget, run};
pub use runs::{RunFolder, RunState, RunSummary, Runs};
pub use seal::{HarborJob, SealedJob, Stated, seal_patch, seal_trial};
pub use unused_builds::remove_builds;
pub use workers::{Workers, in_parallel};
