//! The crash suite. strace kills a command, or fails one system call with EIO or ENOSPC, at each
//! call in turn that changes a file. A kill does not lose the page cache as a power cut does, so
//! the order of syncs and renames is checked as well.

use std::collections::HashMap;
use std::fs;
use std::process::{Command, Output};

use benchproof_archive::Archive;
use benchproof_objects::{AnyLink, Files, Source};
use benchproof_rules::RulesVersion;
use benchproof_signer::Trust;
use benchproof_store::FilesIo;
use benchproof_verifier::Audit;

use super::*;
use crate::support::{exits, printed};

/// The `?` lets strace pass over a call that this architecture lacks.
const CALLS: &str = "?open,openat,write,writev,pwrite64,fsync,fdatasync,ftruncate,fallocate,\
    ?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat,?mkdir,mkdirat,?rmdir";
/// All that a command may change.
const FOLDERS: [&str; 2] = ["work", "home/published"];
const FAULTS: [&str; 3] = ["signal=KILL", "error=EIO", "error=ENOSPC"];

#[derive(Debug)]
struct Call {
    name: String,
    /// Which of its thread's calls of that name it is, as strace counts.
    number: usize,
    /// The same, counting only those that change a file.
    change: usize,
    /// The files that it acts on, relative to the user's folder.
    files: Vec<String>,
}

impl Call {
    fn is(&self, kind: &str, file: &str) -> bool {
        self.name.contains(kind) && self.files.last().is_some_and(|last| last.contains(file))
    }
}

fn changes_a_file(call: &str) -> bool {
    !call.starts_with("open") || call.contains("O_CREAT")
}

struct Scene {
    user: User,
    args: Vec<String>,
    /// What had been acknowledged before the command.
    entries: u64,
    pins: Vec<AnyLink>,
    /// The store is sound only once the command has succeeded.
    is_damaged: bool,
}

impl Scene {
    /// `work/store` has a task, a submission, a pin and garbage. `work/public` is behind it.
    fn new(args: &[&str]) -> Self {
        Self::after(|_| {}, args)
    }

    /// Likewise, once `change` has had its way with them.
    fn after(change: impl FnOnce(&User), args: &[&str]) -> Self {
        let user = operator();
        user.ok(&["publish", "work/public"]);
        submit(&user, "one");
        seal(&user, "two");
        user.write("both/kept", "kept");
        user.write("both/garbage", "garbage");
        let both = id_of(user.json(&["store", "add", "both"]));
        user.ok(&["store", "add", "both/kept"]);
        user.ok(&["store", "unpin", &both]);
        user.write("new/a/file", "new");
        fs::rename(user.path("home/store"), user.path("work/store")).unwrap();
        change(&user);
        let archive = Archive::open(&user.path("work/store")).unwrap();
        let (entries, pins) = (archive.log().size(), archive.store().pins().unwrap());
        let args = args.iter().chain(&["--store", "work/store"]).map(ToString::to_string).collect();
        Self { user, args, entries, pins, is_damaged: false }
    }

    fn command(&self) -> Command {
        self.user.command(&Vec::from_iter(self.args.iter().map(String::as_str)))
    }

    fn strace(&self, options: &[&str]) -> (Output, String) {
        let plain = self.command();
        let mut command = Command::new("strace");
        command.args(["-o", "trace"]).args(options).arg(plain.get_program()).args(&self.args);
        command.current_dir(self.user.path("")).env_clear();
        command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let output = command.output().expect("strace is needed");
        (output, fs::read_to_string(self.user.path("trace")).unwrap())
    }

