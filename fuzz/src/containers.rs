use std::io::{self, Write};

use benchproof_formats::layer::{Kind, Layer, LayerWriter};
use benchproof_formats::scrub::Scrubber;
use benchproof_formats::task::{ImageOrigin, TaskFolder, instructions, needs_buildkit};
use benchproof_formats::{Bulk, StreamWriter};
use benchproof_images::{Config, Digest, Member, Recipe, Shelf};
use benchproof_objects::Files;

const BLOCK: usize = 512;

fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|byte| *byte == b'\x0c')
}

/// A compose file, then a Dockerfile. Services have distinct names, and the main one is there.
pub fn compose(input: &[u8]) -> bool {
    let mut files = Files::new();
    files.add_file("instruction.md", "Mend it.").unwrap();
    files.add_file("task.toml", "[agent]").unwrap();
    let names = ["environment/docker-compose.yaml", "environment/Dockerfile"];
    for (path, content) in names.iter().zip(parts(input)) {
        files.add_file(path, content.to_vec()).unwrap();
        let _ = (instructions(content), needs_buildkit(content));
    }
    let Ok(task) = TaskFolder::new("fuzzed", files) else { return false };
    let Ok(services) = task.services() else { return false };
    for service in &services {
        assert_eq!(services.iter().filter(|it| it.service.name == service.service.name).count(), 1);
        if let Some(ImageOrigin::Built(how)) = &service.image {
            let _ = Recipe::of(&how.files(&task.environment()), how).map(|recipe| recipe.base);
        }
    }
    assert!(services.iter().any(|it| &*it.service.name == "main"));
    true
}

/// A layer's three parts. No path passes through a link, and it is written back as it was read.
pub fn layer(input: &[u8]) -> bool {
    let (mut bulk, scrubber, mut parts) = (Bulk::default(), Scrubber::default(), parts(input));
    bulk.add("layers/main/running".into(), parts.next().unwrap().to_vec().into()).unwrap();
    for stream in ["changes", "content"] {
        let mut writer = StreamWriter::new(&mut bulk, format!("layers/main/{stream}"), &scrubber);
        writer.write_all(parts.next().unwrap_or_default()).unwrap();
        writer.finish().unwrap();
    }
    let Ok(Some(layer)) = Layer::read(&bulk, "main") else { return false };
    let mut copy = Bulk::default();
    let mut writer = LayerWriter::new(&mut copy, "main", &scrubber);
    for (change, offset) in layer.with_offsets() {
        for folder in std::iter::successors(change.path.parent(), |path| path.parent()) {
            assert_eq!(layer.get(&folder).unwrap().kind, Kind::Folder);
        }
        writer.push(change.clone(), layer.content(offset)).unwrap();
    }
    writer.finish(layer.running.clone()).unwrap();
    let again = Layer::read(&copy, "main").unwrap().unwrap();
    assert!(again.changes == layer.changes && again.running == layer.running);
    let _ = layer.diff(&Default::default());
    true
}

/// An image's configuration or layer, or an archive of those. A layer that is taken joins to the
/// same bytes, and none of its paths leads out.
pub fn image(input: &[u8]) -> bool {
    let (folder, tar) = (tempfile::tempdir().unwrap(), with_checksums(input));
    let shelf = Shelf::at(folder.path());
    let _ = shelf.writer(false).unwrap().add_archive(&tar[..]);
    let Ok(digest) = shelf.writer(false).unwrap().add_layer(&tar[..]) else {
        return Config::parse(input.to_vec()).is_ok();
    };
    assert_eq!(digest, Digest::of(&tar));
    let unpacked = shelf.unpack(digest, |member, content| {
        let path = match member {
            Member::Opaque(path) => path,
            Member::Change(change) => change.path,
        };
        assert!(path.names().all(|name| !matches!(name, b"" | b"." | b"..")));
        io::copy(content, &mut io::sink()).map(drop)
    });
    unpacked.unwrap();
    true
}

/// Or nearly every edit of a header would be refused for that alone.
fn with_checksums(input: &[u8]) -> Vec<u8> {
    let mut tar = input.to_vec();
    for block in tar.chunks_exact_mut(BLOCK).filter(|block| block[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    tar
}
