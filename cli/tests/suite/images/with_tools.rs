//! The crash suite's part for images. Unpacking spans threads and a process of its own, so strace
//! kills whichever of them first makes a call for the nth time.

use std::fs;
use std::process::Command;

use benchproof_images::Digest;
use benchproof_objects::{Files, FilesLimit};
use benchproof_store::FilesIo;
use serde_json::json;

use crate::support::{User, printed};

const CALLS: [&str; 3] = ["utimensat", "syncfs", "?rename,?renameat,renameat2"];

/// The image has no shell, so a run ends once it is unpacked.
fn with_image(layer: &Files) -> User {
    let (user, mut archive, tar) = (User::new(), Files::new(), layer.to_tar().unwrap());
    let architecture =
        std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    let rootfs = json!({"type": "layers", "diff_ids": [Digest::of(&tar)]});
    let config = json!({"os": "linux", "architecture": architecture, "rootfs": rootfs}).to_string();
    let name = format!("{}.json", Digest::of(config.as_bytes()));
    let manifest =
        json!([{"Config": name, "RepoTags": ["localhost/tiny:1"], "Layers": ["layer.tar"]}]);
    archive.add_file("manifest.json", manifest.to_string()).unwrap();
    archive.add_file(&name, config).unwrap();
    archive.add_file("layer.tar", tar).unwrap();
    user.write("image.tar", archive.to_tar().unwrap());
    user.ok(&["image", "load", "image.tar", "--sandbox", "builtin"]);
    user.write("task/instruction.md", "Nothing.");
    user.write("task/tests/test.sh", "true");
    user.write("task/task.toml", "[environment]\ndocker_image = 'localhost/tiny:1'");
    user
}

#[test]
#[ignore = "needs strace"]
fn unpacking_survives_a_crash_anywhere_and_is_synced_before_it_is_named() {
    let mut layer = Files::new();
    for path in ["app/a", "app/deep/b", "etc/c"] {
        layer.add_file(path, path).unwrap();
    }
    let user = with_image(&layer);
    let unpacked = user.path("home/images/unpacked");
    let run = |options: &[&str]| {
        let plain = user.command(&["run", "task", "--agent=nop", "--sandbox=builtin", "-o", "out"]);
        let mut command = Command::new("strace");
        command.args(["-f", "-o", "trace"]).args(options).arg(plain.get_program());
        command.args(plain.get_args()).current_dir(user.path("")).env_clear();
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let said = printed(&command.output().expect("strace is needed"));
        let named = fs::read_dir(&unpacked).into_iter().flatten().flatten();
        let named = named.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        let read =
            |it: fs::DirEntry| Files::read_folder(&it.path(), FilesLimit::default()).unwrap();
        let layers = Vec::from_iter(named.map(read));
        assert!(layers.iter().all(|it| *it == layer), "{options:?}: {said}");
        (layers.len(), fs::read_to_string(user.path("trace")).unwrap())
    };

    let (layers, trace) = run(&["-e", &format!("trace={}", CALLS.join(","))]);
    let place = |call: &str| {
        trace
            .lines()
            .position(|it| it.contains(call) && (call == "syncfs" || it.contains("unpacked/")))
    };
    assert!(layers == 1 && place("syncfs").unwrap() < place("rename").unwrap(), "{trace}");
    for (call, fault) in
        CALLS.iter().flat_map(|it| ["signal=KILL", "error=EIO"].map(|fault| (it, fault)))
    {
        for number in 1.. {
            fs::remove_dir_all(&unpacked).unwrap();
            let inject = format!("inject={call}:{fault}:when={number}");
            let (layers, trace) = run(&["-e", &format!("trace={call}"), "-e", &inject]);
            if layers == 1 {
                assert!(number > 1, "{inject} stopped nothing: {trace}");
                break;
            }
            assert_eq!(run(&["-e", "trace=none"]).0, 1, "after {inject}");
        }
    }
}
