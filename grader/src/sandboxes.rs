use benchproof_sandbox::{Kind, Result, Sandbox};

/// Gives each task its sandbox. `usual` is the kind that suits the task, unless the user has
/// chosen another.
pub trait Sandboxes: Sync {
    fn kind(&self, usual: Kind) -> Kind;

    fn open(&self, usual: Kind) -> Result<&dyn Sandbox>;
}
