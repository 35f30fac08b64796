//! Building an image from a Dockerfile.

use std::io::{Seek, Write};
use std::process::Command;

use benchproof_formats::task::{Build, needs_buildkit};
use benchproof_objects::Files;
use bollard::errors::Error as ApiError;
use bollard::query_parameters::BuildImageOptions;
use futures_util::TryStreamExt;

use super::Engine;
use super::images::missing;
use crate::capture::Capture;
use crate::image::check_name;
use crate::{Error, Image, Result};

const LOG_BYTES: usize = 4096;

fn failed(log: String) -> Error {
    Error::Setup { script: "the Dockerfile", log }
}

impl Engine {
    pub(super) fn build_image(&self, name: &str, context: &Files, how: &Build) -> Result<Image> {
        check_name(name)?;
        let file = how.dockerfile.as_deref().unwrap_or("Dockerfile");
        let tar = context.to_tar().map_err(Error::during(format!("build the image {name}")))?;
        match context.file(file).and_then(|text| needs_buildkit(text)) {
            Some(feature) => self.with_buildkit(name, &tar, file, how, feature)?,
            None => self.with_the_api(name, tar, file, how)?,
        }
        let found = self.inspect(name)?.ok_or_else(|| missing(name, "the build left no image"))?;
        // An engine may make up a registry digest for an image that no registry holds.
        Ok(Image { registry_digest: None, ..self.describe(name, found)? })
    }

    fn with_the_api(&self, name: &str, tar: Vec<u8>, file: &str, how: &Build) -> Result<()> {
        let options = BuildImageOptions {
            t: Some(name.to_owned()),
            dockerfile: file.to_owned(),
            buildargs: Some(how.args.clone().into_iter().collect()),
            target: how.target.clone().unwrap_or_default(),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        let mut log = Capture::new(LOG_BYTES);
        let steps = self.client.build_image(options, None, Some(bollard::body_full(tar.into())));
        let built = self.runtime.block_on(steps.try_for_each(|step| {
            log.push(step.stream.unwrap_or_default().as_bytes());
            async { Ok(()) }
        }));
        built.map_err(|error| match error {
            ApiError::DockerStreamError { error: message }
            | ApiError::DockerResponseServerError { status_code: 400, message } => {
                failed(format!("{message}\n{}", log.text()))
            }
            error => Error::during(format!("build the image {name}"))(error),
        })
    }

    /// BuildKit talks back to its client, so Docker's own command does this.
    fn with_buildkit(
        &self,
        name: &str,
        tar: &[u8],
        file: &str,
        how: &Build,
        feature: &str,
    ) -> Result<()> {
        let explained = |log: String| {
            failed(format!(
                "it has {feature}, so it takes BuildKit, of Docker 23 or later with buildx. Or build \
                 the image yourself, and name it as `docker_image`\n{log}"
            ))
        };
        let mut docker = Command::new("docker");
        docker.env("DOCKER_BUILDKIT", "1").args(["build", "--progress=plain", "--tag", name]);
        docker
            .args([format!("--file={file}")])
            .args(how.target.iter().map(|it| format!("--target={it}")));
        docker.args(how.args.iter().map(|(name, value)| format!("--build-arg={name}={value}")));
        let built = tempfile::tempfile().and_then(|mut context| {
            context.write_all(tar).and_then(|()| context.rewind())?;
            docker.arg("-").stdin(context).output()
        });
        let built = built.map_err(|error| explained(format!("`docker` cannot be run: {error}")))?;
        let mut log = Capture::new(LOG_BYTES);
        log.push(&built.stderr);
        if built.status.success() { Ok(()) } else { Err(explained(log.text())) }
    }
}
