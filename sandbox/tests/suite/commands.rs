use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use benchproof_sandbox::{Cancel, Command, Ending, Error, Spec};

use crate::subject::{ARGUMENTS, Subject, sh, text};

/// Cancels itself once it has printed, so that no test depends on the machine's speed.
pub(crate) fn cancelled_once_it_prints(script: &str) -> Command {
    let flag = Cancel::default();
    Command::bash(script).cancel(&flag).on_stdout(move |_| flag.store(true, Ordering::Relaxed))
}

pub(crate) fn streams_and_exit_codes_are_kept_apart(subject: &Subject) {
    let session = subject.start();
    let output = session.exec(&Command::bash("pwd; cat; echo warned >&2; exit 3")).unwrap();
    assert_eq!((text(&output.stdout), text(&output.stderr)), ("/app\n".into(), "warned\n".into()));
    assert_eq!(output.ending, Ending::Exited(3));
    assert!(!output.out_of_memory && !output.truncated);

    let input: Vec<u8> = (0..=255).cycle().take(300_000).collect();
    let echoed = session.exec(&Command::new(["cat"]).stdin(input.clone())).unwrap();
    assert!(echoed.stdout == input);
    // It ends while its input is still waiting to be read.
    let deaf = Command::new(["sleep", "1"]).stdin(input).timeout(Duration::from_secs(60));
    assert_eq!(session.exec(&deaf).unwrap().ending, Ending::Exited(0));

    let ending = |command| session.exec(&command).unwrap().ending;
    assert_eq!(ending(Command::new(["no-such-program"])), Ending::Exited(127));
    assert_eq!(ending(Command::new(["true"]).cwd("/nowhere")), Ending::Exited(126));
    assert_eq!(ending(Command::bash("kill -TERM $$")), Ending::Exited(143));
    let words = session.exec(&Command::new(["printf", "%s|", "a b", "$HOME", "", "*"])).unwrap();
    assert_eq!(text(&words.stdout), "a b|$HOME||*|");
}

pub(crate) fn variables_reach_the_command_and_no_argument_list(subject: &Subject) {
    let env = [("SHARED", "session"), ("KEPT", "kept")].map(|(a, b)| (a.into(), b.into())).into();
    let session = subject.sandbox.start(&Spec { env, ..subject.spec() }).unwrap();
    let secret = format!("dummy-{}-credential 'é\"\n$x", std::process::id());
    let seen_on_host = Arc::new(Mutex::new(String::new()));
    let seen = seen_on_host.clone();
    let script = format!(r#"printf %s "$SHARED $KEPT $TOKEN"; {{ {ARGUMENTS}; }} >&2; sleep 1"#);
    let command = Command::bash(&script).env("TOKEN", &secret).env("SHARED", "command");
    let command = command.on_stdout(move |_| {
        let listed = std::process::Command::new("bash").args(["-c", ARGUMENTS]).output().unwrap();
        seen.lock().unwrap().push_str(&text(&listed.stdout));
    });
    let output = session.exec(&command).unwrap();
    assert_eq!(text(&output.stdout), format!("command kept {secret}"));
    for arguments in [text(&output.stderr), seen_on_host.lock().unwrap().clone()] {
        assert!(arguments.contains("bash") && !arguments.contains(&secret));
    }
    assert_eq!(sh(&session, "echo ${TOKEN-none} ${CARGO_MANIFEST_DIR-none}"), "none none\n");
    let refused = session.exec(&Command::new(["true"]).env("A=B", "secret")).unwrap_err();
    assert!(matches!(refused, Error::BadRequest { .. }), "{refused}");
}

pub(crate) fn long_output_keeps_its_start_and_end(subject: &Subject) {
    let streamed = Arc::new(Mutex::new(0));
    let count = streamed.clone();
    let command = Command::bash("printf start; head -c 5000000 /dev/zero; printf 'end.\n'")
        .output_limit(10)
        .on_stdout(move |bytes| *count.lock().unwrap() += bytes.len());
    let output = subject.start().exec(&command).unwrap();
    assert_eq!((text(&output.stdout).as_str(), output.truncated), ("startend.\n", true));
    assert_eq!(*streamed.lock().unwrap(), 5_000_010);
}

pub(crate) fn a_hung_command_is_stopped_whole_and_its_files_stay(subject: &Subject) {
    let session = subject.start();
    let script = "trap '' TERM; echo fix >patch; env -i setsid sleep 4001 & echo working; yes >&2";
    let cancelled = session.exec(&cancelled_once_it_prints(script)).unwrap();
    assert_eq!(
        (cancelled.ending, text(&cancelled.stdout)),
        (Ending::Cancelled, "working\n".into())
    );
    assert!(!sh(&session, ARGUMENTS).contains("4001"));
    assert_eq!(sh(&session, "cat patch"), "fix\n");

    let hung = Command::bash("sleep 4002 & sleep 4002").timeout(Duration::from_millis(200));
    let output = session.exec(&hung).unwrap();
    assert_eq!((output.ending, output.out_of_memory), (Ending::TimedOut, false));
    assert!(!sh(&session, ARGUMENTS).contains("4002"));
}

pub(crate) fn a_chore_runs_and_times_out_beside_the_main_command(subject: &Subject) {
    let session = subject.start();
    let (tell, told) = mpsc::channel();
    let main = Command::bash("echo half >work; echo begun; until [[ -e go ]]; do sleep 0.1; done")
        .on_stdout(move |_| tell.send(()).unwrap());
    thread::scope(|scope| {
        let main = scope.spawn(|| session.exec(&main).unwrap());
        told.recv().unwrap();
        assert_eq!(session.read_file("/app/work", 100).unwrap().unwrap(), "half\n");
        let chore = Command::bash("sleep 4003 | cat").aside().timeout(Duration::from_millis(200));
        assert_eq!(session.exec(&chore).unwrap().ending, Ending::TimedOut);
        assert!(!sh(&session, &format!("touch go; {ARGUMENTS}")).contains("4003"));
        assert!(main.join().unwrap().success());
    });
}

pub(crate) fn a_daemon_outlives_its_command_until_processes_are_stopped(subject: &Subject) {
    let session = subject.start();
    assert_eq!(sh(&session, "sleep 4004 & echo started"), "started\n");
    assert!(sh(&session, ARGUMENTS).contains("4004"));
    session.stop_processes().unwrap();
    assert!(!sh(&session, ARGUMENTS).contains("4004"));
}
