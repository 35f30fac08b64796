#![cfg(test)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use benchproof_images::{Config, Digest, Named, Shelf};
use benchproof_verifier::Folder;
use proptest::prelude::*;
use serde_json::json;
use tar::{Builder, EntryType, Header};
use tempfile::TempDir;

fn header(path: &str, kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_gnu();
    // Written raw, since the tar crate refuses to write a path that leads out.
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    header
}

fn tar_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = Builder::new(Vec::new());
    for (path, bytes) in files {
        archive.append(&header(path, EntryType::Regular, bytes.len() as u64), *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn noise(seed: u8, length: usize) -> Vec<u8> {
    (0..length.div_ceil(32))
        .flat_map(|at| Digest::of(format!("{seed} {at}").as_bytes()).0)
        .take(length)
        .collect()
}

fn add(shelf: &Shelf, layers: &[&[u8]]) -> Config {
    let mut writer = shelf.writer(false).unwrap();
    let layers = Vec::from_iter(layers.iter().map(|tar| writer.add_layer(*tar).unwrap()));
    let config = json!({"os": "linux", "architecture": "amd64", "rootfs": {"diff_ids": layers}});
    let config = Config::parse(config.to_string().into()).unwrap();
    writer.add_config(&config).unwrap();
    config
}

fn saved(shelf: &Shelf, config: &Config) -> Vec<u8> {
    let (named, mut archive) =
        (Named { names: vec!["a:1".into()], config: config.clone() }, Vec::new());
    Shelf::write_archive(&[(shelf.clone(), named)], &mut archive).unwrap();
    archive
}

fn bytes_in(folder: &Path) -> Vec<u8> {
    let mut all = Vec::new();
    for path in folder.read_dir().unwrap().map(|it| it.unwrap().path()) {
        for pack in benchproof_store::pack::open(&path).iter() {
            let objects = pack.frames().iter().flat_map(|frame| pack.read_frame(frame).unwrap());
            objects.for_each(|(_, bytes)| all.extend(bytes));
        }
    }
    all
}

fn holds(all: &[u8], part: &[u8]) -> bool {
    all.windows(32).any(|window| window == &part[..32])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_layer_comes_back_byte_for_byte(
        sizes in prop::collection::vec(prop_oneof![0..600_usize, 1_048_000..1_049_000_usize], 0..6),
        trailer in prop::collection::vec(any::<u8>(), 0..600),
        encoding in 0..3,
    ) {
        let mut archive = Builder::new(Vec::new());
        for (at, size) in sizes.iter().enumerate() {
            let mut header = header("", EntryType::Regular, *size as u64);
            archive.append_data(&mut header, "long/".repeat(at * 9) + "name", &vec![at as u8; *size][..]).unwrap();
        }
        let tar = [archive.into_inner().unwrap(), trailer].concat();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        let given = match encoding {
            0 => tar.clone(),
            1 => gzip.write_all(&tar).and_then(|()| gzip.finish()).unwrap(),
            _ => zstd::encode_all(&tar[..], 1).unwrap(),
        };
        let folders = [(); 2].map(|()| TempDir::new().unwrap());
        let shelf = Shelf::at(folders[0].path());
        let config = add(&shelf, &[&given]);
        prop_assert_eq!(&config.layers, &[Digest::of(&tar)]);
        let archive = saved(&shelf, &config);
        prop_assert!(archive[512..].starts_with(&tar));
        let loaded = Shelf::at(folders[1].path()).writer(false).unwrap().add_archive(&archive[..]).unwrap();
        prop_assert_eq!((loaded[0].config.digest, &loaded[0].names[..]), (config.digest, &["a:1".to_owned()][..]));
    }
}

#[test]
fn a_file_is_stored_once_and_goes_with_the_last_image_that_has_it() {
    let (folder, [common, own]) =
        (TempDir::new().unwrap(), [1, 2].map(|seed| noise(seed, 100_000)));
    let shelf = Shelf::at(folder.path());
    let first = add(&shelf, &[&tar_of(&[("a", &common), ("secret", &own)])]);
    let second = add(&shelf, &[&tar_of(&[("b/moved", &common)])]);
    assert!((200_000..203_000).contains(&shelf.stats().unwrap().pack_bytes));

    shelf.remove(&[first.digest], false).unwrap();
    let left = bytes_in(folder.path());
    assert!(holds(&left, &common) && !holds(&left, &own));
    assert_eq!((shelf.images().unwrap(), shelf.check().unwrap().len()), (vec![second.digest], 0));
}

#[test]
fn a_layer_that_leads_out_or_unpacks_past_the_limit_is_refused() {
    let mut link = header("a", EntryType::Link, 0);
    link.set_link_name("../../etc/passwd").unwrap();
    link.set_cksum();
    let folder = TempDir::new().unwrap();
    for (layer, why) in [
        (tar_of(&[("a/../../outside", b"")]), "a/../../outside leads out of its root"),
        (tar_of(&[("a/.wh...", b"")]), "`..`"),
        (link.as_bytes().to_vec(), "leads out of its root"),
        (
            header("bomb", EntryType::Regular, 33 << 30).as_bytes().to_vec(),
            "past the limit of 32 GiB",
        ),
        (
            [header("a", EntryType::GNULongName, 1 << 30).as_bytes(), &[b'a'; 5 << 20][..]]
                .concat(),
            "4 MiB",
        ),
        (b"no tar at all".repeat(100), "a layer is not valid"),
    ] {
        let said =
            Shelf::at(folder.path()).writer(false).unwrap().add_layer(&layer[..]).unwrap_err();
        assert!(said.to_string().contains(why), "{said}");
    }
}

#[test]
fn a_copy_cannot_pass_off_another_layer_or_configuration() {
    let folders = [(); 2].map(|()| TempDir::new().unwrap());
    let (copy, own) = (Shelf::shared_in(folders[0].path()), Shelf::at(folders[1].path()));
    let [wanted, forged] =
        [&b"true"[..], b"evil"].map(|bytes| add(&copy, &[&tar_of(&[("sh", bytes)])]));
    let fetch = || own.fetch(&Folder::open(folders[0].path()), wanted.digest, &|_, _| {});
    let file = |name: String| folders[0].path().join("images").join(name);
    let layers = [&forged, &wanted].map(|it| file(format!("{}.layer", it.layers[0])));
    let configs = [&forged, &wanted].map(|it| file(format!("{}.config", it.digest)));
    for [forged, real] in [layers, configs] {
        let sound = std::fs::read(&real).unwrap();
        std::fs::copy(forged, &real).unwrap();
        assert!(fetch().unwrap_err().to_string().contains("another digest"));
        assert!(own.images().unwrap().is_empty() && !own.has_layer(wanted.layers[0]));
        assert_eq!(copy.check().unwrap().len(), 1);
        std::fs::write(real, sound).unwrap();
    }
    assert_eq!(saved(&own, &fetch().unwrap().unwrap()), saved(&copy, &wanted));
}

#[derive(Default)]
struct Bucket(std::sync::Mutex<BTreeMap<String, Vec<u8>>>);

impl benchproof_verifier::ReadFiles for Bucket {
    fn read(&self, path: &str, _: u64) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.lock().unwrap().get(path).cloned())
    }
}