    /// The calls that change a file, in a run that nothing disturbs.
    fn calls(&self) -> Vec<Call> {
        let (output, trace) =
            self.strace(&["-f", "-y", "-s", "0", "-e", &format!("trace={CALLS}")]);
        assert!(output.status.success(), "{}", printed(&output));
        let root = format!("{}/", fs::canonicalize(self.user.path("")).unwrap().display());
        let (main, mut counts, mut calls) = (trace.split(' ').next(), HashMap::new(), Vec::new());
        for (thread, call) in trace.lines().filter_map(|line| line.split_once(' ')) {
            let Some((name, rest)) = call.trim_start().split_once('(') else { continue };
            let number = *counts.entry((thread, name)).and_modify(|n| *n += 1).or_insert(1);
            if name.starts_with('<') || !changes_a_file(call.trim_start()) {
                continue;
            }
            if Some(thread) != main {
                // A download is checked before anything rests on it, and the index can be made again.
                let is_harmless = call.contains("/downloads") || call.contains("/index.");
                assert!(is_harmless, "faults reach the first thread alone: {call}");
                continue;
            }
            let takes_descriptor = rest.starts_with(|first: char| first.is_ascii_digit());
            let files: Vec<_> = match takes_descriptor {
                true => rest.split(['<', '>']).nth(1).into_iter().collect(),
                false => rest.split('"').skip(1).step_by(2).collect(),
            };
            let files = files.iter().map(|file| file.replace(&root, "")).collect();
            let change = 1 + calls.iter().filter(|earlier: &&Call| earlier.name == name).count();
            calls.push(Call { name: name.to_owned(), number, change, files });
        }
        calls
    }

    /// The store opens, checks clean, and holds all that was acknowledged.
    fn sound_archive(&self) -> Archive {
        let mut archive = Archive::open(&self.user.path("work/store")).unwrap();
        let roots = archive.roots().unwrap();
        let check = archive.store().check(roots).unwrap();
        assert!(check.is_clean(), "{check:?}");
        assert!(archive.log().size() >= self.entries);
        assert!(self.pins.iter().all(|pin| archive.store().pins().unwrap().contains(pin)));
        archive
    }

    /// Runs the command on `start`, with a fault at `call`. Which thread opens a file to read it can
    /// vary from run to run, which shifts strace's count, so a fault that lands elsewhere is aimed anew.
    fn hit(&self, start: &[Files], call: &Call, fault: &str) -> Output {
        let (name, mut number) = (&call.name, call.number);
        for _ in 0..20 {
            for (folder, files) in FOLDERS.map(|it| self.user.path(it)).iter().zip(start) {
                fs::remove_dir_all(folder).unwrap();
                files.write_folder(folder).unwrap();
            }
            let inject = format!("inject={name}:{fault}:when={number}");
            let (output, trace) = self.strace(&["-e", &format!("trace={name}"), "-e", &inject]);
            let made = (1..).zip(trace.lines().filter(|line| line.starts_with(name)));
            match made.filter(|(_, line)| changes_a_file(line)).nth(call.change - 1) {
                Some((at, line)) if at == number => {
                    assert!(line.contains("(INJECTED)") || trace.contains("killed by SIGKILL"));
                    return output;
                }
                Some((at, _)) => number = at,
                None => number += 1,
            }
        }
        panic!("no fault reached {call:?}");
    }

    /// `holds` is asked after every run. It is told whether the command reported success.
    fn crash_everywhere(&self, holds: impl Fn(&Archive, bool)) -> Vec<Call> {
        let start = FOLDERS.map(|folder| files_in(&self.user.path(folder)));
        let calls = self.calls();
        assert_durable_in_order(&calls);
        for (call, fault) in calls.iter().flat_map(|call| FAULTS.map(|fault| (call, fault))) {
            println!("{fault} at {call:?}");
            let output = self.hit(&start, call, fault);
            assert!(matches!(output.status.code(), None | Some(0 | 3)), "{}", printed(&output));
            if !output.status.success() {
                (!self.is_damaged).then(|| holds(&self.sound_archive(), false));
                exits(0, &mut self.command());
            }
            holds(&self.sound_archive(), true);
        }
        calls
    }
}

