//! The archive and the services, as handlers see them.

use std::sync::{Arc, RwLockReadGuard};

use benchproof_archive::Archive;
use benchproof_objects::Id;

use crate::problem::{Reply, blocking};
use crate::services::batches::Batches;
use crate::services::bodies::Bodies;
use crate::services::cells::CellTable;
use crate::services::commit::Committer;
use crate::services::graders::Graders;
use crate::services::intake::Intake;
use crate::services::large_objects::LargeObjects;
use crate::services::limits::Limits;
use crate::services::metrics::Metrics;
use crate::services::objects::PublicObjects;
use crate::services::pages::Pages;
use crate::services::public_copy::PublicCopy;
use crate::services::volunteers::Points;
use crate::state::SharedArchive;

/// What all requests share. Only the archive and the staged uploads outlive the process.
pub(crate) struct Hub {
    pub(crate) archive: Arc<SharedArchive>,
    pub(crate) origin: String,
    pub(crate) instance: Id,
    pub(crate) mirrors: Vec<String>,
    pub(crate) intake: Intake,
    pub(crate) batches: Batches,
    pub(crate) committer: Committer,
    pub(crate) public_objects: PublicObjects,
    pub(crate) large_objects: LargeObjects,
    pub(crate) public_copy: PublicCopy,
    pub(crate) pages: Pages,
    pub(crate) graders: Graders,
    pub(crate) cells: CellTable,
    pub(crate) points: Points,
    pub(crate) limits: Limits,
    pub(crate) bodies: Bodies,
    pub(crate) metrics: Metrics,
}

pub(crate) type Shared = axum::extract::State<Arc<Hub>>;

impl Hub {
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Archive> {
        self.archive.read()
    }

    /// For work that takes a lock or touches the disk.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let hub = Arc::clone(self);
        blocking(move || work(&hub)).await
    }
}
