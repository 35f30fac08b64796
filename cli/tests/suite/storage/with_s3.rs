//! Against the server that the AWS_* variables name, in its bucket `benchproof`.

use std::env;
use std::process::Output;

use benchproof_archive::mirror::Location;

use super::*;
use crate::support::{assert_says, exits, printed};

/// A place that no other test uses. Without these variables the test would reach out to AWS.
fn new_place(user: &User) -> String {
    for name in ["AWS_ENDPOINT", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        assert!(env::var(name).is_ok(), "{name} is not set");
    }
    let unique = Id::of(&std::fs::read(user.path("trust.txt")).unwrap()).short();
    format!("s3://benchproof/tests/{unique}")
}

#[track_caller]
fn run(user: &User, code: i32, args: &[&str]) -> Output {
    exits(code, user.command(args).envs(env::vars().filter(|(name, _)| name.starts_with("AWS_"))))
}

#[test]
#[ignore = "needs an S3 server"]
fn a_copy_is_published_audited_cloned_and_pulled() {
    let user = operator();
    let (place, first) = (&new_place(&user), submit(&user, "one"));
    run(&user, 0, &["publish", place]);
    run(&user, 0, &["clone", place, "clone", "--trust", "trust.txt", "--records-only"]);
    assert_eq!(run(&user, 0, &in_clone(&["store", "cat", &first])).stdout, patch("one").as_bytes());

    submit(&user, "two");
    user.ok(&["remove", &first]);
    run(&user, 0, &["publish", place]);
    assert_says(&printed(&run(&user, 0, &["publish", place])), "wrote 0 files");
    run(&user, 0, &["verify", place, "--trust", "trust.txt"]);
    run(&user, 0, &in_clone(&["pull", "--all-blobs"]));
    assert_same_board(&user);
    let files = place.parse::<Location>().unwrap().open_for_publishing().unwrap().list().unwrap();
    assert_eq!(files.iter().filter(|path| path.starts_with("manifest/")).count(), 1);

    let stranger = User::operator();
    assert_says(&printed(&run(&stranger, 1, &["publish", place])), "nothing was written");
}

#[test]
#[ignore = "needs an S3 server"]
fn of_two_publishers_who_race_one_wins() {
    let place: Location = new_place(&User::operator()).parse().unwrap();
    let bucket = place.open_for_publishing().unwrap();
    let mut old: Option<Vec<u8>> = None;
    for round in 0..4 {
        let swap = |who| bucket.swap_checkpoint(old.as_deref(), &[round, who]).unwrap();
        let (first, second) = rayon::join(|| swap(0), || swap(1));
        assert_ne!(first, second);
        old = bucket.read("checkpoint", 10).unwrap();
        assert_eq!(old, Some(vec![round, u8::from(second)]));
    }
}

#[test]
#[ignore = "needs an S3 server"]
fn a_wrong_secret_is_the_environments_fault() {
    let user = User::operator();
    let mut command = user.command(&["publish", &new_place(&user)]);
    command.envs(env::vars().filter(|(name, _)| name.starts_with("AWS_")));
    let told = printed(&exits(3, command.env("AWS_SECRET_ACCESS_KEY", "not-the-secret")));
    assert!(told.contains("403") && !told.contains("not-the-secret"), "{told}");
}

#[test]
#[ignore = "needs an S3 server"]
fn a_site_that_was_uploaded_to_the_copy_loses_removed_text() {
    let user = operator();
    let (place, patch) = (&new_place(&user), submit(&user, "my-leaked-word"));
    user.ok(&["site", "www"]);
    let bucket = place.parse::<Location>().unwrap().open_for_publishing().unwrap();
    let site = files_in(&user.path("www"));
    site.regular_files().for_each(|(path, bytes)| bucket.write(path.as_str(), bytes).unwrap());
    let shows = || {
        let read = |path: &str| bucket.read(path, 1 << 20).unwrap().unwrap();
        let mut pages = site.regular_files().map(|(path, _)| read(path.as_str()));
        pages.any(|page| String::from_utf8_lossy(&page).contains("my-leaked-word"))
    };
    assert!(shows());
    user.ok(&["remove", &patch]);
    run(&user, 0, &["publish", place]);
    assert!(!shows());
}
