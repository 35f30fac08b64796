//! The services of a task. Each sidecar is a session of its own, in any sandbox.

mod group;
mod mesh;
mod stack;

pub use group::Group;
pub(crate) use mesh::is_a_peers;
pub use stack::Stack;
