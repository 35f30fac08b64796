use benchproof_sandbox::{Command, Error, Limits, Root, Spec};

use crate::subject::{Subject, files, sh};

/// The root is a bind of a folder in the host's temporary folder, which the mount table names.
const FOLDER_NAME: &str = "grep -om1 'benchproof-builtin-[[:alnum:]]*' /proc/self/mountinfo";

scenarios!(Subject::builtin());

#[test]
fn there_is_only_loopback() {
    crate::network::there_is_only_loopback(&Subject::builtin());
}

#[test]
fn setup_runs_once_in_its_folder_and_its_failure_is_the_tasks() {
    let start = |script| {
        let environment = files(&[("setup.sh", script), ("seed", "seed\n")]);
        Subject::builtin().sandbox.start(&Spec::new(Root::Host(environment)))
    };
    let session = start("cat seed >>/app/grown; git init -q /app").unwrap();
    assert_eq!(sh(&session, "cat grown; git status --short"), "seed\n?? grown\n");
    let error = start("echo no compiler >&2; exit 2").err().unwrap();
    assert!(!error.is_environment() && error.to_string().contains("no compiler"), "{error}");
}

#[test]
fn the_host_is_read_only_and_its_private_files_are_absent() {
    let session = Subject::builtin().start();
    for script in [
        "test -w /usr/bin",
        "mount -o remount,bind,rw /usr",
        "unshare --mount mount -o remount,bind,rw /usr",
        "test -w /proc/sys/kernel/core_pattern -o -w /proc/irq/default_smp_affinity",
        "test -e /etc/shadow -o -e /etc/ssl/private -o -e /sys/kernel",
        &format!("test -e {}", env!("CARGO_MANIFEST_PATH")),
    ] {
        assert!(!session.exec(&Command::bash(script)).unwrap().success(), "{script}");
    }
    let seen = sh(&session, r"whoami; find /root /home -mindepth 1; tr '\0' ' ' </proc/1/cmdline");
    assert!(seen.starts_with("root\n/proc/self/fd/") && seen.ends_with(" isolate hold "), "{seen}");
}

#[test]
fn files_that_the_task_locked_are_removed_with_the_session() {
    let session = Subject::builtin().start();
    sh(&session, "mkdir -p a/b && touch a/b/c && chmod 0 a/b a");
    let folder = std::env::temp_dir().join(sh(&session, FOLDER_NAME).trim());
    assert!(folder.join("session/root/app").exists());
    drop(session);
    assert!(!folder.exists());
}

#[test]
fn what_it_cannot_do_is_refused_or_reported() {
    let session = Subject::builtin().start();
    assert_eq!(session.enforced(), Limits::default());
    let error = session.exec(&Command::new(["true"]).user("agent")).unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }), "{error}");
}

#[test]
fn a_session_outlives_the_thread_that_started_it() {
    let starters = [(); 4].map(|()| std::thread::spawn(|| Subject::builtin().start()));
    for session in starters.map(|starter| starter.join().unwrap()) {
        assert_eq!(sh(&session, "echo alive"), "alive\n");
    }
}

#[test]
fn a_killed_process_leaves_nothing() {
    crate::leftovers::cleanup_takes_only_the_dead(&Subject::builtin(), FOLDER_NAME, |name| {
        std::env::temp_dir().join(name).exists()
    });
}

mod with_tools {
    use crate::limits;
    use crate::subject::Subject;

    #[test]
    #[ignore = "needs control groups that this user may write to"]
    fn limits_are_enforced() {
        limits::a_memory_kill_is_told_from_other_kills(&Subject::builtin());
        limits::cpu_time_is_rationed(&Subject::builtin());
        limits::a_command_that_uses_up_every_process_is_still_stopped(&Subject::builtin());
    }
}