#[test]
fn a_publication_that_is_cut_short_leaves_nothing_for_good() {
    for cut_after in 0..6 {
        let (folder, bucket) = (TempDir::new().unwrap(), Bucket::default());
        let shelf = Shelf::at(folder.path());
        let publish = |mut room: usize| {
            let changes = RefCell::new(0);
            let published = shelf.publish(&bucket, false, |path, bytes| {
                room = room.checked_sub(1).ok_or(io::ErrorKind::BrokenPipe)?;
                *changes.borrow_mut() += 1;
                let mut files = bucket.0.lock().unwrap();
                files.remove(path);
                files.extend(bytes.map(|bytes| (path.into(), bytes.into())));
                Ok(())
            });
            published.ok().map(|()| changes.take())
        };
        let image = add(&shelf, &[&tar_of(&[("a", &noise(1, 999))])]);
        assert_eq!(publish(cut_after).is_some(), cut_after == 5);
        shelf.remove(&[image.digest], false).unwrap();
        publish(99).unwrap();
        assert!(bucket.0.lock().unwrap().values().all(Vec::is_empty), "after {cut_after}");
        assert_eq!(publish(99), Some(0));
    }
}

#[test]
fn a_credential_is_found_even_if_a_later_layer_deletes_it() {
    let token = format!("ghp_{}", "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0iL5oR7");
    let login = b"//registry.test/:_authToken=9f8e7d6c5b4a3f2e1d0c9b8a7f6e5d4c";
    let files: [(&str, &[u8]); 4] = [
        ("app/deploy.sh", token.as_bytes()),
        ("root/.npmrc", login),
        ("usr/lib/python3/site-packages/tests/keys.py", token.as_bytes()),
        ("app/large", &[b'a'; 2 << 20]),
    ];
    let folder = TempDir::new().unwrap();
    let shelf = Shelf::at(folder.path());
    let image = add(
        &shelf,
        &[&tar_of(&[files[3], files[0], files[1], files[2]]), &tar_of(&[("root/.wh..npmrc", b"")])],
    );
    assert_eq!(
        Vec::from_iter(shelf.secrets_in(&image).unwrap()),
        ["/app/deploy.sh", "/root/.npmrc"]
    );
}

#[test]
fn a_project_in_usr_src_and_a_login_in_a_cache_are_scanned() {
    let token = format!("hf_{}", "aBcdEfgHijKlmNopQrsTuvWxyZacFgiLmo");
    let paths = ["root/.cache/huggingface/token", "usr/src/app/.env"];
    let folder = TempDir::new().unwrap();
    let shelf = Shelf::at(folder.path());
    let image = add(&shelf, &[&tar_of(&paths.map(|path| (path, token.as_bytes())))]);
    assert_eq!(Vec::from_iter(shelf.secrets_in(&image).unwrap()), paths.map(|it| format!("/{it}")));
}

#[test]
fn an_archive_whose_image_has_too_many_layers_is_refused_for_that() {
    let layers = vec![Digest::of(b"layer"); 257];
    let root = serde_json::json!({"diff_ids": layers});
    let config = serde_json::json!({"os": "linux", "architecture": "amd64", "rootfs": root});
    let archive = tar_of(&[("config.json", config.to_string().as_bytes())]);
    let folder = TempDir::new().unwrap();
    let loaded = Shelf::at(folder.path()).writer(false).unwrap().add_archive(&archive[..]);
    assert!(loaded.unwrap_err().to_string().contains("from 1 to 256 layers"));
}
