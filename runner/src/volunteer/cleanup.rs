//! Removes what benchproof made on this machine and no longer needs.

use std::time::Duration;

use benchproof_sandbox::Error::{Unavailable, Unsupported};
use benchproof_sandbox::Kind;

use super::error::Result;
use super::notice::{Notice, Notify};
use crate::{Machine, Runs, remove_builds};

const BUILD_LIFE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Removes spent runs, old agent builds (or all that no checkpoint needs), and what dead processes
/// left in `sandboxes`. Names each thing that it removed.
pub fn cleanup(
    machine: &Machine,
    all_builds: bool,
    sandboxes: &[Kind],
    notify: Notify,
) -> Result<Vec<String>> {
    let mut removed = Runs::of(machine).expire(Some(0))?;
    removed.extend(remove_builds(machine, if all_builds { Duration::ZERO } else { BUILD_LIFE })?);
    // The next run of each image lists it again.
    crate::machine::remove(&machine.home.join(crate::machine::IMAGE_NAMES))?;
    for kind in sandboxes {
        match benchproof_sandbox::connect(*kind).and_then(|sandbox| sandbox.cleanup()) {
            // Few machines have every kind, so only one that is named alone must be there.
            Err(Unavailable { .. } | Unsupported { .. }) if sandboxes.len() > 1 => {
                notify(Notice::SandboxSkipped(*kind));
            }
            leftovers => removed.extend(leftovers?),
        }
    }
    Ok(removed)
}
