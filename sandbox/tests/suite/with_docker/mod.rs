mod images;
#[cfg(target_os = "linux")]
mod no_engine;

use benchproof_sandbox::{Command, Error};

use crate::subject::{Subject, host, sh};
use crate::{leftovers, limits, network};

scenarios!(Subject::docker(), ignore = "needs Docker");

#[test]
#[ignore = "needs Docker"]
fn there_is_only_loopback() {
    network::there_is_only_loopback(&Subject::docker());
}

#[test]
#[ignore = "needs Docker"]
fn limits_are_enforced() {
    limits::a_memory_kill_is_told_from_other_kills(&Subject::docker());
    limits::cpu_time_is_rationed(&Subject::docker());
    limits::a_command_that_uses_up_every_process_is_still_stopped(&Subject::docker());
}

#[test]
#[ignore = "needs Docker"]
fn a_killed_process_leaves_nothing() {
    leftovers::cleanup_takes_only_the_dead(&Subject::docker(), "echo $HOSTNAME", |id| {
        !host("docker", &["ps", "--all", "--quiet", "--filter", &format!("id={id}")]).is_empty()
    });
}

#[test]
#[ignore = "needs Docker"]
fn a_container_killed_from_outside_is_not_the_tasks_failure() {
    let session = Subject::docker().start();
    let id = sh(&session, "printf %s $HOSTNAME");
    let command = Command::bash("echo begun; sleep 4000").env("TOKEN", "dummy-credential");
    let command = command.on_stdout(move |_| {
        assert!(!host("docker", &["inspect", &id]).contains("dummy-credential"));
        host("docker", &["kill", &id]);
    });
    assert!(matches!(session.exec(&command), Err(Error::Environment { .. })));
}
