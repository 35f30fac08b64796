//! What a reviewer works with: the queue, one run's evidence, one volunteer's runs, and decisions.

mod deciding;
mod examining;
mod queue;
mod volunteers;

pub use deciding::{Decided, decide};
pub use examining::{Examination, examine};
pub use queue::{ListedRun, queue};
pub use volunteers::{Volunteer, on_probation};
