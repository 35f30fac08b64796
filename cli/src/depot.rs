//! What a sandbox needs of this process: where to look for images, and the user's machine.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use benchproof_archive::mirror::{Location, Upstream};
use benchproof_archive::shelves_in;
use benchproof_runner::Machine;
use benchproof_sandbox::{Depot, Meter};

use crate::context::Context;

/// For the whole process, since a sandbox is chosen by flags that have no context.
static CONTEXT: OnceLock<Context> = OnceLock::new();

pub(crate) fn look_from(context: Context) {
    CONTEXT.get_or_init(|| context);
}

pub(crate) fn machine() -> Machine {
    let with_home = CONTEXT.get().and_then(|context| context.machine().ok());
    with_home.unwrap_or_else(|| Machine::of_this_process(""))
}

/// In the user's store, then on their hub, or where that store was cloned from.
pub(crate) fn depot() -> &'static Arc<Depot> {
    static DEPOT: OnceLock<Arc<Depot>> = OnceLock::new();
    DEPOT.get_or_init(|| CONTEXT.get().map(of).unwrap_or_default().into())
}

/// A store or a login that cannot be read has no images. The command says why, if it needs them.
fn of(context: &'static Context) -> Depot {
    let (session, store) = (context.session().ok().flatten(), context.local_store().ok());
    let folders =
        [session.as_ref().map(|it| it.replica_folder()), store.as_ref().map(|it| it.root())];
    let shelves = folders.into_iter().flatten().flat_map(shelves_in).collect();
    let meter = || Box::new(context.ui.transfer("Fetching an image")) as Meter;
    let depot = Depot::new(context.home().ok().map(|home| home.join("images")), shelves, meter);
    let cloned_from = store.and_then(|it| Upstream::of(&it).ok()?).map(|it| it.location);
    let copy = context.copy().ok().flatten();
    copy.into_iter().for_each(|copy| depot.also_from(Arc::new(copy)));
    for address in cloned_from.into_iter().chain(session.map(|it| it.hub.url().to_owned())) {
        address.parse::<Location>().into_iter().for_each(|copy| depot.also_from(Arc::new(copy)));
    }
    depot
}

/// Removes the unpacked images that are long unused, or all that can be had again. Says what went.
pub(crate) fn reclaim(all: bool) -> benchproof_sandbox::Result<Vec<String>> {
    depot().reclaim(Duration::from_secs(if all { 0 } else { 30 * 24 * 60 * 60 }))
}
