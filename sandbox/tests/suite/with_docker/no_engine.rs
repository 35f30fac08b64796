//! The built-in sandbox on real images, with Docker as the measure.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use benchproof_formats::task::Build;
use benchproof_images::Recipe;
use benchproof_objects::Files;
use benchproof_sandbox::{Command, Depot, FileSource, Image, Kind, Root, Sandbox, Spec, open};

use crate::subject::{BASE_IMAGE, Subject, files, host, sh, text};

fn builtin_in(home: &Path) -> Arc<dyn Sandbox> {
    let depot = Depot::new(Some(home.into()), Vec::new(), || Box::new(|_, _| {}));
    open(Kind::Builtin, &depot.into(), FileSource::Image).unwrap().into()
}

/// Its home outlasts the tests, so that the base is unpacked once.
fn on_the_base() -> Subject {
    static PINNED: LazyLock<(Arc<dyn Sandbox>, Image)> = LazyLock::new(|| {
        let sandbox = builtin_in(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("images"));
        // It fails unless the engine has the base, which would otherwise be pulled.
        Subject::docker();
        let image = sandbox.pin(BASE_IMAGE).unwrap();
        (sandbox, image)
    });
    Subject { sandbox: PINNED.0.clone(), root: Root::Image(PINNED.1.clone()) }
}

scenarios!(on_the_base(), ignore = "needs Docker");

#[test]
#[ignore = "needs Docker"]
fn it_is_closed_and_limited() {
    crate::network::there_is_only_loopback(&on_the_base());
    crate::limits::a_memory_kill_is_told_from_other_kills(&on_the_base());
    let session = on_the_base().start();
    let tries = "for try in 'mount -t tmpfs x /mnt' 'unshare -r true' 'rm /.benchproof/helper' 'cat /proc/1/environ' \
                 'tee /proc/sys/kernel/core_pattern' 'mknod /disk b 254 0'; do $try </dev/null &>/dev/null && echo $try; done; true";
    assert_eq!(sh(&session, tries), "");
    sh(&session, "rm -r /usr/share/doc");
    assert_eq!(sh(&on_the_base().start(), "ls -d /usr/share/doc/bash"), "/usr/share/doc/bash\n");
}

/// All that a session has of its image, and what its commands start with.
fn described(sandbox: &dyn Sandbox, image: &Image) -> String {
    let session = sandbox.start(&Spec::new(Root::Image(image.clone()))).unwrap();
    let start = sh(&session, "id; pwd; env | grep -v ^HOSTNAME= | sort");
    let script = "exec python3 - list $(ls -d /*/ | grep -vE '^/(dev|proc|sys)/' | sed 's|/$||')";
    let list = Command::bash(script).user("0").stdin(include_str!("../change_at_random.py"));
    let listed = session.exec(&list).unwrap();
    assert!(listed.success() && !listed.truncated, "{}", text(&listed.stderr));
    let engines = ["/etc'", "/etc/hosts'", "/etc/hostname'", "/etc/resolv.conf'", "/etc/mtab'"];
    let listed = text(&listed.stdout);
    start
        + &Vec::from_iter(
            listed
                .lines()
                .filter(|line| !engines.iter().any(|it| line.starts_with(&format!("[b'{it}")))),
        )
        .join("\n")
}

#[track_caller]
fn assert_alike(one: &str, other: &str) {
    let differing = Vec::from_iter(one.lines().zip(other.lines()).filter(|(a, b)| a != b).take(5));
    assert_eq!((differing, one.lines().count()), (Vec::new(), other.lines().count()));
}

#[test]
#[ignore = "needs Docker"]
fn unpacking_agrees_with_docker_on_every_file() {
    let dockerfile = format!(
        r#"FROM {BASE_IMAGE}
RUN useradd -m -G adm guest && mkdir -p /a/kept /a/gone /a/emptied && cd /a && touch gone/x emptied/x "$(printf '\377')" \
 && echo 1 >one && ln one two && ln -s one link && mkfifo pipe && chown 7:9 one && chmod 6751 one && chmod 1700 kept \
 && python3 -c 'import os; os.setxattr("one", "security.capability", bytes.fromhex("0100000200200000" + "0" * 24))'
RUN cd /a && rm -r gone emptied link /usr/share/doc && mkdir emptied link && touch emptied/y && chmod 600 two
RUN rm -r /a/kept && ln -s /etc /a/kept
ENV A="b c" odd.name=1 PATH=/a:$PATH
WORKDIR /home/guest
USER guest
"#
    );
    let (docker, name) = (Subject::docker().sandbox, "localhost/benchproof-test:unpacked");
    let image =
        docker.build(name, &files(&[("Dockerfile", &dockerfile)]), &Build::default()).unwrap();
    let in_docker = described(&*docker, &image);
    assert!(in_docker.lines().count() > 5000 && in_docker.contains("uid=1000(guest)"));
    assert_alike(&described(&*on_the_base().sandbox, &image), &in_docker);
    host("docker", &["rmi", "--no-prune", name]);
}

#[test]
#[ignore = "needs Docker"]
fn a_dockerfile_that_only_copies_gives_what_docker_builds() {
    let dockerfile = format!(
        "# A comment\nFROM {BASE_IMAGE}\nENV TOP=/srv/app \\\n  B=\"two words\"\nenv C c\nENV PATH=${{TOP}}/bin:$PATH\n\
         WORKDIR $TOP\nCOPY src/ .\nCOPY note /tmp\nCOPY note run.sh ./more/\nCOPY run.sh /usr/local/bin/run\n\
         COPY src /var\nCOPY note /etc/issue\nLABEL a=b\nEXPOSE 80\nCMD run --now\nUSER nobody\n"
    );
    let mut context =
        files(&[("Dockerfile", &dockerfile), ("note", "n"), ("src/tmp/a", "a"), ("src/b", "b")]);
    context.add_executable("run.sh", "#!/bin/sh\n").unwrap();
    let (docker, builtin, how) =
        (Subject::docker().sandbox, on_the_base().sandbox, Build::default());
    let [built, made] = [(&docker, "built"), (&builtin, "made")].map(|(it, tag)| {
        it.build(&format!("localhost/benchproof-test:{tag}"), &context, &how).unwrap()
    });
    assert_eq!(made.layers.len(), 2);
    let timeless = |listing: String| {
        let without_time = |line: &str| {
            line.split(", ").enumerate().filter(|it| it.0 != 4).map(|it| it.1).collect::<String>()
        };
        Vec::from_iter(listing.lines().map(without_time)).join("\n")
    };
    assert_alike(&timeless(described(&*builtin, &made)), &timeless(described(&*docker, &built)));
    assert_eq!(
        format!("{:?}", builtin.startup(&made).unwrap()),
        format!("{:?}", docker.startup(&built).unwrap())
    );
    host("docker", &["rmi", "--no-prune", &built.name]);

    let home = tempfile::tempdir().unwrap();
    assert_eq!(builtin_in(home.path()).build(&made.name, &context, &how).unwrap(), made);
}

#[test]
fn any_other_step_takes_a_builder() {
    for step in ["RUN true", "ADD a b", "ARG A", "FROM b", "VOLUME /v", "HEALTHCHECK CMD true"] {
        let context: Files = files(&[("Dockerfile", &format!("FROM a\n{step}\n"))]);
        assert!(Recipe::of(&context, &Build::default()).is_none(), "{step}");
    }
}
