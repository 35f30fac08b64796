use std::io::Cursor;

use benchproof_formats::task::TaskFolder;
use benchproof_sandbox::{Command, Error, Image, Root, Session, Spec};
use benchproof_store::FilesIo;

use crate::leftovers::eventually;
use crate::subject::{BASE_IMAGE, Subject, files, host, sh, text};

/// Builds images that no other test has, and removes them.
struct ImageBench {
    docker: Subject,
    name: String,
    built: Vec<String>,
}

impl ImageBench {
    fn new(repository: &str) -> Self {
        let name = format!("{repository}-{}:1", std::process::id());
        Self { docker: Subject::docker(), name, built: Vec::new() }
    }

    fn build(&mut self, steps: &str) -> Result<Image, Error> {
        let dockerfile = format!("FROM {BASE_IMAGE}\nLABEL test={}\n{steps}\n", self.name);
        let image = self.docker.sandbox.build(
            &self.name,
            &files(&[("Dockerfile", &dockerfile)]),
            &Default::default(),
        )?;
        self.built.push(image.config.clone());
        Ok(image)
    }

    fn start(&self, image: &Image) -> Result<Session, Error> {
        self.docker.sandbox.start(&Spec::new(Root::Image(image.clone())))
    }
}

impl Drop for ImageBench {
    fn drop(&mut self) {
        let _ = std::process::Command::new("docker").args(["rmi", "-f"]).args(&self.built).output();
    }
}

fn remove(image: &Image) {
    host("docker", &["rmi", "--force", &image.config]);
}

#[test]
#[ignore = "needs Docker"]
fn an_images_user_variables_and_folder_are_used_and_its_entrypoint_is_not() {
    let mut shop = ImageBench::new("localhost/settings");
    let steps = "ENV MOOD=calm\nWORKDIR /srv\nUSER nobody\nENTRYPOINT [\"false\"]\nCMD [\"x\"]";
    let image = shop.build(steps).unwrap();
    let session = shop.start(&image).unwrap();
    session.copy_in("/logs", &files(&[("verifier/old", "")])).unwrap();
    assert_eq!(
        sh(&session, "touch /logs/verifier/new; echo $MOOD $PWD $(whoami)"),
        "calm /srv nobody\n"
    );
    assert_eq!(
        text(&session.exec(&Command::new(["whoami"]).user("root")).unwrap().stdout),
        "root\n"
    );
    let error = session.exec(&Command::new(["true"]).user("stranger")).unwrap_err();
    assert!(format!("{error:?}").contains("stranger"), "{error:?}");

    let error = shop.build("RUN echo no compiler; false").unwrap_err();
    assert!(!error.is_environment() && error.to_string().contains("no compiler"), "{error}");
}

#[test]
#[ignore = "needs Docker"]
fn a_moved_tag_never_stands_in_for_the_pinned_image_and_an_archive_brings_it_back() {
    let mut shop = ImageBench::new("localhost/moved");
    let pinned = shop.build("ENV EDITION=first").unwrap();
    let later = shop.build("ENV EDITION=second").unwrap();
    let sandbox = &shop.docker.sandbox;
    assert_eq!(sandbox.pin(&shop.name).unwrap(), later);
    assert_eq!(sh(&shop.start(&pinned).unwrap(), "echo $EDITION"), "first\n");

    let mut archive = Vec::new();
    sandbox.save(&[pinned.clone(), later.clone()], &mut archive).unwrap();
    remove(&pinned);
    assert!(
        matches!(shop.start(&pinned), Err(Error::MovedImage { found, .. }) if found == later.config)
    );
    remove(&later);
    assert!(matches!(shop.start(&pinned), Err(Error::MissingImage { .. })));

    assert!(sandbox.load(Box::new(Cursor::new(archive))).unwrap().contains(&later));
    sandbox.fetch(&pinned).unwrap();
    assert_eq!(sandbox.find(&shop.name).unwrap(), Some(later));
    assert!(matches!(sandbox.find("../containers"), Err(Error::BadRequest { .. })));
}