/// A file is synced after its last write and before its rename. Its folder is synced before
/// anything comes to rely on it: another rename, the deletion of a pack, or the answer.
fn assert_durable_in_order(calls: &[Call]) {
    for (at, rename) in calls.iter().enumerate().filter(|(_, call)| call.is("rename", "")) {
        let [from, to] = &rename.files[..] else { panic!("{rename:?}") };
        let last_use = calls[..at].iter().rfind(|call| call.is("", from));
        assert!(last_use.unwrap().is("sync", from), "{rename:?} follows {last_use:?}");
        let folder = to.rsplit_once('/').unwrap().0;
        let next = calls.get(at + 1).unwrap();
        assert!(next.name == "fsync" && next.files == [folder], "{next:?} follows {rename:?}");
    }
}

#[track_caller]
fn assert_sequence(calls: &[Call], steps: &[(&str, &str)]) {
    let places = |(kind, file): (&str, &str)| {
        let first = calls.iter().position(|call| call.is(kind, file));
        first.zip(calls.iter().rposition(|call| call.is(kind, file))).expect(file)
    };
    for pair in steps.windows(2) {
        assert!(places(pair[0]).1 < places(pair[1]).0, "not in order: {pair:?}");
    }
}

const ANSWER: (&str, &str) = ("write", "pipe:");
const NEW_PACK: (&str, &str) = ("rename", "store/packs/");

#[test]
#[ignore = "needs strace"]
fn add_survives_a_crash_anywhere() {
    let scene = Scene::new(&["store", "add", "new"]);
    let calls = scene.crash_everywhere(|archive, done| {
        assert!(!done || archive.store().pins().unwrap().len() == scene.pins.len() + 1);
    });
    assert_sequence(&calls, &[NEW_PACK, ("rename", "/pins/"), ANSWER]);
}

#[test]
#[ignore = "needs strace"]
fn push_survives_a_crash_anywhere() {
    let scene = Scene::new(&["push", "two"]);
    let calls = scene.crash_everywhere(|archive, done| {
        assert!(!done || archive.log().size() == scene.entries + 1);
    });
    let leaves = [("write", "log/leaves"), ("sync", "log/leaves")];
    assert_sequence(
        &calls,
        &[NEW_PACK, leaves[0], leaves[1], ("rename", "log/checkpoint"), ANSWER],
    );
}

#[test]
#[ignore = "needs strace"]
fn pack_survives_a_crash_anywhere() {
    let scene = Scene::new(&["store", "pack"]);
    let withheld = scene.sound_archive().store().withheld().stats().unwrap().objects;
    let calls = scene.crash_everywhere(|archive, _| {
        assert_eq!(archive.store().withheld().stats().unwrap().objects, withheld);
    });
    assert_sequence(&calls, &[NEW_PACK, ("unlink", "store/packs/"), ANSWER]);
}

#[test]
#[ignore = "needs strace"]
fn gc_survives_a_crash_anywhere() {
    let calls = Scene::new(&["store", "gc"]).crash_everywhere(|archive, done| {
        assert!(!done || archive.store().get(Id::of(b"garbage")).is_err());
    });
    assert_sequence(&calls, &[NEW_PACK, ("unlink", "store/packs/"), ANSWER]);
}

#[test]
#[ignore = "needs strace"]
fn publish_survives_a_crash_anywhere() {
    let scene = Scene::new(&["publish", "work/public"]);
    let trust = Trust::read(scene.user.path("trust.txt")).unwrap();
    let calls = scene.crash_everywhere(|archive, done| {
        let report = Audit::new(&trust).run(scene.user.path("work/public")).unwrap();
        assert!(report.ok(), "{:?}", report.failures);
        assert!(!done || report.log_size == Some(archive.log().size()));
    });
    let swap = ("rename", "public/checkpoint");
    for earlier in
        ["log/checkpoint", "public/records/", "public/blobs/", "public/tile/", "public/manifest/"]
    {
        assert_sequence(&calls, &[("rename", earlier), swap, ("unlink", "public/"), ANSWER]);
    }
}

