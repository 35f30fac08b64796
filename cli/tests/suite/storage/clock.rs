//! A hub that restarts after the system's clock has leapt.

use std::time::{SystemTime, UNIX_EPOCH};

use benchproof_rules::records::{Charter, Grant, Role};
use serde_json::Value;

use crate::hub::serve;
use crate::support::{User, assert_says};

const HOUR: u64 = 3600;

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// To the hub, a note that is set back looks just like a clock that has leapt ahead.
fn leap(user: &User, seconds: u64) {
    let note = std::fs::read(user.path("home/store/hub/clock")).unwrap();
    let mut note: Value = serde_json::from_slice(&note).unwrap();
    for field in ["time", "latest"] {
        note[field] = (note[field].as_u64().unwrap() - seconds).into();
    }
    user.write("home/store/hub/clock", note.to_string());
}

/// The time that the hub gives the next entry.
fn time_of_an_entry(user: &User, nickname: &str, flags: &[&str]) -> u64 {
    let ((_hub, url), volunteer) = (serve(user, flags), User::new());
    volunteer.ok(&["login", &url, "--nickname", nickname]);
    let log = benchproof_archive::Log::open(user.path("home/store/log")).unwrap();
    log.leaves().last().unwrap().time
}

#[test]
fn a_leap_of_hours_is_not_followed_and_one_of_days_is_refused_at_each_start() {
    let (user, key) = (User::new(), benchproof_signer::SecretKey::from_seed(&[1; 32]));
    let charter = Charter {
        rules: crate::BENCH_RULES.number(),
        grants: vec![Grant { key: key.public(), roles: Role::ALL.into() }],
        recovery_key: None,
        open_enrolment: true,
        predecessor: None,
    };
    let (store, began) = (user.path("home/store"), now() - 4 * HOUR);
    benchproof_archive::Archive::create(&store, "example.org/log", &key, charter, began).unwrap();
    drop(serve(&user, &[]));

    leap(&user, 3 * HOUR);
    for nickname in ["ann", "bob"] {
        assert_eq!((now() + HOUR / 2 - time_of_an_entry(&user, nickname, &[])) / HOUR, 3);
    }
    leap(&user, 6 * 24 * HOUR);
    for _ in 0..2 {
        assert_says(&user.fails(3, &["serve", "--listen", "127.0.0.1:0"]), "ahead by 6 days");
    }
    assert!(now().abs_diff(time_of_an_entry(&user, "cat", &["--accept-clock"])) < HOUR / 2);
    serve(&user, &[]);
}
