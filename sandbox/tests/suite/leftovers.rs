use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use benchproof_sandbox::{Limits, Session};

use crate::subject::{Subject, sh};

const AS_VICTIM: &str = "BENCHPROOF_TEST_VICTIM";

/// Runs the calling test again as a second process, and kills that one. `name_script` prints a
/// session's name, and `exists` says whether anything of that name is left.
pub(crate) fn cleanup_takes_only_the_dead(
    subject: &Subject,
    name_script: &str,
    exists: impl Fn(&str) -> bool,
) {
    let name_of = |session: &Session| sh(session, name_script).trim().to_owned();
    let session = subject.limited(Limits { memory_mb: Some(256), ..Limits::default() });
    if env::var_os(AS_VICTIM).is_some() {
        println!("\nsession {}", name_of(&session));
        return thread::sleep(Duration::from_secs(600));
    }
    let mut victim = Command::new(env::current_exe().unwrap());
    victim.args(["--exact", "--include-ignored", "--nocapture", thread::current().name().unwrap()]);
    let mut victim = victim.env(AS_VICTIM, "1").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(victim.stdout.take().unwrap()).lines().map_while(Result::ok);
    let theirs = lines.find_map(|line| Some(line.strip_prefix("session ")?.to_owned())).unwrap();

    subject.sandbox.cleanup().unwrap();
    let outlived_a_cleanup = exists(&theirs);
    victim.kill().unwrap();
    victim.wait().unwrap();
    assert!(outlived_a_cleanup);
    subject.sandbox.cleanup().unwrap();
    eventually(|| !exists(&theirs));
    let ours = name_of(&session);
    assert!(exists(&ours));
    drop(session);
    eventually(|| !exists(&ours));
}

#[track_caller]
pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let met = (0..300).any(|_| {
        let met = condition();
        thread::sleep(Duration::from_millis(if met { 0 } else { 200 }));
        met
    });
    assert!(met, "not within a minute");
}