#[test]
#[ignore = "needs strace"]
fn pull_survives_a_crash_anywhere() {
    let behind = |user: &User| {
        user.ok(&["publish", "ahead", "--store", "work/store"]);
        fs::rename(user.path("work/store"), user.path("original")).unwrap();
        user.ok(&["clone", "work/public", "work/store", "--trust", "trust.txt"]);
    };
    let scene = Scene::after(behind, &["pull", "ahead"]);
    let whole = Archive::open(&scene.user.path("original")).unwrap().log().size();
    let calls = scene.crash_everywhere(|archive, done| {
        let size = archive.log().size();
        assert!(size == whole || !done && size == scene.entries);
    });
    assert_sequence(&calls, &[NEW_PACK, ("rename", "log/checkpoint"), ANSWER]);
}

#[test]
#[ignore = "needs strace"]
fn remove_survives_a_crash_anywhere() {
    let blob = Id::of(patch("one").as_bytes());
    let scene = Scene::new(&["remove", &blob.to_string(), "--reason", "it is private"]);
    let calls = scene.crash_everywhere(|archive, done| {
        let (is_logged, is_there) =
            (archive.ledger().removed().contains(&blob), archive.store().get(blob).is_ok());
        assert!(if done { is_logged && !is_there } else { is_logged || is_there });
        assert!(archive.log().size() <= scene.entries + 1);
    });
    assert_sequence(&calls, &[("rename", "log/checkpoint"), ("unlink", "store/packs/"), ANSWER]);
}

#[test]
#[ignore = "needs strace"]
fn repair_survives_a_crash_anywhere() {
    let backed_up = |user: &User| drop(user.ok(&["backup", "backup", "--store", "work/store"]));
    let scene = Scene::after(backed_up, &["store", "repair", "--from", "backup"]);
    let packs = packs_in(&scene.user.path("work/store/packs"));
    change_a_byte(packs.iter().max_by_key(|it| it.metadata().unwrap().len()).unwrap());
    scene.user.fails(1, &["store", "check", "--store", "work/store"]);
    Scene { is_damaged: true, ..scene }.crash_everywhere(|_, _| {});
}

#[test]
#[ignore = "needs strace"]
fn upgrade_survives_a_crash_anywhere() {
    let released = |user: &User| {
        fs::remove_dir_all(user.path("work/store")).unwrap();
        copy(&checkout("cli/tests/version-1/store"), &user.path("work/store"));
        fs::copy(checkout("cli/tests/version-1/operator.key"), user.path("home/key")).unwrap();
    };
    let scene = Scene::after(released, &["upgrade"]);
    let rows = |archive: &Archive| archive.leaderboard(&archive.ledger().policy()).rows;
    let before = rows(&scene.sound_archive());
    scene.crash_everywhere(|archive, done| {
        let is_upgraded = archive.ledger().rules() == RulesVersion::NEWEST;
        assert_eq!(archive.log().size(), scene.entries + u64::from(is_upgraded));
        assert!((is_upgraded || !done) && rows(archive) == before);
    });
}

#[test]
#[ignore = "needs strace"]
fn backup_survives_a_crash_anywhere_and_keeps_the_last_one() {
    let earlier = |user: &User| {
        user.ok(&["backup", "work/backup", "--store", "work/store"]);
        user.ok(&["push", "two", "--store", "work/store"]);
    };
    let scene = Scene::after(earlier, &["backup", "work/backup"]);
    scene.crash_everywhere(|_, done| {
        let mut backup = Archive::open(&scene.user.path("work/backup")).unwrap();
        let roots = backup.roots().unwrap();
        assert!(backup.store().check(roots).unwrap().is_clean());
        assert!(backup.log().size() + u64::from(!done) >= scene.entries);
        assert!(scene.user.path("work/backup/keys/log").exists());
    });
}
