//! The built-in sandbox for a user who may make no control group. Under root, each test runs
//! itself again as `nobody`.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::time::Duration;
use std::{env, fs, process, thread};

use benchproof_rules::records::Restriction;
use benchproof_sandbox::{Calls, Command, Ending, Limits, Output, Session};
use keyutils::keytypes::User;
use keyutils::{Keyring, Permission};

use crate::limits;
use crate::subject::{Subject, sh, text};

const NOBODY: u32 = 65534;

fn as_ordinary_user(test: impl FnOnce(&Subject)) {
    if !rustix::process::getuid().is_root() {
        return test(&Subject::builtin());
    }
    // The build folder may lie where only root can look.
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
    let program = folder.path().join("suite");
    crate::subject::host(
        "cp",
        &[env::current_exe().unwrap().to_str().unwrap(), program.to_str().unwrap()],
    );
    let mut again = process::Command::new(program);
    again.args(["--exact", "--include-ignored", thread::current().name().unwrap()]);
    let output =
        again.env("TMPDIR", folder.path()).current_dir("/").uid(NOBODY).gid(NOBODY).output();
    let printed = text(&output.unwrap().stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

fn with_memory(subject: &Subject, megabytes: u64) -> Session {
    subject.limited(Limits { memory_mb: Some(megabytes), ..Limits::default() })
}

fn run(session: &Session, script: &str) -> Output {
    session.exec(&Command::bash(script).timeout(Duration::from_secs(60))).unwrap()
}

fn python(session: &Session, code: &str) -> Output {
    run(session, &format!("exec python3 -c 'import ctypes, mmap, os, threading, time\n{code}'"))
}

#[test]
fn what_is_recorded_as_enforced_is_what_holds() {
    as_ordinary_user(|subject| {
        let (memory_mb, storage_mb, processes) = (Some(99), Some(99), Some(99));
        let session =
            subject.limited(Limits { milli_cpus: None, memory_mb, storage_mb, processes });
        use Restriction::*;
        assert_eq!(session.used(None).enforced, [Memory, Storage, Processes, Network].into());
        limits::a_memory_kill_is_told_from_other_kills(subject);
        limits::a_command_that_uses_up_every_process_is_still_stopped(subject);
    });
}

#[test]
fn one_sessions_processes_do_not_count_against_anothers() {
    as_ordinary_user(|subject| {
        let sessions = [(); 2].map(|()| Limits { processes: Some(30), ..Limits::default() });
        for session in &sessions.map(|limits| subject.limited(limits)) {
            sh(session, "for _ in {1..20}; do sleep 600 &>/dev/null & done; ! ulimit -u 31");
        }
    });
}

#[test]
fn memory_is_bounded_for_all_processes_together_wherever_they_keep_it() {
    as_ordinary_user(|subject| {
        for hoard in [
            "for _ in range(5):
                if os.fork() == 0: kept = b\"x\" * (40 << 20); time.sleep(600)
             os.wait()",
            "kept = mmap.mmap(-1, 200 << 20)
             for _ in range(200): kept.write(b\"x\" * (1 << 20))
             time.sleep(600)",
            "kept = os.memfd_create(\"kept\")
             for _ in range(200): os.write(kept, b\"x\" * (1 << 20))
             time.sleep(600)",
            "open(\"/dev/shm/kept\", \"wb\").write(b\"x\" * (45 << 20))
             kept = b\"x\" * (70 << 20); time.sleep(600)",
            "def hoard(): time.sleep(0.5); kept = b\"x\" * (200 << 20); time.sleep(600)
             threading.Thread(target=hoard).start(); ctypes.CDLL(None).pthread_exit(0)",
        ] {
            let session = with_memory(subject, 100);
            let output = python(&session, &hoard.replace("\n             ", "\n"));
            assert!(
                output.out_of_memory && output.ending != Ending::TimedOut,
                "{hoard}: {output:?}"
            );
        }
        let session = with_memory(subject, 100);
        for folder in ["/dev/shm", "/dev", "/etc"] {
            assert!(!run(&session, &format!("head -c 200M /dev/zero >{folder}/fill")).success());
        }
        assert_eq!(sh(&session, "echo alive"), "alive\n");
    });
}

#[test]
fn address_space_and_pages_that_are_shared_cost_nothing_more() {
    as_ordinary_user(|subject| {
        for thrifty in [
            "kept = [mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE) for _ in range(64)]",
            "kept = b\"x\" * (50 << 20); os.fork(); os.fork(); os.fork()",
            "file = os.memfd_create(\"a\"); os.ftruncate(file, 1 << 40); kept = mmap.mmap(file, 60 << 20)
for _ in range(60): kept.write(b\"x\" * (1 << 20))",
        ] {
            let output = python(&with_memory(subject, 100), &format!("{thrifty}\ntime.sleep(1)"));
            assert!(output.success() && !output.out_of_memory, "{thrifty}: {output:?}");
        }
    });
}

#[test]
fn storage_is_bounded_wherever_the_files_are_and_the_work_is_still_collected() {
    as_ordinary_user(|subject| {
        let limits = Limits { storage_mb: Some(20), ..Limits::default() };
        for fill in [
            "for n in {1..30}; do head -c 1M /dev/zero >/tmp/$n; done",
            "mkdir locked; chmod 0 locked; head -c 30M /dev/zero >locked/fill",
            "exec 3>fill; rm fill; head -c 30M /dev/zero >&3",
        ] {
            let session = subject.limited(limits);
            let output = run(&session, &format!("echo work >kept; {fill}; sleep 600"));
            assert_eq!(
                (output.ending, output.out_of_storage),
                (Ending::Exited(137), true),
                "{fill}"
            );
            assert_eq!(sh(&session, "cp kept patch; sleep 0.2; cat patch"), "work\n");
        }
        let session = subject.limited(limits);
        assert!(text(&run(&session, "fallocate -l 1G fill").stderr).contains("No space left"));
        sh(&session, "fallocate -l 15M fits; ln fits again; truncate -s 1T sparse; sleep 1.5");
    });
}

#[test]
fn what_setup_wrote_is_no_part_of_the_storage_limit() {
    let environment = crate::subject::files(&[("setup.sh", "head -c 8M /dev/zero >/opt/tool")]);
    let subject =
        Subject { root: benchproof_sandbox::Root::Host(environment), ..Subject::builtin() };
    let session = subject.limited(Limits { storage_mb: Some(4), ..Limits::default() });
    sh(&session, "head -c 2M /dev/zero >work; sleep 1.5");
}

#[test]
fn the_filter_denies_what_reaches_past_the_sandbox_and_lets_strace_work() {
    as_ordinary_user(|subject| {
        let session = subject.start();
        for (call, errno) in [
            (format!("{}, 0, -3, 0", libc::SYS_keyctl), libc::ENOSYS),
            (format!("{}, 0, 0", libc::SYS_io_uring_setup), libc::ENOSYS),
            (format!("{}, 0, 0", libc::SYS_clone3), libc::ENOSYS),
            (format!("{}, {}", libc::SYS_unshare, libc::CLONE_NEWNET), libc::EPERM),
            (format!("{}, {}, 0, 0, 0, 0", libc::SYS_clone, libc::CLONE_NEWNS), libc::EPERM),
            (format!("{}, 0, 0, 0, 0, 0", libc::SYS_perf_event_open), libc::EPERM),
            (format!("{}, {}, 1, 0", libc::SYS_socket, libc::AF_PACKET), libc::EAFNOSUPPORT),
            // The first process has no filter, so it must be out of reach.
            (format!("{}, {}, 1, 0, 0", libc::SYS_ptrace, libc::PTRACE_SEIZE), libc::EPERM),
        ] {
            let code = format!(
                "print(ctypes.CDLL(None, use_errno=True).syscall({call}), ctypes.get_errno())"
            );
            assert_eq!(text(&python(&session, &code).stdout), format!("-1 {errno}\n"), "{call}");
        }
        let (output, trace) =
            session.exec_traced(&Command::bash("cat /etc/hosts"), Calls::Files).unwrap();
        assert!(output.success() && text(&trace).contains("/etc/hosts"), "{output:?}");
    });
}

#[test]
fn the_users_keys_are_neither_listed_nor_held() {
    as_ordinary_user(|subject| {
        let mut keyring = Keyring::join_anonymous_session().unwrap();
        let mut key = keyring.add_key::<User, _, _>("planted", &b"secret"[..]).unwrap();
        key.set_permissions(Permission::POSSESSOR_ALL | Permission::USER_VIEW).unwrap();
        let keyrings = || fs::read_to_string("/proc/keys").unwrap();
        let before = keyrings();
        assert!(before.contains("planted"));
        let session = subject.start();
        assert_eq!(sh(&session, "cat /proc/keys"), "");
        let is_new = |line: &str| line.ends_with("_ses: empty") && !before.contains(&line[..8]);
        assert!(keyrings().lines().any(is_new));
        assert_eq!(key.read().unwrap(), b"secret");
    });
}

#[test]
fn a_command_that_wrecks_the_sandbox_is_still_stopped() {
    let session = Subject::builtin().start();
    // Without these links no program can start, ours included.
    let script = "rm -f /lib /lib64; echo; while :; do :; done";
    let output = session.exec(&crate::commands::cancelled_once_it_prints(script)).unwrap();
    assert_eq!(output.ending, Ending::Cancelled);
}

mod with_tools {
    use super::*;

    #[test]
    #[ignore = "needs Node"]
    fn node_runs_within_a_small_limit() {
        as_ordinary_user(|subject| {
            let reserve = "new WebAssembly.Memory({initial: 1}); setTimeout(console.log, 500, 1)";
            assert_eq!(sh(&with_memory(subject, 128), &format!("node -e '{reserve}'")), "1\n");
        });
    }
}
