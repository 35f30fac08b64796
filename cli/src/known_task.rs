//! The log that runs consult about their tasks and prices.

use std::path::Path;

use benchproof_archive::Archive;
use benchproof_archive::mirror::Upstream;
use benchproof_runner::volunteer::Result;
use benchproof_store::Store;

use crate::context::Context;
use crate::failure::with_causes;

/// The log of the user's hub or store, if there is one. Running needs none. `copy` is the cache
/// of a public copy that stands in for the store.
pub(crate) fn archive_if_any(context: &Context, copy: Option<&Path>) -> Result<Option<Archive>> {
    if let Some(session) = context.session()? {
        let warn = |why| context.ui.warn(format_args!("your hub's log is not consulted: {why}"));
        return Ok(session.replica().inspect_err(|error| warn(with_causes(error))).ok());
    }
    match copy.map_or_else(|| context.store_path(), |cache| Ok(cache.to_owned())).map(Store::open) {
        Err(_) | Ok(Err(benchproof_objects::Error::NotAStore { .. })) => Ok(None),
        Ok(store) => {
            let store = store?;
            // A clone or a copy may have left the task's files behind.
            Upstream::fetch_on_demand(&store).map_err(std::io::Error::other)?;
            Ok(Some(Archive::over(store)?))
        }
    }
}
