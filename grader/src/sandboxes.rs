use benchproof_runner::Machine;
use benchproof_sandbox::{Kind, Result, Sandbox};

/// Gives each task its sandbox. `usual` is the kind that suits the task, unless the user has
/// chosen another.
pub trait Sandboxes: Sync {
    fn open(&self, usual: Kind) -> Result<&dyn Sandbox>;

    /// Its proxies carry what the tests and the reference solution fetch, and its login names the
    /// hub that the tests must not reach.
    fn machine(&self) -> Machine {
        Machine::of_this_process("")
    }
}
