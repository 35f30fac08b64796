//! Adding and naming images, which only the built-in sandbox has no engine to do for it.

use std::io::Read;
use std::path::PathBuf;

use benchproof_images::ShelfWriter;
use benchproof_objects::Id;

use super::{Depot, Name, keep, read_name};
use crate::{Error, Image, Result};

impl Depot {
    pub(crate) fn writer(&self) -> Result<ShelfWriter> {
        Ok(self.own()?.writer(false)?)
    }

    fn name_file(&self, name: &str) -> Result<PathBuf> {
        let whole = name.parse::<oci_client::Reference>().map_or(name.to_owned(), |it| it.whole());
        Ok(self.home()?.join("names").join(Id::of(whole.as_bytes()).to_string()))
    }

    pub(crate) fn named(&self, name: &str) -> Result<Option<Image>> {
        let Some(Name { config, registry_digest }) = self.name_file(name).ok().and_then(read_name)
        else {
            return Ok(None);
        };
        Ok(self.find(config)?.map(|(_, config)| Image::of(name, &config, registry_digest)))
    }

    pub(crate) fn name(&self, image: &Image) -> Result<()> {
        let name = Name { config: image.digest()?, registry_digest: image.registry_digest.clone() };
        let action = format!("name the image {}", image.name);
        let json = serde_json::to_vec(&name).map_err(Error::during(&action))?;
        keep(&self.name_file(&image.name)?, &json).map_err(Error::during(action))
    }

    /// Gives each image once for each of its names. One with none is named by its digest.
    pub(crate) fn load(&self, archive: impl Read) -> Result<Vec<Image>> {
        let loaded = self.writer()?.add_archive(archive).map_err(|error| match error {
            benchproof_images::Error::Invalid { .. } => {
                Error::BadArchive { message: error.to_string() }
            }
            error => error.into(),
        })?;
        let mut images = Vec::new();
        for it in loaded {
            let unnamed = it.names.is_empty().then(|| String::from(it.config.digest));
            images.extend(
                it.names.iter().chain(&unnamed).map(|name| Image::of(name, &it.config, None)),
            );
        }
        images.iter().try_for_each(|image| self.name(image)).map(|()| images)
    }
}