#[test]
#[ignore = "needs Docker"]
fn workers_that_start_one_task_together_get_one_image() {
    let folder = tempfile::tempdir().unwrap();
    let dockerfile = format!("FROM {BASE_IMAGE}\nRUN sleep 1 # {}\n", folder.path().display());
    let task = [
        ("task.toml", "[environment]"),
        ("instruction.md", "Wait."),
        ("environment/Dockerfile", &dockerfile),
    ];
    files(&task).write_folder(&folder.path().join("task")).unwrap();
    let (task, docker) =
        (TaskFolder::read(&folder.path().join("task")).unwrap(), Subject::docker());
    let image = || match Root::of_task(&*docker.sandbox, &task).unwrap() {
        Root::Image(image) => image,
        Root::Host(_) => panic!("Docker runs images"),
    };
    let [first, second] = std::thread::scope(|scope| {
        [scope.spawn(image), scope.spawn(image)].map(|worker| worker.join().unwrap())
    });
    assert_eq!((&first.config, &second.config), (&image().config, &image().config));
    remove(&first);
}

/// Debian's registry, on the engine's own loopback, wherever the engine is.
struct Registry(String);

impl Registry {
    fn start(address: &str) -> Self {
        let script = format!(
            "echo '{{version: 0.1, storage: {{inmemory: }}, http: {{addr: \"{address}\"}}}}' >/c.yml
            exec /docker-registry serve /c.yml"
        );
        let registry =
            Self(host("docker", &["create", "--network=host", BASE_IMAGE, "sh", "-c", &script]));
        host("docker", &["cp", "/usr/bin/docker-registry", &format!("{}:/", registry.0)]);
        host("docker", &["start", &registry.0]);
        let logs = format!("docker logs {} 2>&1", registry.0);
        eventually(|| host("sh", &["-c", &logs]).contains("listening on"));
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = std::process::Command::new("docker").args(["rm", "-f", &self.0]).output();
    }
}

#[test]
#[ignore = "needs Docker, and Debian's docker-registry"]
fn a_missing_image_is_pulled_by_digest_after_a_check_of_its_platform() {
    let address = format!("127.0.0.1:{}", 20_000 + std::process::id() % 10_000);
    let mut shop = ImageBench::new(&format!("{address}/pulled"));
    let _registry = Registry::start(&address);
    let publish = |shop: &mut ImageBench, edition: &str| {
        // With one tiny layer, which is quick to push.
        let dockerfile = "FROM scratch\nCOPY edition /\n";
        let context = files(&[("Dockerfile", dockerfile), ("edition", edition)]);
        let image = shop.docker.sandbox.build(&shop.name, &context, &Default::default()).unwrap();
        shop.built.push(image.config.clone());
        host("docker", &["push", &shop.name]);
        remove(&image);
        image
    };
    let first = publish(&mut shop, &format!("{address} first"));
    let pinned = shop.docker.sandbox.pin(&shop.name).unwrap();
    assert!(pinned.registry_digest.is_some());
    assert_eq!(Image { registry_digest: None, ..pinned.clone() }, first);
    remove(&pinned);
    publish(&mut shop, &format!("{address} second"));

    let (sandbox, id) = (&shop.docker.sandbox, format!("sha256:{}", pinned.config));
    let foreign = sandbox.fetch(&Image { platform: "linux/s390x".into(), ..pinned.clone() });
    assert!(matches!(foreign, Err(Error::Platform { .. })), "{foreign:?}");
    assert_eq!(sandbox.find(&id).unwrap(), None);
    sandbox.fetch(&pinned).unwrap();
    assert!(sandbox.find(&id).unwrap().is_some());
    assert!(matches!(sandbox.pin(&format!("{address}/absent")), Err(Error::MissingImage { .. })));
}
