//! The images that a log's tasks pin: storing, sharing and saving them.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use benchproof_archive::{Archive, ArchiveError};
use benchproof_images::Digest;
use benchproof_objects::Source;
use benchproof_rules::Label;
use benchproof_rules::records::Replay;
use benchproof_sandbox::{Image, Sandbox, Stack};
use benchproof_store::durable;

type Result<T> = std::result::Result<T, ImagesError>;

const PLACES_SHOWN: usize = 20;
const REST: Duration = Duration::from_secs(60 * 60);

#[derive(Debug, thiserror::Error)]
pub enum ImagesError {
    #[error("there is no task {0}")]
    UnknownTask(Label),
    #[error("no such task has an image")]
    NoImages,
    #[error("the image {name} seems to hold credentials, in {places}")]
    Secrets { name: String, places: String },
    #[error("{}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Store(#[from] benchproof_objects::Error),
    #[error(transparent)]
    Sandbox(#[from] benchproof_sandbox::Error),
}

pub struct Pinned {
    pub image: Image,
    /// Hidden tests run in it and no agent does, so it may hold them.
    pub is_hidden: bool,
}

/// Of the named tasks, or of all. Earlier versions count too, as their grades are still in the log.
pub fn images_of(
    archive: &Archive,
    benchmark: Option<&Label>,
    names: &[Label],
) -> Result<Vec<Pinned>> {
    let (ledger, store) = (archive.ledger(), archive.store());
    let is_named = |task: &benchproof_rules::records::Task| {
        benchmark.is_none_or(|it| task.benchmark == *it)
            && (names.is_empty() || names.contains(&task.name))
    };
    let is_known =
        |name: &Label| ledger.task_versions().any(|it| is_named(&it.task) && it.task.name == *name);
    if let Some(name) = names.iter().find(|name| !is_known(name)) {
        return Err(ImagesError::UnknownTask(name.clone()));
    }
    let (mut images, mut hidden) = (Vec::new(), BTreeSet::new());
    for version in ledger.task_versions() {
        let task = &version.task;
        let (Replay::Possible { image: of_tests }, Some(of_agent)) = (&task.replay, task.image)
        else {
            continue;
        };
        let [of_agent, of_tests] =
            [store.node(of_agent)?, store.node(*of_tests)?].map(|it| it.pinned().map(Image::from));
        let config = |image: &Option<Image>| image.as_ref().map(|it| it.config.clone());
        if ledger.is_hidden(version.tests_files) && config(&of_tests) != config(&of_agent) {
            hidden.extend(config(&of_tests));
        }
        let stack = task.services.map(|it| Stack::from_record(it, store)).transpose()?;
        for image in
            [&of_tests, &of_agent].into_iter().flatten().chain(stack.iter().flat_map(Stack::images))
        {
            images.extend((is_named(task) && !images.contains(image)).then(|| image.clone()));
        }
    }
    Ok(images
        .into_iter()
        .map(|image| Pinned { is_hidden: hidden.contains(&image.config), image })
        .collect())
}

/// Writes them as one file that `docker load` reads.
pub fn save_images(sandbox: &dyn Sandbox, images: &[Image], output: &Path) -> Result<()> {
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let staged = durable::stage(folder)?;
    let mut writer = BufWriter::new(staged.as_file());
    sandbox.save(images, &mut writer)?;
    writer.flush().map_err(|source| ImagesError::Write { path: output.to_owned(), source })?;
    drop(writer);
    durable::commit(staged, output)?;
    Ok(durable::sync_folder(folder)?)
}

/// Puts an image on the store's private shelf, unless it is stored. Says whether it was new.
pub(crate) fn store_image(
    archive: &Archive,
    sandbox: &dyn Sandbox,
    image: &Image,
) -> benchproof_sandbox::Result<bool> {
    let ([shared, private], digest) = (archive.shelves(), image.digest()?);
    let is_new = shared.config(digest)?.is_none() && private.config(digest)?.is_none();
    is_new.then(|| sandbox.shelve(image, &mut private.writer(false)?)).transpose().map(|_| is_new)
}

/// Where an image that is not shared yet seems to hold credentials.
pub(crate) fn secrets_in(
    archive: &Archive,
    image: &Image,
) -> benchproof_sandbox::Result<Option<String>> {
    let [_, private] = archive.shelves();
    let places =
        private.config(image.digest()?)?.map(|config| private.secrets_in(&config)).transpose()?;
    let places = Vec::from_iter(places.into_iter().flatten());
    let more =
        places.len().checked_sub(PLACES_SHOWN).filter(|it| *it > 0).map(|it| format!("{it} more"));
    let shown = Vec::from_iter(places.into_iter().take(PLACES_SHOWN).chain(more));
    Ok((!shown.is_empty()).then(|| shown.join(", ")))
}

/// Shares all of them, or none if one seems to hold a credential and `with_secrets` is false.
pub fn share_images(
    archive: &Archive,
    sandbox: &dyn Sandbox,
    images: &[Image],
    with_secrets: bool,
) -> Result<()> {
    for image in images {
        store_image(archive, sandbox, image)?;
        if !with_secrets && let Some(places) = secrets_in(archive, image)? {
            return Err(ImagesError::Secrets { name: image.name.clone(), places });
        }
    }
    images.iter().try_for_each(|image| Ok(archive.share_image(image.digest()?)?))
}

/// The private images that no task pins, such as those of an `add` that was cut short. While the
/// shelf is changing there are none, since an image is stored just before its task is logged.
pub fn unpinned_images(archive: &Archive) -> Result<Vec<Digest>> {
    let ([_, private], pinned) = (archive.shelves(), images_of(archive, None, &[])?);
    let mut images = private.images().map_err(ArchiveError::from)?;
    let is_at_rest = private.changed().is_some_and(|it| it.elapsed().is_ok_and(|age| age > REST));
    images.retain(|digest| {
        is_at_rest && pinned.iter().all(|it| it.image.config != digest.to_string())
    });
    Ok(images)
}
