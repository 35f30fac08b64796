//! For sandboxes that can enforce limits on this machine.

use benchproof_sandbox::{Command, Ending, Limits};

use crate::commands::cancelled_once_it_prints;
use crate::subject::{Subject, sh};

pub(crate) fn a_memory_kill_is_told_from_other_kills(subject: &Subject) {
    let session = subject.limited(Limits { memory_mb: Some(64), ..Limits::default() });
    assert_eq!(session.enforced().memory_mb, Some(64));
    let hog = "python3 -c 'b\"x\" * (300 << 20)'";
    let killed = session.exec(&Command::bash(hog)).unwrap();
    assert_eq!((killed.ending, killed.out_of_memory), (Ending::Exited(137), true));
    let survived = session.exec(&Command::bash(&format!("{hog}; sleep 0.5"))).unwrap();
    assert!(survived.success() && survived.out_of_memory);
    let other = session.exec(&Command::bash("kill -KILL $$")).unwrap();
    assert_eq!((other.ending, other.out_of_memory), (Ending::Exited(137), false));
}

pub(crate) fn cpu_time_is_rationed(subject: &Subject) {
    let session = subject.limited(Limits { milli_cpus: Some(200), ..Limits::default() });
    assert_eq!(session.enforced().milli_cpus, Some(200));
    // A busy machine can only lower the share.
    let share = sh(&session, "TIMEFORMAT=%P; { time timeout 2 yes >/dev/null || :; } 2>&1");
    assert!(share.trim().parse::<f64>().unwrap() < 30.0, "{share}");
}

pub(crate) fn a_command_that_uses_up_every_process_is_still_stopped(subject: &Subject) {
    let session = subject.limited(Limits { processes: Some(30), ..Limits::default() });
    assert_eq!(session.enforced().processes, Some(30));
    let script = "echo kept >file; exec python3 -c '
import os, time
try:
    for _ in range(100):
        if os.fork() == 0: time.sleep(4000)
except BlockingIOError:
    print(\"refused\", flush=True); time.sleep(4000)'";
    assert_eq!(session.exec(&cancelled_once_it_prints(script)).unwrap().ending, Ending::Cancelled);
    assert_eq!(sh(&session, "cat file"), "kept\n");
}
