//! The log that runs consult about their tasks and prices.

use benchproof_archive::Archive;
use benchproof_archive::mirror::Location;
use benchproof_runner::volunteer::Result;
use benchproof_store::Store;

use crate::context::Context;
use crate::failure::{Failure, with_causes};

/// The log of the user's hub or store, if there is one. Running needs none.
pub(crate) fn archive_if_any(context: &Context) -> Result<Option<Archive>> {
    if let Some(session) = context.session()? {
        let warn = |why| context.ui.warn(format_args!("your hub's log is not consulted: {why}"));
        return Ok(session.replica().inspect_err(|error| warn(with_causes(error))).ok());
    }
    if context.store_path().is_ok_and(|path| Location::of_copy(&path).is_ok_and(|it| it.is_some()))
    {
        let warn =
            |why: &Failure| context.ui.warn(format!("the copy is not consulted: {}", why.message));
        return Ok(context.archive().inspect_err(warn).ok());
    }
    match context.store_path().map(Store::open) {
        Err(_) | Ok(Err(benchproof_objects::Error::NotAStore { .. })) => Ok(None),
        Ok(store) => Ok(Some(Archive::over(store?)?)),
    }
}
