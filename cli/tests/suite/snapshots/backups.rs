//! Backing up and restoring.

use super::transcript::Transcript;
use crate::support::User;

#[test]
fn backing_up() {
    let (user, mut transcript) = (User::operator(), Transcript::default());
    transcript.run(&user, "backup copy");
    std::fs::remove_dir_all(user.path("home/store")).unwrap();
    transcript.run_all(&user, "restore copy\nrestore copy --nothing-newer");
    transcript.check("backing_up");
}
