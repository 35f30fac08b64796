use benchproof_archive::Archive;
use benchproof_rules::Label;
use benchproof_sandbox::{Kind, Sandbox};

use super::error::Result;
use super::notice::Notice;
use crate::{Event, Machine};

/// What running agents needs from the program that asks for it.
pub trait Host: Sync {
    fn machine(&self) -> &Machine;

    /// The sandbox that the user chose, or else `usual`.
    fn sandbox(&self, usual: Kind) -> benchproof_sandbox::Result<&dyn Sandbox>;

    /// The log to consult about tasks and prices. Running needs none.
    fn archive(&self) -> Result<Option<Archive>>;

    fn notify(&self, notice: Notice<'_>);

    /// Called as a run begins. What it returns hears that run's events, and is dropped at its end.
    fn watch(&self, task: &Label) -> Box<dyn Fn(Event) + Sync + '_>;
}
