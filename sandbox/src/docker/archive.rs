//! Images as the archives of `docker save`.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::thread;

use benchproof_images::{Config, Named, Shelf, ShelfWriter};
use bollard::errors::Error as ApiError;
use bollard::query_parameters::ImportImageOptions;
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use serde::Deserialize;

use super::Engine;
use super::images::missing;
use crate::error::Cause;
use crate::runtime::BlockingReader;
use crate::{Error, Image, Result, Sandbox};

fn export(engine: &Engine, references: &[&str]) -> impl Read {
    BlockingReader::new(&engine.runtime, Box::pin(engine.client.export_images(references)))
}

pub(super) fn save(engine: &Engine, images: &[Image], archive: &mut dyn Write) -> Result<()> {
    let mut references = BTreeSet::new();
    for image in images {
        let id = engine.obtain(image)?.id.unwrap_or_default();
        // Saved by name, an image keeps its tag; but only if the tag still means this image.
        let named = engine.inspect(&image.name)?.and_then(|found| found.id);
        references.insert(if named.as_ref() == Some(&id) { image.name.clone() } else { id });
    }
    let references: Vec<&str> = references.iter().map(String::as_str).collect();
    io::copy(&mut export(engine, &references), archive)
        .map_err(Error::during("save the images"))?;
    Ok(())
}

pub(super) fn shelve(engine: &Engine, image: &Image, writer: &mut ShelfWriter) -> Result<()> {
    if let Some((shelf, config)) = engine.depot.find(image.digest()?)? {
        return Ok(writer.add_image(&shelf, &config)?);
    }
    let id = engine.obtain(image)?.id.unwrap_or_default();
    let (added, wanted) = (writer.add_archive(export(engine, &[&id]))?, image.digest()?);
    let lacking = || missing(&image.name, "the engine exported another image");
    added.iter().any(|it| it.config.digest == wanted).then_some(()).ok_or_else(lacking)
}

/// Gives the engine an image from a shelf, under a name of ours.
pub(super) fn load_shelved(
    engine: &Engine,
    name: String,
    (shelf, config): (Shelf, Config),
) -> Result<()> {
    let (archive, out) = io::pipe().map_err(Error::during("load the image"))?;
    let images = [(shelf, Named { names: vec![name], config })];
    let writing = thread::spawn(move || Shelf::write_archive(&images, out));
    let loaded = load(engine, Box::new(archive));
    match writing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
        // If the engine hung up, its own reason is the one to give.
        Err(benchproof_images::Error::Io { .. }) if loaded.is_err() => loaded.map(drop),
        written => written.map_err(Error::from).and(loaded.map(drop)),
    }
}

pub(super) fn load(engine: &Engine, mut archive: Box<dyn Read + Send>) -> Result<Vec<Image>> {
    let (sender, mut chunks) = tokio::sync::mpsc::channel(4);
    thread::spawn(move || {
        loop {
            let mut chunk = Vec::new();
            let read = match archive.by_ref().take(1 << 20).read_to_end(&mut chunk) {
                Ok(0) => return,
                read => read.map(|_| Bytes::from(chunk)),
            };
            if sender.blocking_send(read).is_err() {
                return;
            }
        }
    });
    let body = bollard::body_try_stream(stream::poll_fn(move |context| chunks.poll_recv(context)));
    let options = ImportImageOptions { quiet: true, ..Default::default() };
    let loading = engine.client.import_image(options, body, None).try_collect::<Vec<_>>();
    let messages = engine.runtime.block_on(loading).map_err(|error| match error {
        ApiError::DockerStreamError { error: message }
        | ApiError::DockerResponseServerError { message, .. }
            if !message.contains("no space left") =>
        {
            Error::BadArchive { message }
        }
        error => Error::during("load the images")(error),
    })?;
    let lines =
        messages.iter().filter_map(|message| message.stream.as_deref()).flat_map(str::lines);
    let names =
        lines.filter_map(|line| Some(line.strip_prefix("Loaded image")?.split_once(": ")?.1));
    names.filter_map(|name| engine.find(name).transpose()).collect()
}

/// Reads through the whole image, as the API tells this digest in no other way.
pub(super) fn config_digest(engine: &Engine, id: &str) -> Result<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listed {
        config: String,
    }

    let read = || -> Result<String, Cause> {
        for entry in tar::Archive::new(export(engine, &[id])).entries()? {
            let entry = entry?;
            if *entry.path_bytes() == *b"manifest.json" {
                let listed: Vec<Listed> = serde_json::from_reader(entry)?;
                let file = listed.first().and_then(|first| first.config.rsplit('/').next());
                return Ok(file.ok_or("it lists no image")?.trim_end_matches(".json").to_owned());
            }
        }
        Err("its archive has no manifest.json".into())
    };
    read().map_err(Error::during(format!("read the configuration of the image {id}")))
}
