use crate::subject::Subject;
use crate::{limits, network};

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
